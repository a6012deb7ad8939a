// Which paths between nodes a job is waiting for. A library that reports its links says so itself.
// For any other it is read from the ranks' sockets, their complaints and their open devices.
#pragma once

#include <set>

#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

// In the order of their endpoints, and with no times. `doubted` is the Prover's.
std::vector<AwaitedPath> find_awaited_paths(const Snapshot& job, const std::set<NodePair>& doubted);
// Short of a library's own word.
bool hints_at_the_network(const Snapshot& job, const std::set<NodePair>& doubted);

// An end has closed or lost the link for good, and not because the other rank has died.
bool is_given_up(const Snapshot& job, const PendingLink& link);
// How far into the wait for a path an outage explains it, or 0 if there was none.
Seconds explained_by_outage(const AwaitedPath& path);

// Whether ranks of two nodes have exchanged data.
class Exchanges {
 public:
  explicit Exchanges(const Snapshot& job) : job_(job) {}
  bool between(NodePair pair);

 private:
  const Snapshot& job_;
  std::vector<std::vector<const RankState*>> ranks_by_node_;  // made when it is first needed
};

}  // namespace minimpi
