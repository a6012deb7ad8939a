// Where an error goes: back to the caller, to a function of the program's, or to the launcher.
#pragma once

#include <functional>

#include "runtime/error.hpp"

namespace minimpi {

struct ErrorSubject {
  MPI_Comm comm;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;  // null: whichever the communicator has
};

// Returns the error's code, unless the handler ends the job.
int handle_error(const char* name, ErrorSubject subject, const std::exception& error);

// What was last said of an error class, for MPI_Error_string.
std::string& latest_message(int error_class);

// A handler is no more than its function, so the same one always gets the same handle, and there is
// nothing to free.
MPI_Errhandler handler_for(MPI_Comm_errhandler_function* function);
using HandlerFunction = std::function<void(MPI_Comm*, int*)>;
MPI_Errhandler add_handler(HandlerFunction function);
// Throws MPI_ERR_ARG.
void check_handler(MPI_Errhandler handler);
// Calls the program's function, if the handler is one.
void notify(ErrorSubject subject, int code);

}  // namespace minimpi
