// Error handlers and codes. Every code that minimpi returns is its own class.
#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

const ErrorClass& class_of(int errorcode) {
  const ErrorClass* found = find_error_class(errorcode);
  if (found == nullptr) {
    reject(MPI_ERR_ARG, "errorcode is {}, which is not an error code", errorcode);
  }
  return *found;
}

}  // namespace

MINIMPI_DEFINE(Comm_set_errhandler)(MPI_Comm comm, MPI_Errhandler errhandler) {
  return Call({"Comm_set_errhandler"}, comm)([&] {
    Communicator& communicator = World::get().communicator(comm);
    if (errhandler != MPI_ERRORS_ARE_FATAL && errhandler != MPI_ERRORS_RETURN) {
      reject(MPI_ERR_ARG, "errhandler is {:#x}, which is not an error handler",
             static_cast<unsigned>(errhandler));
    }
    communicator.error_handler = errhandler;
  });
}

MINIMPI_DEFINE(Error_class)(int errorcode, int* errorclass) {
  return Call({"Error_class"}, MPI_COMM_WORLD)(
      [&] { required(errorclass, "errorclass") = class_of(errorcode).code; });
}

MINIMPI_DEFINE(Error_string)(int errorcode, char* string, int* resultlen) {
  return Call({"Error_string"}, MPI_COMM_WORLD)([&] {
    std::string text(class_of(errorcode).meaning);
    if (const std::string& latest = latest_message(errorcode); !latest.empty()) {
      text += "; last in " + latest;
    }
    return_text(text, string, "string", MPI_MAX_ERROR_STRING, resultlen);
  });
}
