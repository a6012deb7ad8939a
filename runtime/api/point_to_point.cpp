// Sends and receives.
#include "runtime/api/endpoint.hpp"
#include "runtime/api/status.hpp"

using namespace minimpi;

namespace {

[[gnu::always_inline]] inline int blocking_send(Call call, SendMode mode, const void* buf,
                                                int count, MPI_Datatype datatype, int dest, int tag,
                                                MPI_Comm comm) {
  return call([&]() __attribute__((always_inline)) {
    World& world = World::get();
    const Endpoint to = destination_of(world.communicator(comm), dest, tag);
    const MessageBuffer data(checked_buffer(buf, count, datatype));
    Request request;
    start_send(world, request, data.slice(), to, mode);
    to.announce(call, world, std::ssize(data));
    world.engine.wait(request);
  });
}

[[gnu::always_inline]] inline int immediate_send(Call call, SendMode mode, const void* buf,
                                                 int count, MPI_Datatype datatype, int dest,
                                                 int tag, MPI_Comm comm, MPI_Request* request) {
  return call([&]() __attribute__((always_inline)) {
    World& world = World::get();
    const SharedCommunicator& communicator = world.shared(comm);
    const Endpoint to = destination_of(*communicator, dest, tag);
    Operation& send =
        world.operations.add(required(request, "request"), communicator, to.direction, to.peer,
                             MessageBuffer(checked_buffer(buf, count, datatype)));
    start_send(world, send, send.data.slice(), to, mode);
  });
}

void send_and_receive(const Call& call, World& world, Slice data, const Endpoint& to, Slice room,
                      const Endpoint& from, MPI_Status* status) {
  check_status(status);
  Request receiving;
  Request sending;
  start_receive(world, receiving, room, from);
  start_send(world, sending, data, to, SendMode::standard);
  from.announce(call, world, std::ssize(room));
  world.engine.wait(receiving);
  if (sending.pending) {
    to.announce(call, world, std::ssize(data));
    world.engine.wait(sending);
  }
  finish_receive(receiving, status);
}

}  // namespace

MINIMPI_DEFINE(Send)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return blocking_send(Call("Send"_name, comm), SendMode::standard, buf, count, datatype, dest, tag,
                       comm);
}

MINIMPI_DEFINE(Ssend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return blocking_send(Call("Ssend"_name, comm), SendMode::synchronous, buf, count, datatype, dest,
                       tag, comm);
}

MINIMPI_DEFINE(Rsend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return blocking_send(Call("Rsend"_name, comm), SendMode::standard, buf, count, datatype, dest,
                       tag, comm);
}

MINIMPI_DEFINE(Isend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return immediate_send(Call("Isend"_name, comm), SendMode::standard, buf, count, datatype, dest,
                        tag, comm, request);
}

MINIMPI_DEFINE(Issend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return immediate_send(Call("Issend"_name, comm), SendMode::synchronous, buf, count, datatype,
                        dest, tag, comm, request);
}

MINIMPI_DEFINE(Irsend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return immediate_send(Call("Irsend"_name, comm), SendMode::standard, buf, count, datatype, dest,
                        tag, comm, request);
}

MINIMPI_DEFINE(Recv)
(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
 MPI_Status* status) {
  Call call("Recv"_name, comm);
  return call([&] {
    World& world = World::get();
    const Endpoint from = source_of(world.communicator(comm), source, tag);
    check_status(status);
    const MessageBuffer room(checked_buffer(buf, count, datatype));
    from.announce(call, world, std::ssize(room));
    Request request;
    start_receive(world, request, room.slice(), from);
    world.engine.wait(request);
    finish_receive(request, status);
  });
}

MINIMPI_DEFINE(Irecv)
(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return Call("Irecv"_name, comm)([&] {
    World& world = World::get();
    const SharedCommunicator& communicator = world.shared(comm);
    const Endpoint from = source_of(*communicator, source, tag);
    Operation& receive =
        world.operations.add(required(request, "request"), communicator, from.direction, from.peer,
                             MessageBuffer(checked_buffer(buf, count, datatype)));
    start_receive(world, receive, receive.data.slice(), from);
  });
}

MINIMPI_DEFINE(Sendrecv)
(const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void* recvbuf,
 int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm, MPI_Status* status) {
  Call call("Sendrecv"_name, comm);
  return call([&] {
    World& world = World::get();
    const Endpoint to = destination_of(world.communicator(comm), dest, sendtag, "sendtag");
    const Endpoint from = source_of(to.communicator, source, recvtag, "recvtag");
    const Buffer outgoing = checked_buffer(sendbuf, sendcount, sendtype, kSendNames);
    const Buffer incoming = checked_buffer(recvbuf, recvcount, recvtype, kReceiveNames);
    send_and_receive(call, world, MessageBuffer(outgoing).slice(), to,
                     MessageBuffer(incoming).slice(), from, status);
  });
}

MINIMPI_DEFINE(Sendrecv_replace)
(void* buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
 MPI_Comm comm, MPI_Status* status) {
  Call call("Sendrecv_replace"_name, comm);
  return call([&] {
    World& world = World::get();
    const Endpoint to = destination_of(world.communicator(comm), dest, sendtag, "sendtag");
    const Endpoint from = source_of(to.communicator, source, recvtag, "recvtag");
    const Buffer buffer = checked_buffer(buf, count, datatype);
    send_and_receive(call, world, Packed::copy_of(buffer).bytes(), to,
                     MessageBuffer(buffer).slice(), from, status);
  });
}
