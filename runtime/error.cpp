#include "runtime/error.hpp"

#include <algorithm>

namespace minimpi {
namespace {

#define NAMED(constant) constant, #constant
constexpr ErrorClass kClasses[] = {
    {NAMED(MPI_SUCCESS), "no error"},
    {NAMED(MPI_ERR_BUFFER), "invalid buffer"},
    {NAMED(MPI_ERR_COUNT), "invalid count"},
    {NAMED(MPI_ERR_TYPE), "invalid datatype"},
    {NAMED(MPI_ERR_TAG), "invalid tag"},
    {NAMED(MPI_ERR_COMM), "invalid communicator"},
    {NAMED(MPI_ERR_RANK), "invalid rank"},
    {NAMED(MPI_ERR_ROOT), "invalid root"},
    {NAMED(MPI_ERR_GROUP), "invalid group"},
    {NAMED(MPI_ERR_OP), "invalid operation"},
    {NAMED(MPI_ERR_TOPOLOGY), "invalid topology"},
    {NAMED(MPI_ERR_DIMS), "invalid dimensions"},
    {NAMED(MPI_ERR_ARG), "invalid argument"},
    {NAMED(MPI_ERR_UNKNOWN), "unknown error"},
    {NAMED(MPI_ERR_TRUNCATE), "message truncated"},
    {NAMED(MPI_ERR_OTHER), "other error"},
    {NAMED(MPI_ERR_INTERN), "internal error"},
    {NAMED(MPI_ERR_IN_STATUS), "the error is in a status"},
    {NAMED(MPI_ERR_PENDING), "request still pending"},
    {NAMED(MPI_ERR_REQUEST), "invalid request"},
    {NAMED(MPI_ERR_INFO), "invalid info"},
    {NAMED(MPI_ERR_INFO_KEY), "invalid info key"},
    {NAMED(MPI_ERR_INFO_VALUE), "invalid info value"},
    {NAMED(MPI_ERR_INFO_NOKEY), "no such info key"},
    {NAMED(MPI_ERR_NO_MEM), "out of memory"},
    {NAMED(MPI_ERR_UNSUPPORTED_OPERATION), "not supported by minimpi"},
    {NAMED(MPI_ERR_KEYVAL), "invalid attribute key"},
    {NAMED(MPI_T_ERR_NOT_INITIALIZED), "the tool interface is not initialized"},
    {NAMED(MPI_T_ERR_INVALID_NAME), "no such variable"},
    {NAMED(MPI_T_ERR_INVALID), "invalid use of the tool interface"},
};
#undef NAMED

}  // namespace

const ErrorClass* find_error_class(int code) {
  const auto* found = std::ranges::find(kClasses, code, &ErrorClass::code);
  return found == std::end(kClasses) ? nullptr : found;
}

int as_error_class(int code) {
  return code != MPI_SUCCESS && find_error_class(code) != nullptr ? code : MPI_ERR_OTHER;
}

}  // namespace minimpi
