// The predefined operations.
#pragma once

#include "runtime/datatypes/datatype.hpp"

namespace minimpi {

// right[i] = left[i] op right[i], on packed elements
using Combine = void (*)(const void* left, void* right, size_t count);

// Throws MPI_ERR_OP if there is no such operation, or it does not apply to the datatype.
Combine combiner_of(MPI_Op op, const Datatype& datatype);

}  // namespace minimpi
