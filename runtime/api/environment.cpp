// Starting, ending, and asking where we are.
#include <sys/utsname.h>

#include "common/finding.hpp"
#include "common/wording.hpp"
#include "runtime/api/call.hpp"
#include "runtime/info.hpp"

using namespace minimpi;

namespace {

// Many programs never look at the level that they are given.
void note_fewer_threads() {
  if (std::getenv(kAgentVariable) != nullptr) {
    bootstrap().send(Fallback{{kThreadLevelOperation, 0, "gave MPI_THREAD_SERIALIZED"}});
  } else if (World::get().rank() == 0) {
    print_finding({.code = kFewerThreads.code,
                   .severity = Severity::note,
                   .summary = kFewerThreads.summary,
                   .fix = kFewerThreads.fix});
  }
}

}  // namespace

MINIMPI_DEFINE(Init)(int* /*argc*/, char*** /*argv*/) {
  return Call("Init"_name)([] { World::initialize(MPI_THREAD_SINGLE); });
}

MINIMPI_DEFINE(Init_thread)(int* /*argc*/, char*** /*argv*/, int wanted, int* provided) {
  return Call("Init_thread"_name)([&] {
    if (wanted < MPI_THREAD_SINGLE || wanted > MPI_THREAD_MULTIPLE) {
      reject(MPI_ERR_ARG, "required is {}, which is not a thread level", wanted);
    }
    required(provided, "provided") = std::min(wanted, MPI_THREAD_SERIALIZED);
    World::initialize(*provided);
    if (*provided < wanted) note_fewer_threads();
  });
}

MINIMPI_DEFINE(Initialized)(int* flag) {
  return Call("Initialized"_name)([&] { required(flag, "flag") = World::initialized(); });
}

MINIMPI_DEFINE(Finalize)() {
  Call call("Finalize"_name);
  return call([&] {
    World& world = World::get();
    // Libraries hang their clean-up on these, and it may still use all of MPI.
    for (const MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
      world.communicator(comm).attributes.clear(comm);
    }
    world.board.announce(call.record(world.communicator(MPI_COMM_WORLD)));
    World::finalize();
  });
}

MINIMPI_DEFINE(Finalized)(int* flag) {
  return Call("Finalized"_name)([&] { required(flag, "flag") = World::finalized(); });
}

MINIMPI_DEFINE(Abort)(MPI_Comm /*comm*/, int errorcode) {
  // Only the low byte is an exit status, and a code such as 256 must not pass for success.
  const int status = errorcode != 0 && (errorcode & 0xff) == 0 ? 1 : errorcode & 0xff;
  abort_job(
      {AbortCause::requested, status, {"MPI_Abort", 0, fmt::format("error code {}", errorcode)}});
}

MINIMPI_DEFINE(Query_thread)(int* provided) {
  return Call("Query_thread"_name)(
      [&] { required(provided, "provided") = World::get().thread_level; });
}

MINIMPI_DEFINE(Alloc_mem)(MPI_Aint size, MPI_Info info, void* baseptr) {
  return Call("Alloc_mem"_name)([&] {
    void*& base = required(static_cast<void**>(baseptr), "baseptr");
    if (size < 0) reject(MPI_ERR_ARG, "size is {}, which is negative", size);
    check_hints(info);
    constexpr size_t kCacheLine = 64;
    if (posix_memalign(&base, kCacheLine, size) != 0) {
      reject(MPI_ERR_NO_MEM, "there is no memory for {} bytes", size);
    }
  });
}

MINIMPI_DEFINE(Free_mem)(void* base) {
  std::free(base);
  return MPI_SUCCESS;
}

MINIMPI_DEFINE(Get_processor_name)(char* name, int* resultlen) {
  return Call("Get_processor_name"_name)([&] {
    utsname system{};
    uname(&system);
    return_text(system.nodename, name, "name", MPI_MAX_PROCESSOR_NAME, resultlen);
  });
}

MINIMPI_DEFINE(Get_version)(int* version, int* subversion) {
  return Call("Get_version"_name)([&] {
    required(version, "version") = MPI_VERSION;
    required(subversion, "subversion") = MPI_SUBVERSION;
  });
}

MINIMPI_DEFINE(Get_library_version)(char* version, int* resultlen) {
  return Call("Get_library_version"_name)([&] {
    return_text(fmt::format("minimpi {}", kVersion), version, "version",
                MPI_MAX_LIBRARY_VERSION_STRING, resultlen);
  });
}

extern "C" [[gnu::weak, gnu::alias("PMPI_Wtime")]] double MPI_Wtime();
extern "C" double PMPI_Wtime() { return now(); }

extern "C" [[gnu::weak, gnu::alias("PMPI_Wtick")]] double MPI_Wtick();
extern "C" double PMPI_Wtick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return static_cast<double>(resolution.tv_nsec) * 1e-9;
}
