#include "runtime/api/call.hpp"

#include <map>

namespace minimpi {

std::string& latest_message(int error_class) {
  static auto& messages = *new std::map<int, std::string>;  // usable from exit handlers
  return messages[error_class];
}

int handle_error(const CallName& name, MPI_Comm comm, const std::exception& error) {
  const auto* misuse = dynamic_cast<const MpiError*>(&error);
  if (misuse == nullptr) abort_job({AbortCause::failure, kFaultStatus, failure_of(error)});

  const int code = misuse->error_class();
  Failure failure{fmt::format("MPI_{}", name.data()), 0,
                  fmt::format("{} ({})", error.what(), find_error_class(code)->name)};
  if (World* world = World::find()) {
    const Communicator& everyone = world->communicator(MPI_COMM_WORLD);
    const Communicator* named = world->find_communicator(comm);
    failure.operation += fmt::format(" on rank {}", everyone.rank);
    if ((named != nullptr ? *named : everyone).error_handler == MPI_ERRORS_RETURN) {
      latest_message(code) = failure.text();
      return code;
    }
  }
  abort_job({AbortCause::mpi_error, code, failure});
}

void return_text(std::string_view text, char* buffer, const char* argument, size_t capacity,
                 int* length) {
  const size_t copied = text.copy(&required(buffer, argument), capacity - 1);
  buffer[copied] = '\0';
  required(length, "resultlen") = static_cast<int>(copied);
}

}  // namespace minimpi
