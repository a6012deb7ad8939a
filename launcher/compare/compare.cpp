#include "launcher/compare/compare.hpp"

#include "common/text.hpp"
#include "launcher/compare/run.hpp"
#include "launcher/spawn/process.hpp"

namespace minimpi {
namespace {

constexpr Seconds kDefaultTimeForRun = 60;

bool same_file(const Installation& one, const Installation& other) {
  return std::filesystem::equivalent(one.library.path, other.library.path);
}

std::vector<Installation> contestants(const std::vector<std::string>& places,
                                      const std::optional<Installation>& linked) {
  std::vector<Installation> all{our_installation()};
  const auto add = [&](const Installation& mpi) {
    if (std::ranges::none_of(all,
                             [&](const Installation& known) { return same_file(known, mpi); })) {
      all.push_back(mpi);
    }
  };
  for (const std::string& place : places) add(installation_at(place));
  if (places.empty()) {
    if (linked) add(*linked);
    std::ranges::for_each(installations_on_path(), add);
  }
  if (all.size() == 1) {
    throw UsageError(
        "there is no other MPI to compare with; name an MPICH or MVAPICH: --with PREFIX");
  }
  return all;
}

}  // namespace

Snapshot compare(JobSpec job, const std::vector<std::string>& places,
                 const std::function<void(const Run&)>& on_run) {
  if (job.settings.timeout == 0) job.settings.timeout = kDefaultTimeForRun;
  const Program& program = job.programs[0];
  const auto linked = installation_linked_to(std::filesystem::path(program.directory) /
                                             locate_program(program.arguments[0]));

  std::vector<Run> runs;
  std::vector<Snapshot> snapshots;  // for each run, of that library's run under minirun
  std::optional<OutputLines> reference;
  const auto add = [&](RecordedRun& recorded, const Snapshot& snapshot) {
    if (recorded.run.passed()) {
      if (!reference) reference = recorded.output;
      recorded.run.output = difference(*reference, recorded.output);
    }
    on_run(runs.emplace_back(recorded.run));
    snapshots.push_back(snapshot);
  };

  for (const Installation& mpi : contestants(places, linked)) {
    const bool swap = !linked || !same_file(*linked, mpi);
    RecordedRun ours = run_under_minirun(job, mpi, swap);
    if (ours.snapshot.signal != 0) return std::move(ours.snapshot);
    add(ours, ours.snapshot);
    if (mpi.launcher.empty()) continue;
    RecordedRun theirs = run_under_own_launcher(job, mpi, swap, ours);
    if (theirs.snapshot.signal != 0) return std::move(theirs.snapshot);
    add(theirs, ours.snapshot);
  }
  if (needs_a_repeat(runs)) {
    RecordedRun again = run_under_minirun(job, our_installation(), true);
    if (again.snapshot.signal != 0) return std::move(again.snapshot);
    add(again, again.snapshot);
  }
  Comparison comparison = conclude(std::move(runs));
  Snapshot decisive = std::move(snapshots[comparison.decisive]);
  decisive.comparison = std::move(comparison);
  return decisive;
}

}  // namespace minimpi
