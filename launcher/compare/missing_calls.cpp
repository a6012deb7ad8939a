#include "launcher/compare/missing_calls.hpp"

#include <unistd.h>

#include <map>
#include <set>

#include "launcher/spawn/preload.hpp"
#include "launcher/spawn/process.hpp"
#include "launcher/spawn/tools.hpp"
#include "launcher/stacks/elf_file.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

// An MPI's language bindings import every call, whether or not the program makes it.
bool is_part_of_an_mpi(std::string_view path) {
  return is_mpi_library(path) ||
         std::ranges::any_of(
             split("libmpifort libmpichfort libmpicxx libmpichcxx libmpi_ilp64"),
             [&](std::string_view stem) { return has_soname(path, std::string(stem) + ".so"); });
}

// Behind a wrapper such as env or numactl, the program is a later word that is linked to an MPI.
std::vector<std::string> executables_of(const JobSpec& job) {
  std::vector<std::string> files;
  for (const Program& program : job.programs) {
    for (const std::string& word : program.arguments) {
      const std::string file = std::filesystem::path(program.directory) / locate_program(word);
      std::error_code absent;
      if (!std::filesystem::is_regular_file(file, absent) || access(file.c_str(), X_OK) != 0) {
        continue;
      }
      const std::vector<std::string> needed = ElfFile(file).needed_libraries();
      const bool is_first = &word == program.arguments.data();
      if (is_first ? !needed.empty() : std::ranges::any_of(needed, is_part_of_an_mpi)) {
        files.push_back(std::filesystem::path(file).lexically_normal());
      }
    }
  }
  return files;
}

std::vector<std::string> files_loaded_by(const JobSpec& job) {
  std::vector<std::string> files;
  const auto add = [&](const std::string& file) {
    if (std::ranges::count(files, file) == 0) files.push_back(file);
  };
  for (const std::string& executable : executables_of(job)) {
    add(executable);
    try {
      std::ranges::for_each(libraries_of(executable, job.variable("LD_LIBRARY_PATH")), add);
    } catch (const FailureError&) {
      // The job does not need ldd, and the program's own imports are still worth a note.
    }
  }
  return files;
}

// mpi_win_create_ and mpi_win_create_f08ts_ both give mpi_win_create.
std::string without_fortran_suffix(std::string name) {
  name.erase(std::min(name.find("_f08"), name.find_last_not_of('_') + 1));
  return name;
}

std::vector<MissingCalls> find_missing_calls(const JobSpec& job) {
  std::vector<std::string> files = files_loaded_by(job);
  // It has another ABI, and so more is wrong than a few calls.
  if (std::ranges::any_of(
          files, [](const std::string& file) { return has_soname(file, kOpenMpiSoname); })) {
    return {};
  }
  std::erase_if(files, is_part_of_an_mpi);

  // A library of the program's may bring a function of its own, as a profiler does.
  const ElfFile ours(library_directory() / kOurLibrary);
  std::set<std::string> present;
  for (std::string& name : ours.mpi_symbols(Linkage::exported)) present.insert(std::move(name));
  for (const std::string& file : files) {
    for (std::string& name : ElfFile(file).mpi_symbols(Linkage::exported)) {
      present.insert(std::move(name));
    }
  }
  std::map<std::string, std::string> stubs;  // by their names in Fortran
  for (const std::string& name : ours.mpi_symbols(Linkage::hidden_version)) {
    stubs[lower_case(name)] = name;
  }
  // Fortran's bindings do not go through C's functions for these.
  stubs.erase("mpi_attr_get");
  stubs.erase("mpi_attr_put");

  std::vector<MissingCalls> found;
  for (const std::string& file : files) {
    std::set<std::string> calls;
    for (const std::string& symbol : ElfFile(file).mpi_symbols(Linkage::required)) {
      if (present.contains(symbol)) continue;
      const std::string name = symbol.substr(symbol.find_first_of("Mm"));  // past PMPI's P
      if (name.starts_with("MPI")) {
        calls.insert(name);
      } else if (const auto stub = stubs.find(without_fortran_suffix(name)); stub != stubs.end()) {
        calls.insert(stub->second);
      }
    }
    if (!calls.empty()) found.push_back({file, {calls.begin(), calls.end()}});
  }
  return found;
}

}  // namespace

std::vector<MissingCalls> note_missing_calls(const JobSpec& job, bool is_compared) {
  if (!is_compared && !(job.swap_in && has_soname(job.swap_in->path, kOurLibrary))) return {};
  std::vector<MissingCalls> missing = find_missing_calls(job);
  if (!missing.empty()) print_finding(describe_missing_calls(missing));
  return missing;
}

}  // namespace minimpi
