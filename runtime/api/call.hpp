// What every C entry point does: check its arguments, note itself on the board, and turn an
// exception into an error code or the end of the job.
#pragma once

#include "runtime/datatype.hpp"
#include "runtime/world.hpp"

// Defines PMPI_name, with MPI_name as a weak alias that a profiler may replace.
#define MINIMPI_DEFINE(name)                                                            \
  extern "C" [[gnu::weak, gnu::alias("PMPI_" #name)]] decltype(PMPI_##name) MPI_##name; \
  extern "C" int PMPI_##name

namespace minimpi {

// A function's name, without "MPI_".
using CallName = decltype(CallRecord::name);

int handle_error(const CallName& name, MPI_Comm comm, const std::exception& error);
// What was last said of an error class, for MPI_Error_string.
std::string& latest_message(int error_class);

class Call {
 public:
  Call(const CallName& name, MPI_Comm comm) : name_(name), comm_(comm) {}

  // Runs body(), and returns what the C function should.
  template <class Body>
  [[gnu::always_inline]] int operator()(Body body) {
    try {
      body();
      return MPI_SUCCESS;
    } catch (const std::exception& error) {
      return handle_error(name_, comm_, error);
    }
  }

  // For calls that learn their communicator from a request.
  void concerns(const Communicator& communicator) { comm_ = communicator.handle; }

  [[gnu::always_inline]] void announce(World& world, int peer = CallRecord::kNone,
                                       int tag = CallRecord::kNone) const {
    world.slot.call.store({name_, peer, tag, comm_});
  }

 private:
  CallName name_;
  MPI_Comm comm_;
};

template <class T>
T& required(T* pointer, const char* argument) {
  if (pointer == nullptr) reject(MPI_ERR_ARG, "{} is NULL", argument);
  return *pointer;
}

inline size_t checked_count(int count) {
  if (count < 0) reject(MPI_ERR_COUNT, "count is {}, which is negative", count);
  return count;
}

inline MutableBytes checked_buffer(const void* buffer, const char* argument, int count,
                                   MPI_Datatype datatype) {
  const size_t size = checked_count(count) * datatype_of(datatype).extent;
  if (size > 0 && (buffer == nullptr || buffer == MPI_IN_PLACE)) {
    reject(MPI_ERR_BUFFER, "{} is {}", argument, buffer == nullptr ? "NULL" : "MPI_IN_PLACE");
  }
  return {static_cast<std::byte*>(const_cast<void*>(buffer)), size};
}

inline void check_member(const Communicator& communicator, int rank, const char* argument,
                         int error_class = MPI_ERR_RANK) {
  if (rank >= 0 && rank < communicator.size) return;
  reject(error_class, "{} is {}, but the communicator's ranks are 0 to {}", argument, rank,
         communicator.size - 1);
}

// Fills a C string of `capacity` bytes, and gives its length.
void return_text(std::string_view text, char* buffer, const char* argument, size_t capacity,
                 int* length);

}  // namespace minimpi
