#include "diagnosis/analysis/path_history.hpp"

#include <utility>

#include "diagnosis/analysis/paths.hpp"

namespace minimpi {
namespace {

// One end was too busy to take part, and so nothing was learnt.
bool was_never_run(const Probe& probe) {
  return !(probe.at_caller.tried && probe.at_answerer.tried) && !probe.at_caller.setup_failure &&
         !probe.at_answerer.setup_failure;
}

// Once all of a pair's repeats are in, those that ran take the place of the probes that they
// repeat.
void settle_probes(Snapshot& job) {
  std::set<NodePair> unsettled;
  for (const Probe& probe : job.probes) {
    if (probe.repeat && !probe.finished()) unsettled.insert(probe.pair());
  }
  std::map<std::string, int> newest;
  for (Probe& probe : job.probes) {
    if (!probe.repeat || unsettled.contains(probe.pair()) || was_never_run(probe)) continue;
    probe.repeat = false;
    newest[probe.key()] = probe.id;
  }
  if (newest.empty()) return;
  std::erase_if(job.probes, [&](const Probe& probe) {
    const auto found = newest.find(probe.key());
    return found != newest.end() && found->second != probe.id;
  });
}

}  // namespace

void track_paths(Snapshot& job, std::vector<AwaitedPath> awaited) {
  settle_probes(job);
  const std::vector<AwaitedPath> before = std::exchange(job.awaited_paths, std::move(awaited));
  std::set<NodePair> were_awaited;
  std::set<NodePair> are_awaited;
  for (const AwaitedPath& path : before) were_awaited.insert(path.pair());
  for (const AwaitedPath& path : job.awaited_paths) are_awaited.insert(path.pair());

  // A probe from before a delay began, or of one that has ended, says nothing about the next.
  std::erase_if(job.probes, [&](const Probe& probe) {
    return were_awaited.empty() != are_awaited.empty() ||
           were_awaited.contains(probe.pair()) != are_awaited.contains(probe.pair()) ||
           (job.is_followed() && !job.stopping && !job.settings.verbose &&
            probe.age > kProbeLifetime);
  });

  const std::vector<Paths> by_rail = paths_by_rail(job);
  for (AwaitedPath& path : job.awaited_paths) {
    const auto old =
        std::ranges::lower_bound(before, path.endpoints(), {}, &AwaitedPath::endpoints);
    if (old != before.end() && old->endpoints() == path.endpoints()) {
      path.awaited_for = old->awaited_for;
      path.seen_down_at = old->seen_down_at;
      path.has_worked |= old->has_worked;
    }
    const Paths& probed = by_rail.at(path.rail);
    const bool down = (probed.contains(path.pair()) && probed.at(path.pair()).failed()) ||
                      !job.nodes[path.caller].answering() || !job.nodes[path.answerer].answering();
    if (down) path.seen_down_at = path.awaited_for;
  }
}

}  // namespace minimpi
