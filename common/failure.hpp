// What went wrong, in a form that survives the trip to the head and into a report.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

#include "common/fields.hpp"

namespace minimpi {

inline constexpr int kUsageStatus = 2;
inline constexpr int kFaultStatus = 70;

struct Failure {
  std::string operation;  // the call that failed, such as "ibv_reg_mr"
  int error = 0;          // its errno, if it has one
  std::string detail;     // what it was applied to, or what it said
  MINIMPI_FIELDS(operation, error, detail)

  [[nodiscard]] std::string text() const;
};

class FailureError : public std::runtime_error {
 public:
  explicit FailureError(Failure failure)
      : std::runtime_error(failure.text()), failure_(std::move(failure)) {}
  [[nodiscard]] const Failure& failure() const { return failure_; }

 private:
  Failure failure_;
};

// The user asked for something impossible; ends minirun with kUsageStatus.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail(std::string_view operation, int error, std::string_view detail = {});

// Passes on the result of a call that fails with -1 or null, and errno.
template <class Result>
Result checked(Result result, std::string_view operation, std::string_view detail = {}) {
  if constexpr (std::is_pointer_v<Result>) {
    if (result == nullptr) fail(operation, errno, detail);
  } else {
    if (result < 0) fail(operation, errno, detail);
  }
  return result;
}

Failure failure_of(const std::exception& error);
std::string error_text(int error);

}  // namespace minimpi
