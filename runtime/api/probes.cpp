// Looking at a message before it is received, and at a status afterwards.
#include <climits>

#include "runtime/api/endpoint.hpp"
#include "runtime/api/status.hpp"

using namespace minimpi;

namespace {

// Null if it is from MPI_PROC_NULL.
Unexpected* await_message(const Call& call, World& world, const Endpoint& from,
                          MPI_Status* status) {
  check_status(status);
  if (from.is_null()) {
    describe(status, kFromNobody, 0);
    return nullptr;
  }
  from.announce(call, world);
  Unexpected* message = nullptr;
  world.engine.progress().wait_until([&] {
    message = world.engine.probe(from.peer, from.match_bits);
    return message != nullptr;
  });
  describe(status, message->match_bits, message->size);
  return message;
}

}  // namespace

MINIMPI_DEFINE(Probe)(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  Call call("Probe"_name, comm);
  return call([&] {
    World& world = World::get();
    await_message(call, world, source_of(world.communicator(comm), source, tag), status);
  });
}

MINIMPI_DEFINE(Iprobe)(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  Call call("Iprobe"_name, comm);
  return call([&] {
    World& world = World::get();
    const Endpoint from = source_of(world.communicator(comm), source, tag);
    check_status(status);
    required(flag, "flag") = 1;
    if (from.is_null()) return describe(status, kFromNobody, 0);
    world.board.begin_poll(call.record(from.communicator, from.direction, from.peer, tag));
    const Unexpected* message = world.engine.probe(from.peer, from.match_bits);
    const bool has_moved = message == nullptr && world.engine.progress().poll_politely();
    if (message == nullptr) message = world.engine.probe(from.peer, from.match_bits);
    *flag = message != nullptr;
    world.board.end_poll(has_moved || *flag);
    if (message != nullptr) describe(status, message->match_bits, message->size);
  });
}

MINIMPI_DEFINE(Mprobe)
(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  Call call("Mprobe"_name, comm);
  return call([&] {
    World& world = World::get();
    const Endpoint from = source_of(world.communicator(comm), source, tag);
    required(message, "message") = MPI_MESSAGE_NO_PROC;
    if (Unexpected* found = await_message(call, world, from, status)) {
      world.messages.add(*message, ClaimedMessage{world.shared(comm), world.engine.claim(*found)});
    }
  });
}

MINIMPI_DEFINE(Mrecv)
(void* buf, int count, MPI_Datatype datatype, MPI_Message* message, MPI_Status* status) {
  Call call("Mrecv"_name);
  return call([&] {
    World& world = World::get();
    check_status(status);
    if (required(message, "message") == MPI_MESSAGE_NO_PROC) {
      *message = MPI_MESSAGE_NULL;
      return describe(status, kFromNobody, 0);
    }
    auto& [communicator, claimed] = world.messages.at(*message, "message");
    call.concerns(*communicator);
    const MessageBuffer room(checked_buffer(buf, count, datatype));
    world.board.announce(call.record(*communicator, Direction::receiving, claimed->sender,
                                     claimed->match_bits.tag, std::ssize(room)));
    Request request;
    world.engine.receive(request, room.slice(), std::move(claimed));
    world.messages.remove(std::exchange(*message, MPI_MESSAGE_NULL));
    world.engine.wait(request);
    finish_receive(request, status);
  });
}

MINIMPI_DEFINE(Get_count)(const MPI_Status* status, MPI_Datatype datatype, int* count) {
  return Call("Get_count"_name)([&] {
    const uint64_t size = size_in(filled_status(status));
    const size_t each = datatype_of(datatype).size;
    const uint64_t whole = each == 0 ? 0 : size / each;
    const bool fits = whole * each == size && whole <= INT_MAX;
    required(count, "count") = fits ? static_cast<int>(whole) : MPI_UNDEFINED;
  });
}

MINIMPI_DEFINE(Test_cancelled)(const MPI_Status* status, int* flag) {
  return Call("Test_cancelled"_name)(
      [&] { required(flag, "flag") = cancelled_in(filled_status(status)); });
}
