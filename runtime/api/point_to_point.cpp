#include <climits>

#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

void check_tag(int tag) {
  if (tag < 0) reject(MPI_ERR_TAG, "tag is {}, which is negative", tag);
}

void check_destination(const Communicator& communicator, int dest, int tag) {
  if (dest != MPI_PROC_NULL) check_member(communicator, dest, "dest");
  check_tag(tag);
}

void check_source(const Communicator& communicator, int source, int tag) {
  if (source != MPI_PROC_NULL && source != MPI_ANY_SOURCE) {
    check_member(communicator, source, "source");
  }
  if (tag != MPI_ANY_TAG) check_tag(tag);
}

void start_send(Engine& engine, Request& request, Bytes data, int dest, int tag,
                const Communicator& communicator, SendMode mode) {
  if (dest == MPI_PROC_NULL) return;
  engine.send(request, data, communicator.in_world(dest),
              {communicator.context, communicator.rank, tag}, mode);
}

void start_receive(Engine& engine, Request& request, MutableBytes room, int source, int tag,
                   const Communicator& communicator) {
  if (source == MPI_PROC_NULL) {
    request = {.label = {.source = MPI_PROC_NULL}};
  } else {
    engine.receive(request, room, communicator.in_world(source),
                   {communicator.context, source, tag});
  }
}

void check_status(const MPI_Status* status) { required(status, "status"); }

// MPI_ERROR is left alone, as the standard asks.
void describe(MPI_Status* status, const Label& label, uint64_t size) {
  if (status == MPI_STATUS_IGNORE) return;
  status->count_lo = static_cast<int>(size);
  status->count_hi_and_cancelled = static_cast<int>(size >> 32 << 1);
  status->MPI_SOURCE = label.source;
  status->MPI_TAG = label.tag;
}

void describe_nothing(MPI_Status* status) {
  describe(status, {}, 0);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

void finish_receive(const Request& request, MPI_Status* status) {
  describe(status, request.label, request.received());
  if (!request.truncated()) return;
  reject(MPI_ERR_TRUNCATE,
         "count leaves room for {} bytes, but the message from rank {} with tag {} has {}",
         request.buffer.size(), request.label.source, request.label.tag, request.message_size);
}

// Frees a request that is no longer pending.
void finish(World& world, const Operation& operation, MPI_Request& handle, MPI_Status* status) {
  world.operations.remove(std::exchange(handle, MPI_REQUEST_NULL));
  if (operation.is_receive) {
    finish_receive(operation.request, status);
  } else {
    describe(status, {}, 0);
  }
}

void wait_for(Call& call, World& world, MPI_Request& handle, MPI_Status* status) {
  if (handle == MPI_REQUEST_NULL) return describe_nothing(status);
  const Operation& operation = world.operations.at(handle);
  call.concerns(*operation.communicator);
  if (operation.request.pending) {
    call.announce(world, operation.peer, operation.request.label.tag);
    world.engine.wait(operation.request);
  }
  finish(world, operation, handle, status);
}

[[gnu::always_inline]] inline int blocking_send(Call call, SendMode mode, const void* buf,
                                                int count, MPI_Datatype datatype, int dest, int tag,
                                                MPI_Comm comm) {
  return call([&] {
    World& world = World::get();
    const Communicator& communicator = world.communicator(comm);
    check_destination(communicator, dest, tag);
    Request request;
    start_send(world.engine, request, checked_buffer(buf, "buf", count, datatype), dest, tag,
               communicator, mode);
    call.announce(world, dest, tag);
    world.engine.wait(request);
  });
}

}  // namespace

MINIMPI_DEFINE(Send)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return blocking_send({{"Send"}, comm}, SendMode::standard, buf, count, datatype, dest, tag, comm);
}

MINIMPI_DEFINE(Ssend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  return blocking_send({{"Ssend"}, comm}, SendMode::synchronous, buf, count, datatype, dest, tag,
                       comm);
}

MINIMPI_DEFINE(Recv)
(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
 MPI_Status* status) {
  Call call({"Recv"}, comm);
  return call([&] {
    World& world = World::get();
    const Communicator& communicator = world.communicator(comm);
    check_source(communicator, source, tag);
    check_status(status);
    call.announce(world, source, tag);
    Request request;
    start_receive(world.engine, request, checked_buffer(buf, "buf", count, datatype), source, tag,
                  communicator);
    world.engine.wait(request);
    finish_receive(request, status);
  });
}

MINIMPI_DEFINE(Isend)
(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return Call({"Isend"}, comm)([&] {
    World& world = World::get();
    const Communicator& communicator = world.communicator(comm);
    check_destination(communicator, dest, tag);
    const Bytes data = checked_buffer(buf, "buf", count, datatype);
    Operation& operation =
        world.operations.add(required(request, "request"), communicator, false, dest);
    start_send(world.engine, operation.request, data, dest, tag, communicator, SendMode::standard);
  });
}

MINIMPI_DEFINE(Irecv)
(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
 MPI_Request* request) {
  return Call({"Irecv"}, comm)([&] {
    World& world = World::get();
    const Communicator& communicator = world.communicator(comm);
    check_source(communicator, source, tag);
    const MutableBytes room = checked_buffer(buf, "buf", count, datatype);
    Operation& operation =
        world.operations.add(required(request, "request"), communicator, true, source);
    start_receive(world.engine, operation.request, room, source, tag, communicator);
  });
}

MINIMPI_DEFINE(Probe)(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  Call call({"Probe"}, comm);
  return call([&] {
    World& world = World::get();
    const Communicator& communicator = world.communicator(comm);
    check_source(communicator, source, tag);
    check_status(status);
    if (source == MPI_PROC_NULL) return describe(status, {.source = MPI_PROC_NULL}, 0);
    call.announce(world, source, tag);
    const Unexpected* message = nullptr;
    world.engine.wait_until([&] {
      message =
          world.engine.probe(communicator.in_world(source), {communicator.context, source, tag});
      return message != nullptr;
    });
    describe(status, message->label, message->size);
  });
}

MINIMPI_DEFINE(Test)(MPI_Request* request, int* flag, MPI_Status* status) {
  Call call({"Test"}, MPI_COMM_WORLD);
  return call([&] {
    World& world = World::get();
    check_status(status);
    required(flag, "flag") = 1;
    if (required(request, "request") == MPI_REQUEST_NULL) return describe_nothing(status);
    const Operation& operation = world.operations.at(*request);
    call.concerns(*operation.communicator);
    call.announce(world, operation.peer, operation.request.label.tag);
    if (operation.request.pending) world.engine.progress().poll_politely();
    *flag = !operation.request.pending;
    if (*flag) finish(world, operation, *request, status);
  });
}

MINIMPI_DEFINE(Wait)(MPI_Request* request, MPI_Status* status) {
  Call call({"Wait"}, MPI_COMM_WORLD);
  return call([&] {
    check_status(status);
    wait_for(call, World::get(), required(request, "request"), status);
  });
}

MINIMPI_DEFINE(Waitall)(int count, MPI_Request* requests, MPI_Status* statuses) {
  Call call({"Waitall"}, MPI_COMM_WORLD);
  return call([&] {
    World& world = World::get();
    if (checked_count(count) == 0) return;
    required(statuses, "statuses");
    for (const MPI_Request handle : std::span(&required(requests, "requests"), count)) {
      if (handle != MPI_REQUEST_NULL) world.operations.at(handle);
    }
    std::string first_error;
    for (int i = 0; i < count; ++i) {
      MPI_Status* status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + i;
      int result = MPI_SUCCESS;
      try {
        wait_for(call, world, requests[i], status);
      } catch (const MpiError& error) {
        result = error.error_class();
        if (first_error.empty()) {
          first_error = fmt::format("requests[{}] ended in {}: {}", i,
                                    find_error_class(result)->name, error.what());
        }
      }
      if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = result;
    }
    if (!first_error.empty()) throw MpiError(MPI_ERR_IN_STATUS, first_error);
  });
}

MINIMPI_DEFINE(Get_count)(const MPI_Status* status, MPI_Datatype datatype, int* count) {
  return Call({"Get_count"}, MPI_COMM_WORLD)([&] {
    check_status(status);
    if (status == MPI_STATUS_IGNORE) reject(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE");
    const uint64_t size = uint64_t{static_cast<uint32_t>(status->count_hi_and_cancelled) >> 1}
                              << 32 |
                          static_cast<uint32_t>(status->count_lo);
    const size_t extent = datatype_of(datatype).extent;
    const bool fits = size % extent == 0 && size / extent <= INT_MAX;
    required(count, "count") = fits ? static_cast<int>(size / extent) : MPI_UNDEFINED;
  });
}
