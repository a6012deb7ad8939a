// The predefined operations.
#pragma once

#include "runtime/datatypes/datatype.hpp"

namespace minimpi {

// result[i] = left[i] op right[i], on packed elements. The result may be either operand.
using Combine = void (*)(const void* left, const void* right, void* result, size_t count);

// Throws MPI_ERR_OP if there is no such operation, or it does not apply to the datatype.
Combine combiner_of(MPI_Op op, const Datatype& datatype);

}  // namespace minimpi
