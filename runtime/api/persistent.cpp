// Persistent requests: a send or a receive that is described once, and started any number of times.
#include "runtime/api/endpoint.hpp"
#include "runtime/api/request_list.hpp"

using namespace minimpi;

namespace {

void add_persistent(MPI_Comm comm, const Endpoint& other_end, SendMode mode, const Buffer& buffer,
                    MPI_Request* request) {
  World& world = World::get();
  Operation& operation =
      world.operations.add(required(request, "request"), world.shared(comm), other_end.direction,
                           other_end.peer, MessageBuffer(buffer));
  operation.persistence = Persistence{other_end.match_bits, mode};
}

int persistent_send(Call call, SendMode mode, const void* buf, int count, MPI_Datatype datatype,
                    int dest, int tag, MPI_Comm comm, MPI_Request* request) {
  return call([&] {
    const Endpoint to = destination_of(World::get().communicator(comm), dest, tag);
    add_persistent(comm, to, mode, checked_buffer(buf, count, datatype), request);
  });
}

void restart(Call& call, World& world, MPI_Request handle, const char* argument) {
  Operation& operation = operation_of(world, handle, argument);
  call.concerns(*operation.communicator);
  if (!operation.persistence) reject(MPI_ERR_REQUEST, "{} is not persistent", argument);
  Persistence& persistence = *operation.persistence;
  if (std::exchange(persistence.active, true)) {
    reject(MPI_ERR_REQUEST, "{} has been started already, and no Wait or Test has finished it",
           argument);
  }
  static_cast<Request&>(operation) = {};
  const Endpoint other_end{*operation.communicator, operation.direction, operation.peer,
                           persistence.match_bits};
  if (operation.direction == Direction::sending) {
    start_send(world, operation, operation.data.slice(), other_end, persistence.mode);
  } else {
    start_receive(world, operation, operation.data.slice(), other_end);
  }
}

}  // namespace

MINIMPI_DEFINE(Send_init)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return persistent_send(Call("Send_init"_name, comm), SendMode::standard, buf, count, datatype,
                         dest, tag, comm, request);
}

MINIMPI_DEFINE(Ssend_init)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return persistent_send(Call("Ssend_init"_name, comm), SendMode::synchronous, buf, count, datatype,
                         dest, tag, comm, request);
}

MINIMPI_DEFINE(Rsend_init)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return persistent_send(Call("Rsend_init"_name, comm), SendMode::standard, buf, count, datatype,
                         dest, tag, comm, request);
}

MINIMPI_DEFINE(Recv_init)
(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return Call("Recv_init"_name, comm)([&] {
    const Endpoint from = source_of(World::get().communicator(comm), source, tag);
    add_persistent(comm, from, SendMode::standard, checked_buffer(buf, count, datatype), request);
  });
}

MINIMPI_DEFINE(Start)(MPI_Request* request) {
  Call call("Start"_name);
  return call([&] { restart(call, World::get(), required(request, "request"), "request"); });
}

MINIMPI_DEFINE(Startall)(int count, MPI_Request* requests) {
  Call call("Startall"_name);
  return call([&] {
    World& world = World::get();
    for (const MPI_Request handle : checked_array(requests, checked_count(count), "requests")) {
      restart(call, world, handle, "one of requests");
    }
  });
}
