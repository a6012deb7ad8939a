// Links and nodes that have gone quiet, where no probe has shown why.
#include "diagnosis/analysis/awaited_paths.hpp"
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/describe_probes.hpp"
#include "diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// What the ranks themselves know of an awaited path.
struct Stall {
  Seconds lasted = 0;  // with the ranks inside MPI, where they would notice its end
  bool given_up = false;
  std::vector<Seen> seen;
};

Stall stall_on(const Snapshot& job, const AwaitedPath& path) {
  Stall stall;
  for (const PendingLink& link : job.pending_links) {
    const RankRecord& lower = job.ranks[link.lower];
    const RankRecord& higher = job.ranks[link.higher];
    if (NodePair(std::minmax(lower.node, higher.node)) != path.pair() || lower.state.ended() ||
        higher.state.ended()) {
      continue;
    }
    stall.lasted = std::max({stall.lasted, link.attended_for, link.stalled_for});
    stall.given_up |= is_given_up(job, link);
    std::ranges::move(link_evidence(job, link), std::back_inserter(stall.seen));
  }
  for (const RankRecord& rank : job.ranks) {
    for (const StuckConnection& stuck : rank.state.descriptors.stuck) {
      if (rank.node != path.caller || stuck.address != path.address) continue;
      // The connection may be the program's own, which matters only if the rank is held.
      stall.lasted = std::max(stall.lasted, std::min(path.awaited_for, rank.state.held_for()));
      stall.seen.push_back({.text = describe_connection(stuck), .rank = rank.state.rank});
    }
  }
  return stall;
}

}  // namespace

void link_failed(Case& c) {
  if (c.has_cause() || c.analysis.probes_are_pending) return;
  const bool has_replayed = !c.job.trials.empty() && c.job.trials[0].replayed_bytes;
  for (const AwaitedPath& path : c.job.awaited_paths) {
    const auto probed = c.paths(path.rail).find(path.pair());
    const auto is_silent = [&](int node) {
      return c.job.nodes[node].silent_for >= kSuspectPipeAfter;
    };
    if (probed == c.paths(path.rail).end() || probed->second.failed() || is_silent(path.caller) ||
        is_silent(path.answerer)) {
      continue;
    }
    Stall stall = stall_on(c.job, path);
    if (!stall.given_up && c.job.starting_up()) continue;
    // By the library's own word. A socket that is seen from outside may be the program's.
    const bool never_came_up = path.address.empty() && !path.has_worked &&
                               c.job.is_early(c.job.elapsed - path.awaited_for);
    if (probed->second.health == Health::good) {
      stall.seen.push_back({"a new link between the same nodes works"});
    }
    c.claim({.summary = stall.given_up ? "a link between <hosts> failed; cause unknown"
                                       : "a link between <hosts> is not moving; cause unknown",
             .nodes = {path.caller, path.answerer},
             .seen = std::move(stall.seen),
             .fix = fmt::format("look for a filter that drops single connections, and for flapping "
                                "ports: minirun doctor -hosts {},{}",
                                c.name(path.caller), c.name(path.answerer)),
             .trials = has_replayed ? c.job.trials.data() : nullptr,
             .effect = stall.given_up  ? Effect::failure
                       : never_came_up ? Effect::stalled_start
                                       : Effect::silence,
             .grounds = stall.given_up ? Grounds::certain : Grounds::suspected,
             .lasted = stall.lasted - explained_by_outage(path)});
  }
}

void node_silent(Case& c) {
  const bool starting = c.job.ranks.empty() || c.job.starting_up();
  for (const int node : c.open_nodes()) {
    const NodeRecord& record = c.job.nodes[node];
    const Seconds silence = record.joined() ? control_stalled_for(record) : 0;
    if (silence < (starting ? 1.5 * kHeartbeat : kSuspectPipeAfter)) continue;

    bool given_up = false;
    std::vector<int> cut_off_from;
    for (const AwaitedPath& path : c.job.awaited_paths) {
      if (path.caller != node && path.answerer != node) continue;
      cut_off_from.push_back(path.caller + path.answerer - node);
      given_up |= path.given_up && silence >= kSuspectPipeAfter;
    }
    Claim claim{
        .summary = "<hosts> has stopped answering",
        .seen = {{fmt::format("for {:.0f} s its agent has {}", silence,
                              record.silent_for < kHeartbeat
                                  ? "sent heartbeats, but not received its orders"
                                  : "been silent")}},
        .fix = "check that it is up, on the network and not short of memory: ssh <host> uptime",
        .effect = given_up   ? Effect::failure
                  : starting ? Effect::slow_login
                             : Effect::silence,
        .grounds = given_up ? Grounds::certain : Grounds::suspected,
        .lasted = silence};
    if (!cut_off_from.empty()) {
      claim.summary = "<hosts> cannot be reached";
      claim.seen.push_back({"the job's own traffic does not get through between it and " +
                            name_nodes(c.job, cut_off_from)});
    }
    c.claim_node(node, claim);
  }
}

}  // namespace minimpi::rules
