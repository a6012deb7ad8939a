// Starting, ending, and asking where we are.
#include <sys/utsname.h>

#include "runtime/api/call.hpp"

using namespace minimpi;

MINIMPI_DEFINE(Init)(int* /*argc*/, char*** /*argv*/) {
  return Call({"Init"}, MPI_COMM_WORLD)(World::initialize);
}

MINIMPI_DEFINE(Init_thread)(int* /*argc*/, char*** /*argv*/, int wanted, int* provided) {
  return Call({"Init_thread"}, MPI_COMM_WORLD)([&] {
    if (wanted < MPI_THREAD_SINGLE || wanted > MPI_THREAD_MULTIPLE) {
      reject(MPI_ERR_ARG, "required is {}, which is not a thread level", wanted);
    }
    required(provided, "provided") = std::min(wanted, MPI_THREAD_SERIALIZED);
    World::initialize();
  });
}

MINIMPI_DEFINE(Initialized)(int* flag) {
  return Call({"Initialized"},
              MPI_COMM_WORLD)([&] { required(flag, "flag") = World::initialized(); });
}

MINIMPI_DEFINE(Finalize)() {
  Call call({"Finalize"}, MPI_COMM_WORLD);
  return call([&] {
    call.announce(World::get());
    World::finalize();
  });
}

MINIMPI_DEFINE(Finalized)(int* flag) {
  return Call({"Finalized"}, MPI_COMM_WORLD)([&] { required(flag, "flag") = World::finalized(); });
}

MINIMPI_DEFINE(Abort)(MPI_Comm /*comm*/, int errorcode) {
  // Only the low byte is an exit status, and a code such as 256 must not pass for success.
  const int status = errorcode != 0 && (errorcode & 0xff) == 0 ? 1 : errorcode & 0xff;
  abort_job(
      {AbortCause::requested, status, {"MPI_Abort", 0, fmt::format("error code {}", errorcode)}});
}

MINIMPI_DEFINE(Comm_rank)(MPI_Comm comm, int* rank) {
  return Call({"Comm_rank"},
              comm)([&] { required(rank, "rank") = World::get().communicator(comm).rank; });
}

MINIMPI_DEFINE(Comm_size)(MPI_Comm comm, int* size) {
  return Call({"Comm_size"},
              comm)([&] { required(size, "size") = World::get().communicator(comm).size; });
}

MINIMPI_DEFINE(Get_processor_name)(char* name, int* resultlen) {
  return Call({"Get_processor_name"}, MPI_COMM_WORLD)([&] {
    utsname system{};
    uname(&system);
    return_text(system.nodename, name, "name", MPI_MAX_PROCESSOR_NAME, resultlen);
  });
}

MINIMPI_DEFINE(Get_version)(int* version, int* subversion) {
  return Call({"Get_version"}, MPI_COMM_WORLD)([&] {
    required(version, "version") = MPI_VERSION;
    required(subversion, "subversion") = MPI_SUBVERSION;
  });
}

MINIMPI_DEFINE(Get_library_version)(char* version, int* resultlen) {
  return Call({"Get_library_version"}, MPI_COMM_WORLD)([&] {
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
