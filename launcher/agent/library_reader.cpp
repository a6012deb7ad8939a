#include "launcher/agent/library_reader.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <filesystem>

#include "launcher/agent/procfs.hpp"
#include "launcher/stacks/elf_file.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

constexpr Seconds kTimeToRead = 4;

}  // namespace

void LibraryReader::identify(RankState& rank, pid_t pid) {
  std::error_code unknown;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), unknown);
  rank.software.program = program;
  rlimit memlock{RLIM_INFINITY, RLIM_INFINITY};
  prlimit(pid, RLIMIT_MEMLOCK, nullptr, &memlock);
  rank.software.memlock = {memlock.rlim_cur, memlock.rlim_max};

  const std::vector<std::string> files = mapped_code(pid);
  const auto found = std::ranges::find_if(files, is_mpi_library);
  // With no library, MPI is linked into the program, if it is anywhere.
  const std::string library = found != files.end() ? *found : program;
  rank.outside->library.path = library;
  rank.outside->identified = false;

  std::vector<std::string> key = files;
  std::ranges::sort(key);
  key.push_back(library);
  const auto [place, is_new] = readings_.try_emplace(std::move(key));
  Reading& reading = place->second;
  reading.ranks.push_back(&rank);
  if (reading.result) share(reading);
  if (!is_new) return;
  workers_.compute(
      kTimeToRead,
      [=] {
        return Identity{identify_mpi_library(library), ElfFile(program).build_id(),
                        interposers_among(files)};
      },
      [this, &reading, library](const std::optional<Identity>& identity) {
        reading.result = identity.value_or(Identity{{library}});
        share(reading);
        on_news_();
      });
}

void LibraryReader::share(const Reading& reading) {
  for (RankState* rank : reading.ranks) {
    if (!rank->outside || rank->outside->library.path != reading.result->library.path) continue;
    rank->outside->library = reading.result->library;
    rank->outside->identified = true;
    rank->software.program_build = reading.result->program_build;
    rank->software.interposers = reading.result->interposers;
  }
}

}  // namespace minimpi
