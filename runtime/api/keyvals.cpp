// Attributes, and their keys.
#include <climits>

#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

struct PredefinedAttribute {
  int keyval;
  std::optional<int> value;
};

constexpr PredefinedAttribute kPredefinedAttributes[] = {
    {MPI_TAG_UB, INT_MAX},
    {MPI_HOST, MPI_PROC_NULL},
    {MPI_IO, MPI_ANY_SOURCE},
    {MPI_WTIME_IS_GLOBAL, 0},
    {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE},
    {MPI_UNIVERSE_SIZE},
    {MPI_APPNUM},
};

Key key_of(int keyval) { return World::get().keys.at(keyval); }

std::optional<void*> attribute_of(const Communicator& communicator, int keyval) {
  for (const auto& [predefined, value] : kPredefinedAttributes) {
    if (predefined != keyval) continue;
    return value ? std::optional<void*>(const_cast<int*>(&*value)) : std::nullopt;
  }
  return communicator.attributes.get(key_of(keyval));
}

}  // namespace

extern "C" int MPIR_Dup_fn(MPI_Comm /*oldcomm*/, int /*keyval*/, void* /*extra_state*/,
                           void* value_in, void* value_out, int* flag) {
  *static_cast<void**>(value_out) = value_in;
  *flag = 1;
  return MPI_SUCCESS;
}

MINIMPI_DEFINE(Comm_create_keyval)
(MPI_Comm_copy_attr_function* copy_fn, MPI_Comm_delete_attr_function* delete_fn, int* keyval,
 void* extra_state) {
  return Call("Comm_create_keyval"_name)([&] {
    required(keyval, "keyval") = World::get().keys.add({copy_fn, delete_fn, extra_state});
  });
}

MINIMPI_DEFINE(Comm_free_keyval)(int* keyval) {
  return Call("Comm_free_keyval"_name)([&] {
    World::get().keys.free(required(keyval, "keyval"));
    *keyval = MPI_KEYVAL_INVALID;
  });
}

MINIMPI_DEFINE(Comm_set_attr)(MPI_Comm comm, int keyval, void* attribute_val) {
  return Call("Comm_set_attr"_name, comm)(
      [&] { World::get().communicator(comm).attributes.set(comm, key_of(keyval), attribute_val); });
}

MINIMPI_DEFINE(Comm_get_attr)(MPI_Comm comm, int keyval, void* attribute_val, int* flag) {
  return Call("Comm_get_attr"_name, comm)([&] {
    void*& result = required(static_cast<void**>(attribute_val), "attribute_val");
    const std::optional<void*> value = attribute_of(World::get().communicator(comm), keyval);
    required(flag, "flag") = value.has_value();
    if (value) result = *value;
  });
}

MINIMPI_DEFINE(Comm_delete_attr)(MPI_Comm comm, int keyval) {
  return Call("Comm_delete_attr"_name, comm)(
      [&] { World::get().communicator(comm).attributes.erase(comm, key_of(keyval)); });
}
