// Making datatypes, and asking about them.
#include <climits>

#include "runtime/api/call.hpp"
#include "runtime/datatypes/builder.hpp"

using namespace minimpi;

namespace {

void return_type(Datatype type, MPI_Datatype* newtype) {
  Datatype& added = World::get().datatypes.add(required(newtype, "newtype"), std::move(type));
  added.handle = *newtype;
}

MPI_Aint checked_length(int length, const char* argument) {
  return static_cast<MPI_Aint>(checked_count(length, argument, MPI_ERR_ARG));
}

struct SizedType {
  int typeclass;
  MPI_Datatype handle;
};

constexpr SizedType kSizedTypes[] = {
    {MPI_TYPECLASS_REAL, MPI_REAL4},        {MPI_TYPECLASS_REAL, MPI_REAL8},
    {MPI_TYPECLASS_REAL, MPI_LONG_DOUBLE},  {MPI_TYPECLASS_INTEGER, MPI_INTEGER1},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER2},  {MPI_TYPECLASS_INTEGER, MPI_INTEGER4},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER8},  {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8},
    {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX16}, {MPI_TYPECLASS_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX},
};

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
  return Call("Type_vector"_name)([&] {
    const Datatype& old = datatype_of(oldtype, "oldtype");
    TypeBuilder builder;
    builder.add(old, 0, checked_length(blocklength, "blocklength"), checked_count(count),
                checked_product(stride, old.extent()));
    return_type(builder.finish(), newtype);
  });
}

MINIMPI_DEFINE(Type_indexed)
(int count, const int* blocklengths, const int* displacements, MPI_Datatype oldtype,
 MPI_Datatype* newtype) {
  return Call("Type_indexed"_name)([&] {
    const Datatype& old = datatype_of(oldtype, "oldtype");
    checked_array(blocklengths, checked_count(count), "blocklengths");
    checked_array(displacements, count, "displacements");
    TypeBuilder builder;
    for (int i = 0; i < count; ++i) {
      builder.add(old, checked_product(displacements[i], old.extent()),
                  checked_length(blocklengths[i], "one of blocklengths"));
    }
    return_type(builder.finish(), newtype);
  });
}

MINIMPI_DEFINE(Type_create_struct)
(int count, const int* blocklengths, const MPI_Aint* displacements, const MPI_Datatype* types,
 MPI_Datatype* newtype) {
  return Call("Type_create_struct"_name)([&] {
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

MINIMPI_DEFINE(Type_create_resized)
(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype) {
  return Call("Type_create_resized"_name)(
      [&] { return_type(resize(datatype_of(oldtype, "oldtype"), lb, extent), newtype); });
}

MINIMPI_DEFINE(Type_commit)(MPI_Datatype* datatype) {
  return Call("Type_commit"_name)([&] {
    if (find_predefined(required(datatype, "datatype")) != nullptr) return;
    World::get().datatypes.at(*datatype, "datatype").committed = true;
  });
}

MINIMPI_DEFINE(Type_free)(MPI_Datatype* datatype) {
  return Call("Type_free"_name)([&] {
    const std::string_view name = datatype_of(required(datatype, "datatype")).name;
    if (!name.empty()) reject(MPI_ERR_TYPE, "datatype is {}, which cannot be freed", name);
    World::get().datatypes.remove(std::exchange(*datatype, MPI_DATATYPE_NULL));
  });
}

MINIMPI_DEFINE(Type_size)(MPI_Datatype datatype, int* size) {
  return Call("Type_size"_name)([&] {
    const size_t bytes = datatype_of(datatype).size;
    required(size, "size") = bytes <= INT_MAX ? static_cast<int>(bytes) : MPI_UNDEFINED;
  });
}

MINIMPI_DEFINE(Type_get_extent)(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
  return Call("Type_get_extent"_name)([&] {
    const Datatype& type = datatype_of(datatype);
    required(lb, "lb") = type.bounds.lower;
    required(extent, "extent") = type.extent();
  });
}

MINIMPI_DEFINE(Type_get_name)(MPI_Datatype datatype, char* type_name, int* resultlen) {
  return Call("Type_get_name"_name)([&] {
    return_text(datatype_of(datatype).name, type_name, "type_name", MPI_MAX_OBJECT_NAME, resultlen);
  });
}

MINIMPI_DEFINE(Type_match_size)(int typeclass, int size, MPI_Datatype* datatype) {
  return Call("Type_match_size"_name)([&] {
    const auto* found = std::ranges::find_if(kSizedTypes, [&](const SizedType& type) {
      return type.typeclass == typeclass && std::cmp_equal(datatype_of(type.handle).size, size);
    });
    if (found == std::end(kSizedTypes)) {
      reject(MPI_ERR_ARG, "no datatype of typeclass {} has size {}", typeclass, size);
    }
    required(datatype, "datatype") = found->handle;
  });
}

MINIMPI_DEFINE(Get_address)(const void* location, MPI_Aint* address) {
  return Call("Get_address"_name)(
      [&] { required(address, "address") = reinterpret_cast<MPI_Aint>(location); });
}
