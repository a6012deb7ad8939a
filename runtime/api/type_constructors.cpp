// Datatypes that are made of blocks of others.
#include "runtime/api/new_type.hpp"

using namespace minimpi;

namespace {

// What strides and displacements count.
enum class Unit { element, byte };

MPI_Aint in_bytes(MPI_Aint distance, Unit unit, const Datatype& element) {
  return unit == Unit::byte ? distance : checked_product(distance, element.extent());
}

MPI_Aint checked_length(int length, const char* argument) {
  return static_cast<MPI_Aint>(checked_count(length, argument));
}

int make_vector(Call call, int count, int blocklength, MPI_Aint stride, Unit unit,
                MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return call([&] {
    const Datatype& old = datatype_of(oldtype, "oldtype");
    TypeBuilder builder;
    builder.add(old, 0, checked_length(blocklength, "blocklength"), checked_count(count),
                in_bytes(stride, unit, old));
    return_type(builder.finish(), newtype);
  });
}

// `lengths` is an array with one for each block, or a single one for them all.
template <class Lengths, class Displacement>
int make_indexed(Call call, int count, Lengths lengths, const Displacement* displacements,
                 Unit unit, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return call([&] {
    const Datatype& old = datatype_of(oldtype, "oldtype");
    checked_array(displacements, checked_count(count), "displacements");
    const auto length_of = [&]([[maybe_unused]] int block) {
      if constexpr (std::is_pointer_v<Lengths>) {
        return checked_length(not_null(lengths, "blocklengths")[block], "one of blocklengths");
      } else {
        return checked_length(lengths, "blocklength");
      }
    };
    TypeBuilder builder;
    for (int i = 0; i < count; ++i) {
      builder.add(old, in_bytes(displacements[i], unit, old), length_of(i));
    }
    return_type(builder.finish(), newtype);
  });
}

int make_struct(Call call, int count, const int* blocklengths, const MPI_Aint* displacements,
                const MPI_Datatype* types, MPI_Datatype* newtype) {
  return call([&] {
    checked_array(blocklengths, checked_count(count), "blocklengths");
    checked_array(displacements, count, "displacements");
    checked_array(types, count, "types");
    TypeBuilder builder;
    for (int i = 0; i < count; ++i) {
      builder.add(datatype_of(types[i], "one of types"), displacements[i],
                  checked_length(blocklengths[i], "one of blocklengths"));
    }
    return_type(builder.finish(), newtype);
  });
}

}  // namespace

MINIMPI_DEFINE(Type_contiguous)(int count, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return Call("Type_contiguous"_name)([&] {
    TypeBuilder builder;
    builder.add(datatype_of(oldtype, "oldtype"), 0, checked_count(count));
    return_type(builder.finish(), newtype);
  });
}

MINIMPI_DEFINE(Type_vector)
(int count, int blocklength, int stride, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return make_vector(Call("Type_vector"_name), count, blocklength, stride, Unit::element, oldtype,
                     newtype);
}

MINIMPI_DEFINE(Type_create_hvector)
(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return make_vector(Call("Type_create_hvector"_name), count, blocklength, stride, Unit::byte,
                     oldtype, newtype);
}

MINIMPI_DEFINE(Type_indexed)
(int count, const int* blocklengths, const int* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return make_indexed(Call("Type_indexed"_name), count, blocklengths, displacements, Unit::element,
                      oldtype, newtype);
}

MINIMPI_DEFINE(Type_create_hindexed)
(int count, const int* blocklengths, const MPI_Aint* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return make_indexed(Call("Type_create_hindexed"_name), count, blocklengths, displacements,
                      Unit::byte, oldtype, newtype);
}

MINIMPI_DEFINE(Type_create_indexed_block)
(int count, int blocklength, const int* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return make_indexed(Call("Type_create_indexed_block"_name), count, blocklength, displacements,
                      Unit::element, oldtype, newtype);
}

MINIMPI_DEFINE(Type_create_hindexed_block)
(int count, int blocklength, const MPI_Aint* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return make_indexed(Call("Type_create_hindexed_block"_name), count, blocklength, displacements,
                      Unit::byte, oldtype, newtype);
}

MINIMPI_DEFINE(Type_create_struct)
(int count, const int* blocklengths, const MPI_Aint* displacements, const MPI_Datatype* types,
 MPI_Datatype* newtype) {
  return make_struct(Call("Type_create_struct"_name), count, blocklengths, displacements, types,
                     newtype);
}

MINIMPI_DEFINE(Type_create_resized)
(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype) {
  return Call("Type_create_resized"_name)(
      [&] { return_type(resize(datatype_of(oldtype, "oldtype"), lb, extent), newtype); });
}

MINIMPI_DEFINE(Type_dup)(MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return Call("Type_dup"_name)([&] {
    Datatype copy = datatype_of(oldtype, "oldtype");
    copy.name = {};
    return_type(std::move(copy), newtype);
  });
}

// MPI 3.0 removed these names, but MPICH keeps them, and HPL for one still uses them.

MINIMPI_DEFINE(Type_hvector)
(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return make_vector(Call("Type_hvector"_name), count, blocklength, stride, Unit::byte, oldtype,
                     newtype);
}

MINIMPI_DEFINE(Type_hindexed)
(int count, int* blocklengths, MPI_Aint* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return make_indexed(Call("Type_hindexed"_name), count, blocklengths, displacements, Unit::byte,
                      oldtype, newtype);
}

MINIMPI_DEFINE(Type_struct)
(int count, int* blocklengths, MPI_Aint* displacements, MPI_Datatype* types,
 MPI_Datatype* newtype) {
  return make_struct(Call("Type_struct"_name), count, blocklengths, displacements, types, newtype);
}
