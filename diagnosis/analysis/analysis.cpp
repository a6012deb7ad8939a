#include "diagnosis/analysis/analysis.hpp"

#include "diagnosis/analysis/awaited_paths.hpp"
#include "diagnosis/analysis/casualties.hpp"
#include "diagnosis/analysis/partial_agreement.hpp"
#include "diagnosis/analysis/path_history.hpp"
#include "diagnosis/analysis/progress.hpp"
#include "diagnosis/analysis/prover.hpp"

namespace minimpi {
namespace {

// All that is known of the job's choice is its device, so the failure of one GID or traffic class
// proves nothing.
bool device_may_work(const Path& path) {
  const auto own = std::ranges::find(path.probes, ProbePurpose::as_job, &Probe::purpose);
  return std::ranges::any_of(path.probes, [&](const Probe* probe) {
    const bool is_variant =
        probe->purpose == ProbePurpose::alternative || probe->purpose == ProbePurpose::marked;
    return is_variant && health_of(*probe) == Health::good &&
           probe->caller_route.port.device == (*own)->caller_route.port.device;
  });
}

std::vector<Fault> awaited_faults(const Snapshot& job, const Paths& paths, int rail) {
  std::set<NodePair> awaited;
  for (const AwaitedPath& path : job.awaited_paths) {
    const auto probed = paths.find(path.pair());
    if (path.rail != rail || probed == paths.end() || !probed->second.failed()) continue;
    if (path.inferred && device_may_work(probed->second)) return {};
    awaited.insert(path.pair());
  }
  std::vector<Fault> faults = faults_among(paths);
  std::erase_if(faults, [&](const Fault& fault) {
    return std::ranges::none_of(fault.pairs,
                                [&](const NodePair& pair) { return awaited.contains(pair); });
  });
  return faults;
}

bool is_first_and_unfinished(const Probe& probe) { return !probe.repeat && !probe.finished(); }

}  // namespace

Analysis::Analysis(const Snapshot& snapshot, Snapshot* tracked)
    : job(snapshot),
      still_for(job_still_for(job)),
      everyone_held_for(minimpi::everyone_held_for(job)),
      stalled_in_init_for(minimpi::stalled_in_init_for(job)),
      casualties(casualties_of(job)) {
  Prover prover(job);
  const std::set<NodePair> doubted = prover.doubted_paths();
  needs_inventories = hints_at_the_network(job, doubted);
  const bool is_doctor = job.mode == Mode::doctor;
  if (tracked != nullptr && !is_doctor) track_paths(*tracked, find_awaited_paths(job, doubted));

  paths = paths_by_rail(job);
  waits = prover.prove(paths[0]);
  holdups = find_holdups(job, prover.matching(), everyone_held_for);
  probes_are_pending =
      std::ranges::any_of(job.probes, is_first_and_unfinished) ||
      (needs_inventories && std::ranges::any_of(job.nodes, &NodeRecord::awaits_survey));
  for (int rail = 0; rail < job.rails() && (is_doctor || !probes_are_pending); ++rail) {
    std::ranges::move(
        is_doctor ? faults_among(paths[rail]) : awaited_faults(job, paths[rail], rail),
        std::back_inserter(faults));
  }

  const bool has_no_agreement = job.agreement
                                    ? job.agreement->obstacle != Obstacle::none
                                    : job.stopping && job.any_rank(&RankState::talks_to_agent);
  if (is_doctor || has_no_agreement) obstacles = agree_where_possible(job).obstacles;
}

}  // namespace minimpi
