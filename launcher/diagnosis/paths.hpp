// What probes say about each pair of nodes, and whom that lets us blame.
#pragma once

#include <map>
#include <set>

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

// From worst to best.
enum class Health { unknown, dead, small_only, good };

Health health_of(const Probe& probe);

struct Path {
  Health health = Health::unknown;  // the best that the job's own way achieved
  std::vector<const Probe*> probes;
  Seconds small_round_trip = 0;  // 0 if it was not timed
  Seconds large_round_trip = 0;
};
using Paths = std::map<NodePair, Path>;

Paths paths_of(const Snapshot& snapshot);

// All pairs up to 16 nodes. Beyond that, each node has four partners.
std::set<NodePair> pairs_to_check(const std::vector<int>& nodes);
// Among the nodes that have a route.
std::set<NodePair> pairs_to_check(const std::vector<Route>& routes);

// The pairs between which a running job is held up, or has lost a link.
std::set<NodePair> suspect_pairs(const Snapshot& snapshot);
// One end has given up on the link for good.
bool has_failed(const Snapshot& snapshot, const PendingLink& link);

// Paths that fail alike, with the same culprit. A node is blamed only if it fails with two partners
// and works with none, while one of those works with another; otherwise both ends are.
struct Fault {
  Health health;
  std::optional<int> culprit;
  std::vector<NodePair> pairs;
  std::vector<const Probe*> probes;

  [[nodiscard]] std::vector<int> accused() const;
};
std::vector<Fault> faults_among(const Paths& paths);

// Those that take several times as long as the better paths do.
std::vector<NodePair> slow_pairs(const Paths& paths);

// How long the head has been waiting for a login, or for any sign that the agent got its orders.
Seconds control_stalled_for(const NodeRecord& node);

}  // namespace minimpi
