// A numbering of some of the job's ranks, with messages of its own.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

namespace minimpi {

struct Communicator {
  MPI_Comm handle;
  uint32_t context;  // even; its collectives use the next one
  int rank;
  int size;
  std::vector<int> members;  // their ranks in the world; empty for the world itself
  MPI_Errhandler error_handler = MPI_ERRORS_ARE_FATAL;

  // Wildcards, which are negative, stay as they are.
  [[nodiscard]] int in_world(int member) const {
    return members.empty() || member < 0 ? member : members[member];
  }
};

}  // namespace minimpi
