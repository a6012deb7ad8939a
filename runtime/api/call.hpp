// What every C entry point does: note itself on the board, and turn an exception into an error
// code or the end of the job.
#pragma once

#include "runtime/api/arguments.hpp"
#include "runtime/api/error_handlers.hpp"

// Defines PMPI_name, with MPI_name as a weak alias that a profiler may replace.
#define MINIMPI_DEFINE(name)                                                            \
  extern "C" [[gnu::weak, gnu::alias("PMPI_" #name)]] decltype(PMPI_##name) MPI_##name; \
  extern "C" int PMPI_##name

namespace minimpi {

// A function's name, given without "MPI_".
struct CallName {
  template <size_t Size>
  consteval CallName(const char (&literal)[Size]) {  // NOLINT(google-explicit-constructor)
    static_assert(Size + 4 <= sizeof whole);
    std::copy_n(literal, Size, whole.begin() + 4);
    std::copy_n(literal, std::min(Size, sizeof text - 1), text.begin());
  }
  // Padded as the board has it. The few names that are too long for that are of local calls.
  decltype(CallRecord::name) text{};
  std::array<char, 32> whole{"MPI_"};
};

template <CallName Name>
constexpr const CallName& operator""_name() {
  return Name;
}

class Call {
 public:
  // An error that concerns no communicator goes to the world's handler.
  explicit Call(const CallName& name, MPI_Comm comm = MPI_COMM_WORLD,
                const void* caller = __builtin_return_address(0))
      : name_(name), caller_(caller), subject_{comm} {}

  // Runs body(), and returns what the C function should.
  template <class Body>
  [[gnu::always_inline]] int operator()(Body body) {
    try {
      body();
      return MPI_SUCCESS;
    } catch (const std::exception& error) {
      return handle_error(name_.whole.data(), subject_, error);
    }
  }

  // For calls that learn their communicator from a request.
  void concerns(const Communicator& communicator) {
    subject_ = {communicator.handle, communicator.error_handler};
  }

  [[nodiscard, gnu::always_inline]] CallRecord record(const Communicator& communicator) const {
    return {.name = name_.text,
            .communicator = communicator.id,
            .caller = reinterpret_cast<uint64_t>(caller_)};
  }

  // `peer` is a rank of the world.
  [[nodiscard, gnu::always_inline]] CallRecord record(const Communicator& communicator,
                                                      Direction direction, int peer, int tag,
                                                      int64_t bytes = CallRecord::kNone) const {
    return {name_.text,
            peer,
            tag,
            communicator.id,
            bytes,
            direction,
            CallRecord::kNone,
            reinterpret_cast<uint64_t>(caller_)};
  }

 private:
  const CallName& name_;
  const void* caller_;
  ErrorSubject subject_;
};

}  // namespace minimpi
