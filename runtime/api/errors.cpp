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

MINIMPI_DEFINE(Comm_create_errhandler)
(MPI_Comm_errhandler_function* errhandler_fn, MPI_Errhandler* errhandler) {
  return Call("Comm_create_errhandler"_name)([&] {
    required(errhandler, "errhandler") = handler_for(not_null(errhandler_fn, "errhandler_fn"));
  });
}

MINIMPI_DEFINE(Comm_set_errhandler)(MPI_Comm comm, MPI_Errhandler errhandler) {
  return Call("Comm_set_errhandler"_name, comm)([&] {
    Communicator& communicator = World::get().communicator(comm);
    check_handler(errhandler);
    communicator.error_handler = errhandler;
  });
}

MINIMPI_DEFINE(Comm_get_errhandler)(MPI_Comm comm, MPI_Errhandler* errhandler) {
  return Call("Comm_get_errhandler"_name, comm)(
      [&] { required(errhandler, "errhandler") = World::get().communicator(comm).error_handler; });
}

MINIMPI_DEFINE(Comm_call_errhandler)(MPI_Comm comm, int errorcode) {
  return Call("Comm_call_errhandler"_name, comm)([&] {
    const MPI_Errhandler handler = World::get().communicator(comm).error_handler;
    if (handler != MPI_ERRORS_ARE_FATAL) return notify({comm, handler}, errorcode);
    reject(as_error_class(errorcode), "the program raised error {}", errorcode);
  });
}

MINIMPI_DEFINE(Errhandler_free)(MPI_Errhandler* errhandler) {
  return Call("Errhandler_free"_name)([&] {
    check_handler(required(errhandler, "errhandler"));
    *errhandler = MPI_ERRHANDLER_NULL;
  });
}

MINIMPI_DEFINE(Error_class)(int errorcode, int* errorclass) {
  return Call("Error_class"_name)(
      [&] { required(errorclass, "errorclass") = class_of(errorcode).code; });
}

MINIMPI_DEFINE(Error_string)(int errorcode, char* string, int* resultlen) {
  return Call("Error_string"_name)([&] {
    std::string text(class_of(errorcode).meaning);
    if (const std::string& latest = latest_message(errorcode); !latest.empty()) {
      text += "; last in " + latest;
    }
    return_text(text, string, "string", MPI_MAX_ERROR_STRING, resultlen);
  });
}
