// Every way of making a communicator is a split.
#pragma once

#include "runtime/api/collective_call.hpp"

namespace minimpi {

// Those of the team who give our color, in the order of their keys. MPI_COMM_NULL if the color is
// MPI_UNDEFINED.
MPI_Comm split_off(Team team, MPI_Comm parent, int color, int key);

}  // namespace minimpi
