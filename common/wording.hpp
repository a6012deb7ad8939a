// The findings that minirun and, under another launcher, the library itself can both print.
#pragma once

#include "common/rank_messages.hpp"

namespace minimpi {

struct Wording {
  const char* code;
  const char* summary;  // <ranks> and <hosts> are to be filled in, here and in the fix
  const char* fix;
};

constexpr Wording wording_of(AbortCause cause) {
  switch (cause) {
    case AbortCause::requested:
      return {.code = "mpi-abort",
              .summary = "<ranks> on <hosts> called MPI_Abort",
              .fix = "the program chose to stop; its own output should say why"};
    case AbortCause::mpi_error:
      return {.code = "mpi-error",
              .summary = "an MPI call failed in <ranks> on <hosts>",
              .fix = "correct the call; to get error codes instead, set MPI_ERRORS_RETURN"};
    default:
      return {.code = "rank-failed",
              .summary = "minimpi could not go on in <ranks> on <hosts>",
              .fix = "see what sets that node apart: minirun doctor -hosts <hosts>"};
  }
}

}  // namespace minimpi
