#include "launcher/diagnosis/paths.hpp"

#include "launcher/diagnosis/outside.hpp"
#include "launcher/diagnosis/policy.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostForAllPairs = 16;
constexpr double kSlowFactor = 5;
// Below this, a difference may be only the scheduler's doing.
constexpr Seconds kSlowMargin = 0.005;

LinkState state_at(const Snapshot& snapshot, int rank, int peer) {
  const auto& links = snapshot.ranks[rank].state.links;
  const auto found = std::ranges::find(links, peer, &LinkReport::peer);
  return found == links.end() ? LinkState::up : found->state;
}

void keep_best(Seconds& best, Seconds time) {
  if (time > 0 && (best == 0 || time < best)) best = time;
}

}  // namespace

Health health_of(const Probe& probe) {
  const ProbeEnd& caller = probe.at_caller;
  const ProbeEnd& answerer = probe.at_answerer;
  if (caller.received >= kProbeSizes.back()) return Health::good;
  if (!probe.finished() || !caller.tried || !answerer.tried || caller.setup_failure ||
      answerer.setup_failure) {
    return Health::unknown;
  }
  return caller.received > 0 ? Health::small_only : Health::dead;
}

Paths paths_of(const Snapshot& snapshot) {
  // minimpi takes whichever address and direction works; another MPI has made its choice.
  const bool needs_every_way = snapshot.has_outsiders();
  Paths paths;
  for (const Probe& probe : snapshot.probes) {
    Path& path = paths[probe.pair()];
    path.probes.push_back(&probe);
    if (probe.purpose == ProbePurpose::as_job) {
      const auto [worse, better] = std::minmax({path.health, health_of(probe)});
      path.health = needs_every_way && worse != Health::unknown ? worse : better;
    }
    keep_best(path.small_round_trip, probe.at_caller.small_round_trip);
    keep_best(path.large_round_trip, probe.at_caller.large_round_trip);
  }
  return paths;
}

std::set<NodePair> pairs_to_check(const std::vector<int>& nodes) {
  const size_t count = nodes.size();
  std::vector<size_t> distances{1, count / 2 - 1};
  if (count <= kMostForAllPairs) {
    distances.clear();
    for (size_t distance = 1; distance < count; ++distance) distances.push_back(distance);
  }
  std::set<NodePair> pairs;
  for (size_t i = 0; i < count; ++i) {
    for (const size_t distance : distances) {
      pairs.insert(std::minmax(nodes[i], nodes[(i + distance) % count]));
    }
  }
  return pairs;
}

std::set<NodePair> pairs_to_check(const std::vector<Route>& routes) {
  std::vector<int> able;
  for (int node = 0; node < std::ssize(routes); ++node) {
    if (routes[node].network != NetworkKind::none) able.push_back(node);
  }
  return pairs_to_check(able);
}

bool has_failed(const Snapshot& snapshot, const PendingLink& link) {
  const LinkState lower = state_at(snapshot, link.lower, link.higher);
  const LinkState higher = state_at(snapshot, link.higher, link.lower);
  if (lower == LinkState::unreachable && higher == LinkState::unreachable) return true;
  // A peer's death also ends its links, and the news of that may be a moment behind.
  return std::max(lower, higher) >= LinkState::closed && link.failed_for > kNewsDelay;
}

std::set<NodePair> suspect_pairs(const Snapshot& snapshot) {
  std::set<NodePair> pairs;
  if (snapshot.finalized) return pairs;
  if (snapshot.has_outsiders()) {
    for (const AwaitedPath& path : awaited_paths(snapshot)) pairs.insert(path.pair());
    return pairs;
  }
  const auto suspect = [&](int rank, int peer) {
    const RankRecord& one = snapshot.ranks[rank];
    const RankRecord& other = snapshot.ranks[peer];
    if (one.node != other.node && !one.state.ended() && !other.state.ended()) {
      pairs.insert(std::minmax(one.node, other.node));
    }
  };
  for (const PendingLink& link : snapshot.pending_links) {
    if (has_failed(snapshot, link) || link.attended_for >= kSuspectLinkAfter) {
      suspect(link.lower, link.higher);
    }
  }
  if (snapshot.initialized || snapshot.stalled_for < kSuspectLinkAfter) return pairs;
  for (const RankRecord& rank : snapshot.ranks) {
    const RankState& state = rank.state;
    const int peer = state.call ? state.call->peer.value_or(-1) : -1;
    if (inside_init(state.phase) && peer >= 0 && peer < std::ssize(snapshot.ranks)) {
      suspect(state.rank, peer);
    }
  }
  return pairs;
}

std::vector<int> Fault::accused() const {
  if (culprit) return {*culprit};
  return {pairs.front().first, pairs.front().second};
}

std::vector<Fault> faults_among(const Paths& paths) {
  std::map<int, std::vector<int>> failed_partners;
  std::set<int> works;
  for (const auto& [pair, path] : paths) {
    if (path.health == Health::good) works.insert({pair.first, pair.second});
    if (path.health != Health::dead && path.health != Health::small_only) continue;
    failed_partners[pair.first].push_back(pair.second);
    failed_partners[pair.second].push_back(pair.first);
  }
  const auto to_blame = [&](int node) {
    const std::vector<int>& partners = failed_partners[node];
    return !works.contains(node) && partners.size() >= 2 &&
           std::ranges::any_of(partners, [&](int partner) { return works.contains(partner); });
  };

  std::vector<Fault> faults;
  std::map<std::pair<int, Health>, size_t> fault_of_culprit;
  for (const auto& [pair, path] : paths) {
    if (path.health != Health::dead && path.health != Health::small_only) continue;
    const bool first = to_blame(pair.first);
    const bool second = to_blame(pair.second);
    // Between two culprits, a failure shows nothing new.
    if (first && second) continue;
    size_t index = faults.size();
    std::optional<int> culprit;
    if (first || second) {
      culprit = first ? pair.first : pair.second;
      index = fault_of_culprit.try_emplace({*culprit, path.health}, index).first->second;
    }
    if (index == faults.size()) faults.push_back({path.health, culprit});
    faults[index].pairs.push_back(pair);
    faults[index].probes.insert(faults[index].probes.end(), path.probes.begin(), path.probes.end());
  }
  return faults;
}

std::vector<NodePair> slow_pairs(const Paths& paths) {
  std::set<NodePair> slow;
  for (const auto round_trip : {&Path::small_round_trip, &Path::large_round_trip}) {
    std::vector<Seconds> times;
    for (const auto& [pair, path] : paths) {
      if (path.*round_trip > 0) times.push_back(path.*round_trip);
    }
    if (times.empty()) continue;
    // Not the median: one slow node of three spoils two paths of three.
    std::ranges::sort(times);
    const Seconds usual = times[times.size() / 4];
    for (const auto& [pair, path] : paths) {
      if (path.*round_trip > std::max(usual * kSlowFactor, usual + kSlowMargin)) slow.insert(pair);
    }
  }
  return {slow.begin(), slow.end()};
}

Seconds control_stalled_for(const NodeRecord& node) {
  return node.joined() ? std::max(node.unacknowledged_for, node.silent_for) : node.login.seconds;
}

}  // namespace minimpi
