// Committing and freeing datatypes, and asking about them.
#include <climits>

#include "runtime/api/call.hpp"
#include "runtime/api/status.hpp"

using namespace minimpi;

namespace {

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

int as_int_or_undefined(MPI_Count count) {
  return count <= INT_MAX ? static_cast<int>(count) : MPI_UNDEFINED;
}

// MPI_Count is as wide as MPI_Aint, so a function and its _x twin are the same.
int return_bounds(Call call, MPI_Datatype datatype, Bounds Datatype::*which, MPI_Aint* lb,
                  MPI_Aint* extent) {
  return call([&] {
    const Bounds bounds = datatype_of(datatype).*which;
    required(lb, "lb") = bounds.lower;
    required(extent, "extent") = bounds.upper - bounds.lower;
  });
}

MPI_Count elements_received(const MPI_Status* status, MPI_Datatype datatype) {
  const auto count = datatype_of(datatype).signature.elements_in(size_in(filled_status(status)));
  return count ? static_cast<MPI_Count>(*count) : MPI_UNDEFINED;
}

}  // namespace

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
  return Call("Type_size"_name)(
      [&] { required(size, "size") = as_int_or_undefined(datatype_of(datatype).size); });
}

MINIMPI_DEFINE(Type_size_x)(MPI_Datatype datatype, MPI_Count* size) {
  return Call("Type_size_x"_name)([&] { required(size, "size") = datatype_of(datatype).size; });
}

MINIMPI_DEFINE(Type_get_extent)(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
  return return_bounds(Call("Type_get_extent"_name), datatype, &Datatype::bounds, lb, extent);
}

MINIMPI_DEFINE(Type_get_extent_x)(MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent) {
  return return_bounds(Call("Type_get_extent_x"_name), datatype, &Datatype::bounds, lb, extent);
}

MINIMPI_DEFINE(Type_get_true_extent)(MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent) {
  return return_bounds(Call("Type_get_true_extent"_name), datatype, &Datatype::data_bounds, lb,
                       extent);
}

MINIMPI_DEFINE(Type_get_true_extent_x)(MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent) {
  return return_bounds(Call("Type_get_true_extent_x"_name), datatype, &Datatype::data_bounds, lb,
                       extent);
}

MINIMPI_DEFINE(Get_elements)(const MPI_Status* status, MPI_Datatype datatype, int* count) {
  return Call("Get_elements"_name)(
      [&] { required(count, "count") = as_int_or_undefined(elements_received(status, datatype)); });
}

MINIMPI_DEFINE(Get_elements_x)(const MPI_Status* status, MPI_Datatype datatype, MPI_Count* count) {
  return Call("Get_elements_x"_name)(
      [&] { required(count, "count") = elements_received(status, datatype); });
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

// Unsigned, since addresses may wrap.
extern "C" [[gnu::weak, gnu::alias("PMPI_Aint_add")]] decltype(PMPI_Aint_add) MPI_Aint_add;
extern "C" MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp) {
  return static_cast<MPI_Aint>(static_cast<uintptr_t>(base) + static_cast<uintptr_t>(disp));
}

extern "C" [[gnu::weak, gnu::alias("PMPI_Aint_diff")]] decltype(PMPI_Aint_diff) MPI_Aint_diff;
extern "C" MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2) {
  return static_cast<MPI_Aint>(static_cast<uintptr_t>(addr1) - static_cast<uintptr_t>(addr2));
}

// MPI 3.0 removed these names, but MPICH keeps them, and HPL for one still uses them.

MINIMPI_DEFINE(Address)(void* location, MPI_Aint* address) {
  return Call("Address"_name)(
      [&] { required(address, "address") = reinterpret_cast<MPI_Aint>(location); });
}

MINIMPI_DEFINE(Type_extent)(MPI_Datatype datatype, MPI_Aint* extent) {
  return Call("Type_extent"_name)(
      [&] { required(extent, "extent") = datatype_of(datatype).extent(); });
}

MINIMPI_DEFINE(Type_lb)(MPI_Datatype datatype, MPI_Aint* displacement) {
  return Call("Type_lb"_name)(
      [&] { required(displacement, "displacement") = datatype_of(datatype).bounds.lower; });
}

MINIMPI_DEFINE(Type_ub)(MPI_Datatype datatype, MPI_Aint* displacement) {
  return Call("Type_ub"_name)(
      [&] { required(displacement, "displacement") = datatype_of(datatype).bounds.upper; });
}
