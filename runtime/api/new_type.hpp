// How a datatype's constructor ends.
#pragma once

#include "runtime/api/call.hpp"
#include "runtime/datatypes/builder.hpp"

namespace minimpi {

inline void return_type(Datatype type, MPI_Datatype* newtype) {
  Datatype& added = World::get().datatypes.add(required(newtype, "newtype"), std::move(type));
  added.handle = *newtype;
}

}  // namespace minimpi
