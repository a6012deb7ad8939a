// The predefined datatypes.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <string_view>

namespace minimpi {

// What reductions take an element to be.
enum class Element : unsigned char {
  opaque,
  byte,
  boolean,
  logical,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  long_double,
  complex32,
  complex64,
  long_complex,
  short_int,
  int_int,
  long_int,
  float_int,
  double_int,
  long_double_int,
  float_float,
  double_double,
};

template <class Value, class Index = int>
struct Located {
  Value value;
  Index index;
};

struct Datatype {
  MPI_Datatype handle;
  std::string_view name;
  Element element;
  size_t extent;         // what one element takes in memory, and in a message
  size_t size = extent;  // without padding
};

// Throws MPI_ERR_TYPE.
const Datatype& datatype_of(MPI_Datatype handle);

}  // namespace minimpi
