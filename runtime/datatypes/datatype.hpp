// A datatype, predefined or derived. It is a value: one that is built from another shares its
// shape, and does not mind when the other is freed.
#pragma once

#include <mpi.h>

#include <array>
#include <string_view>

#include "runtime/datatypes/shape.hpp"
#include "runtime/datatypes/signature.hpp"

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

struct Bounds {
  MPI_Aint lower = 0;
  MPI_Aint upper = 0;
};

struct Datatype {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  bool committed = false;
  bool resized = false;  // it or a part of it was, so its bounds no longer follow its data
  bool dense = false;    // any number of them are one run of bytes
  Element element = Element::opaque;
  size_t size = 0;
  Shape shape;
  Bounds bounds;
  Bounds data_bounds;
  MPI_Aint alignment = 1;
  std::string_view name;
  Signature signature;

  [[nodiscard]] MPI_Aint extent() const { return bounds.upper - bounds.lower; }
};

// A predefined handle's top bit and low seven bits tell it from every other.
constexpr size_t hash_of(MPI_Datatype handle) { return (handle < 0 ? 0x80 : 0) | (handle & 0x7f); }
[[gnu::visibility("hidden")]] extern const std::array<const Datatype*, 256> predefined_by_hash;

// Null if the handle is not that of a predefined datatype.
inline const Datatype* find_predefined(MPI_Datatype handle) {
  const Datatype* type = predefined_by_hash[hash_of(handle)];
  return type != nullptr && type->handle == handle ? type : nullptr;
}

}  // namespace minimpi
