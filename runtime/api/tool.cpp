// The tool interface, which has no variables. Its errors are returned and never raised.
#include "runtime/api/call.hpp"

namespace {

int users = 0;

}  // namespace

MINIMPI_DEFINE(T_init_thread)(int required, int* provided) {
  if (provided == nullptr) return MPI_T_ERR_INVALID;
  *provided = std::min(required, MPI_THREAD_SERIALIZED);
  ++users;
  return MPI_SUCCESS;
}

MINIMPI_DEFINE(T_finalize)() {
  if (users == 0) return MPI_T_ERR_NOT_INITIALIZED;
  --users;
  return MPI_SUCCESS;
}

MINIMPI_DEFINE(T_cvar_get_index)(const char* /*name*/, int* /*cvar_index*/) {
  return users == 0 ? MPI_T_ERR_NOT_INITIALIZED : MPI_T_ERR_INVALID_NAME;
}
