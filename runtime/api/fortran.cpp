// minimpi has no Fortran bindings. A Fortran program brings those of the MPI that it was built
// with, which call our C functions, and also need these private ones of MPICH's or Intel MPI's.
#include "runtime/api/absent.hpp"
#include "runtime/api/call.hpp"

using namespace minimpi;

#pragma GCC visibility push(default)
extern "C" {

// Fortran's MPI_IN_PLACE and its like are variables in these common blocks, and are known by their
// addresses. The program and its bindings have the blocks too, and the loader picks one for all.
struct {
  MPI_Fint bottom;
  MPI_Fint in_place;
  MPI_Status status_ignore;
} mpipriv1_;
struct {
  MPI_Status statuses_ignore;
  MPI_Fint errcodes_ignore;
} mpipriv2_;

void* MPIR_F_MPI_BOTTOM = &mpipriv1_.bottom;
void* MPIR_F_MPI_IN_PLACE = &mpipriv1_.in_place;
void* MPI_F_STATUS_IGNORE = &mpipriv1_.status_ignore;
void* MPI_F_STATUSES_IGNORE = &mpipriv2_.statuses_ignore;
// Only functions outside the subset give these a meaning.
void* MPI_F_ARGVS_NULL = nullptr;
void* MPI_F_ERRCODES_IGNORE = nullptr;
void* MPIR_F_MPI_BUFFER_AUTOMATIC = &MPIR_F_MPI_BUFFER_AUTOMATIC;  // no buffer of the program's
void* MPIR_F_MPI_UNWEIGHTED = nullptr;
void* MPIR_F_MPI_WEIGHTS_EMPTY = nullptr;
void* MPI_F08_STATUS_IGNORE = nullptr;
void* MPI_F08_STATUSES_IGNORE = nullptr;

// It is there to fill in those addresses, and the loader has done that.
void mpirinitf_() {}

MPI_Fint MPIR_fortran_true = 1;
MPI_Fint MPIR_fortran_false = 0;
MPI_Fint MPII_F_TRUE = 1;
MPI_Fint MPII_F_FALSE = 0;

void* impi_malloc(size_t size) { return std::malloc(size); }
void* impi_realloc(void* memory, size_t size) { return std::realloc(memory, size); }
void impi_free(void* memory) { std::free(memory); }

// Fortran's attributes are integers. Its predefined keys are C's plus one, and give the value
// itself, where C's give a pointer to it.
int MPII_Comm_get_attr(MPI_Comm comm, int keyval, MPI_Aint* value, int* flag, int /*width*/) {
  const bool predefined = keyval > MPI_TAG_UB && keyval <= MPI_APPNUM + 1;
  const int result = PMPI_Comm_get_attr(comm, predefined ? keyval - 1 : keyval, value, flag);
  if (result == MPI_SUCCESS && predefined && *flag) *value = *reinterpret_cast<const int*>(*value);
  return result;
}

int MPII_Comm_get_attr_fort(MPI_Comm comm, int keyval, MPI_Aint* value, int* flag, int width) {
  return MPII_Comm_get_attr(comm, keyval, value, flag, width);
}

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void* value, int /*width*/) {
  return PMPI_Comm_set_attr(comm, keyval, value);
}

void MPII_Keyval_set_proxy(int keyval, CopyProxy* copy, DeleteProxy* erase) {
  Call("Comm_create_keyval"_name)([&] {
    const Key key = World::get().keys.at(keyval);
    key->copy_proxy = copy;
    key->delete_proxy = erase;
  });
}

// MPICH's bindings wrap the program's function in one of their own, which has some state.
int MPIX_Op_create_x(void (*function)(void*, void*, MPI_Count, MPI_Datatype, void*),
                     void (*destroy)(void*), int /*commute*/, void* state, MPI_Op* op) {
  return Call("Op_create"_name)([&] {
    World::get().operators.add(
        required(op, "op"),
        [function, owned = std::shared_ptr<void>(
                       state, destroy != nullptr ? destroy : [](void*) {})](
            void* in, void* inout, const int* length, const MPI_Datatype* type) {
          function(in, inout, *length, *type, owned.get());
        });
  });
}

// A handler is never freed, and so neither is its state.
int MPIX_Comm_create_errhandler_x(void (*function)(MPI_Comm, int, void*),
                                  void (* /*destroy*/)(void*), void* state,
                                  MPI_Errhandler* errhandler) {
  return Call("Comm_create_errhandler"_name)([&] {
    required(errhandler, "errhandler") =
        add_handler([=](const MPI_Comm* comm, const int* code) { function(*comm, *code, state); });
  });
}

#define PRIVATE(name)                           \
  int absent_##name() { return refuse(#name); } \
  MINIMPI_FOR_LOADER(absent_##name, name)

// clang-format off
PRIVATE(MPII_Grequest_set_lang_f77) PRIVATE(MPII_Op_set_f08) PRIVATE(MPII_Type_get_attr)
PRIVATE(MPII_Type_set_attr) PRIVATE(MPII_Win_get_attr) PRIVATE(MPII_Win_set_attr)
PRIVATE(MPIR_Err_create_code) PRIVATE(MPIR_Err_return_comm)
// clang-format on
#undef PRIVATE
}
#pragma GCC visibility pop
