// Completing, cancelling and freeing requests.
#include "runtime/api/request_list.hpp"
#include "runtime/api/status.hpp"

using namespace minimpi;

namespace {

RequestList one_request(Call& call, MPI_Request* request) {
  return {call, {not_null(request, "request"), 1}, "request"};
}

RequestList many_requests(Call& call, int count, MPI_Request* requests) {
  return {call, checked_array(requests, checked_count(count), "requests"), "one of requests"};
}

// False if there are requests, and none is done.
bool finish_any(RequestList& list, int& index, MPI_Status* status) {
  index = list.first_done();
  if (index != MPI_UNDEFINED) {
    list.finish(index, status);
    return true;
  }
  if (list.none_active()) describe_nothing(status);
  return list.none_active();
}

void discard_freed(Request& request) {
  World::get().operations.remove(static_cast<Operation&>(request).freed_as);
}

}  // namespace

MINIMPI_DEFINE(Wait)(MPI_Request* request, MPI_Status* status) {
  Call call("Wait"_name);
  return call([&] {
    check_status(status);
    RequestList list = one_request(call, request);
    list.wait_for_all();
    list.finish(0, status);
  });
}

MINIMPI_DEFINE(Test)(MPI_Request* request, int* flag, MPI_Status* status) {
  Call call("Test"_name);
  return call([&] {
    check_status(status);
    RequestList list = one_request(call, request);
    list.poll();
    required(flag, "flag") = list.all_done();
    if (*flag) list.finish(0, status);
  });
}

MINIMPI_DEFINE(Waitall)(int count, MPI_Request* requests, MPI_Status* statuses) {
  Call call("Waitall"_name);
  return call([&] {
    RequestList list = many_requests(call, count, requests);
    checked_array(statuses, count, "statuses");
    list.wait_for_all();
    list.finish_all(statuses);
  });
}

MINIMPI_DEFINE(Testall)(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  Call call("Testall"_name);
  return call([&] {
    RequestList list = many_requests(call, count, requests);
    checked_array(statuses, count, "statuses");
    list.poll();
    required(flag, "flag") = list.all_done();
    if (*flag) list.finish_all(statuses);
  });
}

MINIMPI_DEFINE(Waitany)(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  Call call("Waitany"_name);
  return call([&] {
    RequestList list = many_requests(call, count, requests);
    check_status(status);
    not_null(index, "index");
    if (!list.none_active()) list.wait_for_any();
    finish_any(list, *index, status);
  });
}

MINIMPI_DEFINE(Testany)
(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  Call call("Testany"_name);
  return call([&] {
    RequestList list = many_requests(call, count, requests);
    check_status(status);
    list.poll();
    required(flag, "flag") = 1;  // stays so if the request ended in an error
    *flag = finish_any(list, required(index, "index"), status);
  });
}

MINIMPI_DEFINE(Waitsome)
(int incount, MPI_Request* requests, int* outcount, int* indices, MPI_Status* statuses) {
  Call call("Waitsome"_name);
  return call([&] {
    RequestList list = many_requests(call, incount, requests);
    checked_array(indices, incount, "indices");
    checked_array(statuses, incount, "statuses");
    not_null(outcount, "outcount");
    // Even if one is done already, so that a busy peer cannot starve the others.
    list.poll();
    if (!list.none_active()) list.wait_for_any();
    list.finish_some(*outcount, indices, statuses);
  });
}

MINIMPI_DEFINE(Testsome)
(int incount, MPI_Request* requests, int* outcount, int* indices, MPI_Status* statuses) {
  Call call("Testsome"_name);
  return call([&] {
    RequestList list = many_requests(call, incount, requests);
    checked_array(indices, incount, "indices");
    checked_array(statuses, incount, "statuses");
    list.poll();
    list.finish_some(required(outcount, "outcount"), indices, statuses);
  });
}

MINIMPI_DEFINE(Request_free)(MPI_Request* request) {
  return Call("Request_free"_name)([&] {
    Operation& operation = operation_of(World::get(), required(request, "request"));
    operation.freed_as = std::exchange(*request, MPI_REQUEST_NULL);
    operation.on_completion = discard_freed;
    if (!operation.pending) discard_freed(operation);
  });
}

MINIMPI_DEFINE(Cancel)(MPI_Request* request) {
  return Call("Cancel"_name)([&] {
    World& world = World::get();
    Operation& operation = operation_of(world, required(request, "request"));
    if (operation.is_inactive()) reject(MPI_ERR_REQUEST, "request is persistent, and not started");
    if (!operation.pending) return;
    if (operation.direction == Direction::sending) {
      world.engine.cancel_send(operation, operation.peer);
    } else {
      world.engine.cancel_receive(operation);
    }
  });
}
