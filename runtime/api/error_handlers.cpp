#include "runtime/api/error_handlers.hpp"

#include <map>

#include "runtime/world.hpp"

namespace minimpi {
namespace {

// MPICH's class and kind bits.
constexpr uint32_t kFirstHandler = 0x94000000;

std::vector<MPI_Comm_errhandler_function*>& handler_functions() {
  static auto& functions = *new std::vector<MPI_Comm_errhandler_function*>;
  return functions;
}

MPI_Comm_errhandler_function* function_of(MPI_Errhandler handler) {
  const uint32_t index = handler - kFirstHandler;
  return index < handler_functions().size() ? handler_functions()[index] : nullptr;
}

ErrorSubject with_handler(const World& world, ErrorSubject subject) {
  if (subject.handler != MPI_ERRHANDLER_NULL) return subject;
  const MPI_Comm comm =
      world.find_communicator(subject.comm) != nullptr ? subject.comm : MPI_COMM_WORLD;
  return {comm, world.communicator(comm).error_handler};
}

}  // namespace

int handle_error(const char* name, ErrorSubject subject, const std::exception& error) {
  const auto* misuse = dynamic_cast<const MpiError*>(&error);
  if (misuse == nullptr) abort_job({AbortCause::failure, kFaultStatus, failure_of(error)});

  const int code = misuse->error_class();
  Failure failure{fmt::format("MPI_{}", name), 0,
                  fmt::format("{} ({})", error.what(), find_error_class(code)->name)};
  if (const World* world = World::find()) {
    failure.operation += fmt::format(" on rank {}", world->rank());
    subject = with_handler(*world, subject);
    if (subject.handler != MPI_ERRORS_ARE_FATAL) {
      latest_message(code) = failure.text();
      notify(subject, code);
      return code;
    }
  }
  abort_job({AbortCause::mpi_error, code, failure});
}

std::string& latest_message(int error_class) {
  static auto& messages = *new std::map<int, std::string>;  // usable from exit handlers
  return messages[error_class];
}

MPI_Errhandler handler_for(MPI_Comm_errhandler_function* function) {
  auto& functions = handler_functions();
  const auto index = std::ranges::find(functions, function) - functions.begin();
  if (index == std::ssize(functions)) functions.push_back(function);
  return static_cast<MPI_Errhandler>(kFirstHandler + index);
}

void check_handler(MPI_Errhandler handler) {
  if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_RETURN) return;
  if (function_of(handler) != nullptr) return;
  reject(MPI_ERR_ARG, "errhandler is {:#x}, which is not an error handler",
         static_cast<unsigned>(handler));
}

void notify(ErrorSubject subject, int code) {
  if (auto* function = function_of(subject.handler)) function(&subject.comm, &code);
}

}  // namespace minimpi
