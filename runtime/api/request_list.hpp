// The requests that a program hands to a Wait or Test function.
#pragma once

#include "runtime/api/call.hpp"

namespace minimpi {

// Throws MPI_ERR_REQUEST.
Operation& operation_of(const World& world, MPI_Request handle, const char* argument = "request");

class RequestList {
 public:
  // Checks them all, before any is finished.
  RequestList(Call& call, std::span<MPI_Request> handles, const char* argument);

  [[nodiscard]] bool none_active() const;
  [[nodiscard]] bool all_done() const;
  // MPI_UNDEFINED if none is done; a null or inactive request never is.
  [[nodiscard]] int first_done() const;

  void wait_for_all();
  void wait_for_any();
  void poll();

  // These free requests that are done, or leave them inactive if they are persistent. The last two
  // go on past an error, and then throw MPI_ERR_IN_STATUS.
  void finish(size_t index, MPI_Status* status);
  void finish_all(MPI_Status* statuses);
  void finish_some(int& count, int* indices, MPI_Status* statuses);

 private:
  [[nodiscard]] Operation* at(size_t index) const {
    return world_.operations.find(handles_[index]);
  }
  [[nodiscard]] bool is_done(size_t index) const {
    const Operation* operation = at(index);
    return operation != nullptr && !operation->pending && !operation->is_inactive();
  }
  [[nodiscard]] CallRecord record(const Operation& operation, int peer, int tag) const;
  [[nodiscard]] CallRecord record_pending() const;
  void give_outcome(const Operation& operation, MPI_Status* status);
  [[gnu::noinline]] void finish_persistent(Operation& operation, Persistence& persistence,
                                           MPI_Status* status);
  void finish_one(size_t index, MPI_Status* status);
  void finish_among_many(size_t index, MPI_Status* statuses, size_t place);
  void report_errors();

  Call& call_;
  World& world_;
  std::span<MPI_Request> handles_;
  std::string first_error_;
};

}  // namespace minimpi
