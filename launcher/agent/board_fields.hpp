// Reads the board's fields, whatever they hold.
#pragma once

#include <cstring>
#include <span>

#include "common/board_layout.h"
#include "common/text.hpp"
#include "diagnosis/model/observations.hpp"

namespace minimpi {

template <class T>
T read_once(const T& field) {
  return __atomic_load_n(&field, __ATOMIC_ACQUIRE);
}

// The first `count` of an array, as far as it goes.
template <class T, size_t Size, class Count>
std::span<const T> first_of(const T (&array)[Size], const Count& count) {
  return {array, std::min<size_t>(read_once(count), Size)};
}

inline std::string text_in(std::span<const char> field) {
  return {field.data(), strnlen(field.data(), field.size())};
}

inline std::string function_in(std::span<const char> name) {
  return "MPI_" + printable(text_in(name));
}

template <class Number = int>
std::optional<Number> unless_none(int64_t value) {
  return value == BOARD_NONE ? std::nullopt : std::optional(static_cast<Number>(value));
}

inline CallSite site_of(const board& source, uint64_t address) {
  for (const board_module& module : first_of(source.modules, source.module_count)) {
    if (address - module.start < module.size) return {text_in(module.path), address - module.bias};
  }
  return {};
}

// With no names yet.
inline Frame caller_frame(const board& source, uint64_t return_address) {
  CallSite site = site_of(source, return_address - 1);  // within the call
  return {std::move(site.module), site.offset};
}

std::vector<MemberRun> members_in(const board_communicator& communicator);
// Nothing for a message to or from MPI_PROC_NULL, or on an unknown communicator.
std::optional<PendingOperation> operation_in(const board_call& call);

// The threads, requests, ledger and communicators. It is of one instant only if the
// traffic's sequence is even, and the same before and after.
WaitRecord copy_wait_record(const board& source, const board_traffic& traffic,
                            const board_exact* exact);
// All but its polling.
Standstill copy_standstill(const board& source, const board_traffic& traffic);
// Without the requests that it tests.
Polling copy_polling(const board& source, const board_call& poll);

// Finds the requests that a rank tests from now on. It may have given up testing others.
class PolledRequests {
 public:
  explicit PolledRequests(const board_traffic& traffic);
  // Adds each only once.
  void add_new(const board_traffic& traffic, const board_call& latest_poll,
               std::vector<PendingOperation>& operations);

 private:
  std::vector<std::optional<uint16_t>> marks_;  // board_request::polled, until it is added
};

std::optional<UncaughtException> exception_in(const board& source);
// One that MPI did not start and that is outside MPI, and so might yet send. 0 if that is unknown.
std::optional<pid_t> first_free_thread(const board& source, const board_traffic& traffic,
                                       pid_t pid);

}  // namespace minimpi
