#include "diagnosis/analysis/analysis.hpp"

#include "diagnosis/analysis/awaited_paths.hpp"
#include "diagnosis/analysis/casualties.hpp"
#include "diagnosis/analysis/partial_agreement.hpp"
#include "diagnosis/analysis/path_history.hpp"
#include "diagnosis/analysis/progress.hpp"
#include "diagnosis/analysis/prover.hpp"

namespace minimpi {
namespace {

// The best that another GID or traffic class of the same device has done.
Health health_of_variants(const Path& path) {
  const auto own = std::ranges::find(path.probes, ProbePurpose::as_job, &Probe::purpose);
  Health best = Health::unknown;
  for (const Probe* probe : path.probes) {
    const bool is_variant =
        probe->purpose == ProbePurpose::alternative || probe->purpose == ProbePurpose::marked;
    if (is_variant && probe->caller_route.port.device == (*own)->caller_route.port.device) {
      best = std::max(best, health_of(*probe));
    }
  }
  return best;
}

std::vector<Fault> awaited_faults(const Snapshot& job, Paths paths, int rail) {
  std::set<NodePair> awaited;
  bool a_variant_works = false;
  for (const AwaitedPath& path : job.awaited_paths) {
    const auto probed = paths.find(path.pair());
    if (path.rail != rail || probed == paths.end() || !probed->second.failed()) continue;
    // All that is known of the job's choice is its device, so it may be using that variant.
    if (path.inferred && health_of_variants(probed->second) == Health::good) {
      probed->second.health = Health::good;
      a_variant_works = true;
    } else {
      awaited.insert(path.pair());
    }
  }
  // Variants are not tried between every pair, and may work between the others too.
  std::erase_if(awaited, [&](const NodePair& pair) {
    return a_variant_works && health_of_variants(paths.at(pair)) == Health::unknown;
  });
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
