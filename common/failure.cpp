#include "common/failure.hpp"

#include <system_error>

namespace minimpi {

std::string error_text(int error) { return std::generic_category().message(error); }

std::string Failure::text() const {
  if (error == 0) return operation.empty() ? detail : operation + ": " + detail;
  return operation + (detail.empty() ? "" : " (" + detail + ")") + ": " + error_text(error);
}

void fail(std::string_view operation, int error, std::string_view detail) {
  throw FailureError({std::string(operation), error, std::string(detail)});
}

Failure failure_of(const std::exception& error) {
  if (const auto* known = dynamic_cast<const FailureError*>(&error)) return known->failure();
  return {.detail = error.what()};
}

}  // namespace minimpi
