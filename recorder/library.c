// Finds the MPI that this process has loaded, and tells which of the three ABIs it has.
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/recorder.h"

struct library mpi;

static const struct abi kMpichAbi = {.handle_size = 4,
                                     .status_size = 20,
                                     .source_in_status = 8,
                                     .status_ignore = 1,
                                     .any_source = -2,
                                     .any_tag = -1,
                                     .lock_exclusive = 234,
                                     .world = 0x44000000,
                                     .self = 0x44000001,
                                     .null_communicator = 0x04000000,
                                     .null_request = 0x2c000000,
                                     .null_datatype = 0x0c000000};

static const struct abi kStandardAbi = {.handle_size = sizeof(word),
                                        .status_size = 32,
                                        .any_source = -1,
                                        .any_tag = -2,
                                        .lock_exclusive = 301,
                                        .world = 0x101,
                                        .self = 0x102,
                                        .null_communicator = 0x100,
                                        .null_request = 0x180,
                                        .null_datatype = 0x200};

// How MPI_Get_library_version begins, in libraries that have MPICH's ABI.
static const char* const kMpichFamily[] = {"MPICH Version", "MVAPICH", "Intel(R) MPI Library",
                                           "MPI VERSION    : CRAY MPICH"};

void* find_in(const char* path, const char* name) {
  void* object = path[0] != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (object == NULL) return NULL;
  void* found = look_up(object, name);
  dlclose(object);
  return found;
}

struct nth_file {
  int skip;
  struct dl_phdr_info* file;
};

static int take_nth(struct dl_phdr_info* file, size_t size, void* data) {
  (void)size;
  struct nth_file* wanted = data;
  *wanted->file = *file;
  return wanted->skip-- == 0;
}

bool nth_loaded_file(int index, struct dl_phdr_info* file) {
  return dl_iterate_phdr(take_nth, &(struct nth_file){index, file}) != 0;
}

// Python loads its MPI with RTLD_LOCAL, where RTLD_NEXT does not look. dlsym never finds our own
// definitions, since their version is hidden.
void* find_next(const char* name, const void* caller) {
  void* found = look_up(RTLD_NEXT, name);
  Dl_info object;
  if (found == NULL && dladdr(caller, &object)) found = find_in(object.dli_fname, name);
  // After a tail call, the caller is not the file that named the symbol.
  struct dl_phdr_info file;
  for (int index = 0; found == NULL && nth_loaded_file(index, &file); ++index) {
    found = find_in(file.dlpi_name, name);
  }
  dlerror();  // our failures are not the program's
  return found;
}

// The program may hold a copy of the object, and then that is the one that counts.
static word open_mpi_object(const char* path, const char* name) {
  void* found = look_up(RTLD_DEFAULT, name);
  return (word)(found != NULL ? found : find_in(path, name));
}

static struct abi open_mpi_abi(const char* path) {
  return (struct abi){.handle_size = sizeof(word),
                      .status_size = 24,
                      .any_source = -1,
                      .any_tag = -1,
                      .lock_exclusive = 1,
                      .world = open_mpi_object(path, "ompi_mpi_comm_world"),
                      .self = open_mpi_object(path, "ompi_mpi_comm_self"),
                      .null_communicator = open_mpi_object(path, "ompi_mpi_comm_null"),
                      .null_request = open_mpi_object(path, "ompi_request_null"),
                      .null_datatype = open_mpi_object(path, "ompi_mpi_datatype_null")};
}

static bool is_of_mpich_family(const char* path) {
  static char version[8192];  // MPI_MAX_LIBRARY_VERSION_STRING
  int (*get_version)(char*, int*) = find_in(path, "PMPI_Get_library_version");
  int length = 0;
  if (get_version == NULL || get_version(version, &length) != 0) return false;
  for (size_t i = 0; i < sizeof kMpichFamily / sizeof *kMpichFamily; ++i) {
    if (strncmp(version, kMpichFamily[i], strlen(kMpichFamily[i])) == 0) return true;
  }
  return false;
}

static bool choose_abi(const char* path) {
  // It writes a board of its own.
  if (strstr(path, "libminimpi.so") != NULL) return false;
  if (strstr(path, "libmpi_abi.so") != NULL) {
    mpi.abi = kStandardAbi;
  } else if (find_in(path, "ompi_mpi_comm_world") != NULL) {
    mpi.abi = open_mpi_abi(path);
  } else if (is_of_mpich_family(path)) {
    mpi.abi = kMpichAbi;
  }
  return mpi.abi.world != 0;
}

bool recognise_library(const void* caller) {
  Dl_info library;
  // A function that no profiler has cause to define.
  const void* inside = find_next("PMPI_Group_translate_ranks", caller);
  if (inside == NULL || !dladdr(inside, &library)) return false;
  const char* path = library.dli_fname;
  const bool usable = choose_abi(path) && (mpi.initialized = find_in(path, "PMPI_Initialized")) &&
                      (mpi.query_thread = find_in(path, "PMPI_Query_thread")) &&
                      (mpi.comm_rank = find_in(path, "PMPI_Comm_rank")) &&
                      (mpi.comm_size = find_in(path, "PMPI_Comm_size")) &&
                      (mpi.comm_group = find_in(path, "PMPI_Comm_group")) &&
                      (mpi.group_translate_ranks = find_in(path, "PMPI_Group_translate_ranks")) &&
                      (mpi.group_free = find_in(path, "PMPI_Group_free")) &&
                      (mpi.type_size = find_in(path, "PMPI_Type_size")) &&
                      (mpi.test_cancelled = find_in(path, "PMPI_Test_cancelled")) &&
                      (mpi.comm_create_keyval = find_in(path, "PMPI_Comm_create_keyval")) &&
                      (mpi.comm_set_attr = find_in(path, "PMPI_Comm_set_attr"));
  dlerror();
  return usable;
}
