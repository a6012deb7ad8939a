// The predefined datatypes.
#include <array>

#include "runtime/datatypes/builder.hpp"

namespace minimpi {
namespace {

static_assert(sizeof(long) == 8 && sizeof(long double) == 16, "the handles encode these sizes");

struct Predefined {
  MPI_Datatype handle;
  std::string_view name;
  Element element;
  MPI_Aint size;
  bool then_int = false;  // it is a C struct of that many bytes and an int
};

#define NAMED(constant) constant, #constant
constexpr Predefined kPredefined[] = {
    {NAMED(MPI_CHAR), Element::int8, 1},
    {NAMED(MPI_SIGNED_CHAR), Element::int8, 1},
    {NAMED(MPI_UNSIGNED_CHAR), Element::uint8, 1},
    {NAMED(MPI_WCHAR), Element::opaque, 4},
    {NAMED(MPI_SHORT), Element::int16, 2},
    {NAMED(MPI_UNSIGNED_SHORT), Element::uint16, 2},
    {NAMED(MPI_INT), Element::int32, 4},
    {NAMED(MPI_UNSIGNED), Element::uint32, 4},
    {NAMED(MPI_LONG), Element::int64, 8},
    {NAMED(MPI_UNSIGNED_LONG), Element::uint64, 8},
    {NAMED(MPI_LONG_LONG_INT), Element::int64, 8},
    {NAMED(MPI_UNSIGNED_LONG_LONG), Element::uint64, 8},
    {NAMED(MPI_FLOAT), Element::float32, 4},
    {NAMED(MPI_DOUBLE), Element::float64, 8},
    {NAMED(MPI_LONG_DOUBLE), Element::long_double, 16},
    {NAMED(MPI_INT8_T), Element::int8, 1},
    {NAMED(MPI_INT16_T), Element::int16, 2},
    {NAMED(MPI_INT32_T), Element::int32, 4},
    {NAMED(MPI_INT64_T), Element::int64, 8},
    {NAMED(MPI_UINT8_T), Element::uint8, 1},
    {NAMED(MPI_UINT16_T), Element::uint16, 2},
    {NAMED(MPI_UINT32_T), Element::uint32, 4},
    {NAMED(MPI_UINT64_T), Element::uint64, 8},
    {NAMED(MPI_C_BOOL), Element::boolean, 1},
    {NAMED(MPI_C_COMPLEX), Element::complex32, 8},
    {NAMED(MPI_C_DOUBLE_COMPLEX), Element::complex64, 16},
    {NAMED(MPI_C_LONG_DOUBLE_COMPLEX), Element::long_complex, 32},
    {NAMED(MPI_CXX_BOOL), Element::boolean, 1},
    {NAMED(MPI_CXX_FLOAT_COMPLEX), Element::complex32, 8},
    {NAMED(MPI_CXX_DOUBLE_COMPLEX), Element::complex64, 16},
    {NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), Element::long_complex, 32},
    {NAMED(MPI_CHARACTER), Element::opaque, 1},
    {NAMED(MPI_LOGICAL), Element::logical, 4},
    {NAMED(MPI_INTEGER), Element::int32, 4},
    {NAMED(MPI_INTEGER1), Element::int8, 1},
    {NAMED(MPI_INTEGER2), Element::int16, 2},
    {NAMED(MPI_INTEGER4), Element::int32, 4},
    {NAMED(MPI_INTEGER8), Element::int64, 8},
    {NAMED(MPI_REAL), Element::float32, 4},
    {NAMED(MPI_REAL4), Element::float32, 4},
    {NAMED(MPI_REAL8), Element::float64, 8},
    {NAMED(MPI_DOUBLE_PRECISION), Element::float64, 8},
    {NAMED(MPI_COMPLEX), Element::complex32, 8},
    {NAMED(MPI_COMPLEX8), Element::complex32, 8},
    {NAMED(MPI_COMPLEX16), Element::complex64, 16},
    {NAMED(MPI_DOUBLE_COMPLEX), Element::complex64, 16},
    {NAMED(MPI_BYTE), Element::byte, 1},
    {NAMED(MPI_PACKED), Element::opaque, 1},
    {NAMED(MPI_AINT), Element::int64, 8},
    {NAMED(MPI_OFFSET), Element::int64, 8},
    {NAMED(MPI_COUNT), Element::int64, 8},
    {NAMED(MPI_2INT), Element::int_int, 8},
    {NAMED(MPI_2INTEGER), Element::int_int, 8},
    {NAMED(MPI_2REAL), Element::float_float, 8},
    {NAMED(MPI_2DOUBLE_PRECISION), Element::double_double, 16},
    {NAMED(MPI_FLOAT_INT), Element::float_int, 4, true},
    {NAMED(MPI_DOUBLE_INT), Element::double_int, 8, true},
    {NAMED(MPI_LONG_INT), Element::long_int, 8, true},
    {NAMED(MPI_SHORT_INT), Element::short_int, 2, true},
    {NAMED(MPI_LONG_DOUBLE_INT), Element::long_double_int, 16, true},
};
#undef NAMED

MPI_Aint alignment_of(const Predefined& row) {
  switch (row.element) {
    case Element::complex32:
    case Element::complex64:
    case Element::long_complex:
    case Element::int_int:
    case Element::float_float:
    case Element::double_double: return row.size / 2;
    default: return row.size;
  }
}

Datatype solid(MPI_Aint size, MPI_Aint alignment) {
  return {.dense = true,
          .size = static_cast<size_t>(size),
          .shape = {.length = static_cast<size_t>(size)},
          .bounds = {0, size},
          .data_bounds = {0, size},
          .alignment = alignment,
          .signature = {static_cast<size_t>(size), 1}};
}

Datatype datatype_from(const Predefined& row) {
  Datatype type = solid(row.size, alignment_of(row));
  if (row.name.starts_with("MPI_2")) type.signature.elements = 2;
  if (row.then_int) {
    TypeBuilder pair;
    pair.add(type, 0, 1);
    pair.add(solid(sizeof(int), alignof(int)), std::max<MPI_Aint>(row.size, alignof(int)), 1);
    type = pair.finish();
  }
  type.handle = row.handle;
  type.name = row.name;
  type.element = row.element;
  type.committed = true;
  return type;
}

}  // namespace

// Never freed: programs call MPI from their own destructors and exit handlers.
const std::array<const Datatype*, 256> predefined_by_hash = [] {
  std::array<const Datatype*, 256> types{};
  for (const Predefined& row : kPredefined) {
    types[hash_of(row.handle)] = new Datatype(datatype_from(row));
  }
  return types;
}();

}  // namespace minimpi
