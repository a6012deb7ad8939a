#include "runtime/api/request_list.hpp"

#include "runtime/api/status.hpp"

namespace minimpi {

Operation& operation_of(const World& world, MPI_Request handle, const char* argument) {
  Operation& operation = world.operations.at(handle, argument);
  if (operation.freed_as != MPI_REQUEST_NULL) world.operations.reject_handle(handle, argument);
  return operation;
}

RequestList::RequestList(Call& call, std::span<MPI_Request> handles, const char* argument)
    : call_(call), world_(World::get()), handles_(handles) {
  for (const MPI_Request handle : handles) {
    if (handle != MPI_REQUEST_NULL) operation_of(world_, handle, argument);
  }
}

bool RequestList::none_active() const {
  for (size_t i = 0; i < handles_.size(); ++i) {
    if (const Operation* operation = at(i); operation && !operation->is_inactive()) return false;
  }
  return true;
}

bool RequestList::all_done() const {
  for (size_t i = 0; i < handles_.size(); ++i) {
    if (const Operation* operation = at(i); operation && operation->pending) return false;
  }
  return true;
}

int RequestList::first_done() const {
  for (int i = 0; i < std::ssize(handles_); ++i) {
    if (is_done(i)) return i;
  }
  return MPI_UNDEFINED;
}

void RequestList::wait_for_all() {
  bool announced = false;
  for (size_t i = 0; i < handles_.size(); ++i) {
    const Operation* operation = at(i);
    if (operation == nullptr || !operation->pending) continue;
    // In a stream of messages the next is often here already, and no news for the board.
    if (std::exchange(announced, true) && world_.engine.progress().poll() && !operation->pending) {
      continue;
    }
    world_.board.announce(record(*operation, operation->peer, operation->match_bits.tag));
    world_.engine.wait(*operation);
  }
}

void RequestList::wait_for_any() {
  if (first_done() != MPI_UNDEFINED) return;
  world_.board.announce(record_pending());
  world_.engine.progress().wait_until([&] { return first_done() != MPI_UNDEFINED; });
}

void RequestList::poll() {
  if (all_done()) return world_.board.end_poll(true);
  world_.board.begin_poll(record_pending());
  world_.board.end_poll(world_.engine.progress().poll_politely());
}

[[gnu::always_inline]] inline CallRecord RequestList::record(const Operation& operation, int peer,
                                                             int tag) const {
  return call_.record(*operation.communicator, operation.direction, peer, tag,
                      std::ssize(operation.buffer));
}

// Describes the first, with a wildcard wherever the others differ from it.
CallRecord RequestList::record_pending() const {
  const Operation* first = nullptr;
  bool same_peer = true;
  bool same_tag = true;
  for (size_t i = 0; i < handles_.size(); ++i) {
    const Operation* operation = at(i);
    if (operation == nullptr || !operation->pending) continue;
    if (first == nullptr) first = operation;
    same_peer &= operation->peer == first->peer;
    same_tag &= operation->match_bits.tag == first->match_bits.tag;
  }
  if (first == nullptr) return {};
  return record(*first, same_peer ? first->peer : MPI_ANY_SOURCE,
                same_tag ? first->match_bits.tag : MPI_ANY_TAG);
}

[[gnu::always_inline]] inline void RequestList::give_outcome(const Operation& operation,
                                                             MPI_Status* status) {
  if (operation.direction != Direction::receiving || operation.cancelled) {
    return describe(status, {}, 0, operation.cancelled);
  }
  if (operation.truncated() && first_error_.empty()) call_.concerns(*operation.communicator);
  finish_receive(operation, status);
}

void RequestList::finish_persistent(Operation& operation, Persistence& persistence,
                                    MPI_Status* status) {
  if (!std::exchange(persistence.active, false)) return describe_nothing(status);
  give_outcome(operation, status);
}

[[gnu::always_inline]] inline void RequestList::finish_one(size_t index, MPI_Status* status) {
  if (handles_[index] == MPI_REQUEST_NULL) return describe_nothing(status);
  // Checked again, because it may have been in the list twice.
  Operation& operation = world_.operations.at(handles_[index], "request");
  if (operation.persistence) [[unlikely]] {
    return finish_persistent(operation, *operation.persistence, status);
  }
  const MPI_Request handle = std::exchange(handles_[index], MPI_REQUEST_NULL);
  try {
    give_outcome(operation, status);
  } catch (const MpiError&) {
    world_.operations.remove(handle);
    throw;
  }
  world_.operations.remove(handle);
}

void RequestList::finish(size_t index, MPI_Status* status) { finish_one(index, status); }

void RequestList::finish_all(MPI_Status* statuses) {
  for (size_t i = 0; i < handles_.size(); ++i) finish_among_many(i, statuses, i);
  report_errors();
}

void RequestList::finish_some(int& count, int* indices, MPI_Status* statuses) {
  count = none_active() ? MPI_UNDEFINED : 0;
  for (int i = 0; i < std::ssize(handles_); ++i) {
    if (!is_done(i)) continue;
    indices[count] = i;
    finish_among_many(i, statuses, count++);
  }
  report_errors();
}

inline void RequestList::finish_among_many(size_t index, MPI_Status* statuses, size_t place) {
  MPI_Status* status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + place;
  int result = MPI_SUCCESS;
  try {
    finish_one(index, status);
  } catch (const MpiError& error) {
    result = error.error_class();
    if (first_error_.empty()) {
      first_error_ = fmt::format("requests[{}] ended in {}: {}", index,
                                 find_error_class(result)->name, error.what());
    }
  }
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = result;
}

void RequestList::report_errors() {
  if (!first_error_.empty()) throw MpiError(MPI_ERR_IN_STATUS, first_error_);
}

}  // namespace minimpi
