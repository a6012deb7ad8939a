#include "launcher/compare/installation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "common/protocol.hpp"
#include "common/text.hpp"
#include "launcher/spawn/preload.hpp"
#include "launcher/spawn/process.hpp"
#include "launcher/spawn/tools.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> library_under(const fs::path& prefix,
                                      std::span<const std::string_view> sonames) {
  for (const char* directory : {"lib", "lib64", "lib/" MINIMPI_LIBRARY_ARCHITECTURE}) {
    for (const std::string_view soname : sonames) {
      if (const fs::path path = prefix / directory / soname; access(path.c_str(), R_OK) == 0) {
        return path;
      }
    }
  }
  return std::nullopt;
}

// Debian's plain mpiexec may be another MPI's, so the particular names come first.
std::string launcher_under(const fs::path& prefix) {
  for (const char* name : {"bin/mpiexec.hydra", "bin/mpiexec.mpich", "bin/mpiexec"}) {
    if (access((prefix / name).c_str(), X_OK) == 0) return prefix / name;
  }
  return {};
}

bool has_our_abi(const std::string& library) {
  return std::ranges::any_of(kMpichSonames,
                             [&](std::string_view soname) { return has_soname(library, soname); });
}

Installation installation_of(const fs::path& library) {
  const fs::path directory = fs::canonical(library.parent_path());
  fs::path prefix = directory.parent_path();
  if (prefix.filename() == "lib") prefix = prefix.parent_path();
  MpiLibrary identity = identify_mpi_library(directory / library.filename());
  return {identity, launcher_under(prefix)};
}

}  // namespace

Installation our_installation() {
  return {{library_directory() / kOurLibrary, fmt::format("minimpi {}", kVersion)}};
}

Installation installation_at(const std::string& place) {
  if (lower_case(place) == "minimpi") return our_installation();
  const fs::path path = fs::absolute(place);
  if (contains(path.native(), ":")) {
    throw UsageError("the loader cannot be given a path with a colon: " + printable(path.native()));
  }
  if (has_our_abi(path) && access(path.c_str(), R_OK) == 0) return installation_of(path);
  if (const auto library = library_under(path, kMpichSonames)) return installation_of(*library);
  if (library_under(path, {&kOpenMpiSoname, 1})) {
    throw UsageError(
        fmt::format("{} holds Open MPI, whose ABI is not MPICH's, so one binary cannot run on both",
                    printable(place)));
  }
  throw UsageError(
      fmt::format("there is no MPICH or MVAPICH in {}: it has no lib/libmpi.so.12, libmpich.so.12 "
                  "or libmpi.so.0",
                  printable(place)));
}

std::optional<Installation> installation_linked_to(const std::string& program) {
  for (const std::string& library : libraries_of(program)) {
    if (has_our_abi(library)) return installation_of(library);
  }
  return std::nullopt;
}

std::vector<Installation> installations_on_path() {
  std::vector<Installation> found;
  const std::string path = variable_or_empty("PATH");
  for (const std::string_view directory : split(path, ":")) {
    std::error_code missing;
    const fs::path prefix = fs::canonical(directory, missing).parent_path();
    const auto library = missing ? std::nullopt : library_under(prefix, kMpichSonames);
    if (library && !launcher_under(prefix).empty()) found.push_back(installation_of(*library));
  }
  return found;
}

}  // namespace minimpi
