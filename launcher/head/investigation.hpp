// The head's side of experiments: which to run, and getting their results into the snapshot.
#pragma once

#include <set>

#include "launcher/diagnosis/outside.hpp"
#include "launcher/diagnosis/paths.hpp"
#include "launcher/head/cluster.hpp"
#include "launcher/spawn/worker.hpp"

namespace minimpi {

class Investigation {
 public:
  Investigation(Cluster& cluster, Snapshot& snapshot, EventLoop& loop)
      : cluster_(cluster), snapshot_(snapshot), loop_(loop), workers_(loop) {}

  // Call before each turn. Tests the path to any node whose control pipe seems stuck.
  void watch();
  void on_message(int node, const FromAgent& message);

  // Has the node take its inventory, unless it has been asked to already.
  void survey(int node);

  // `routes` is by node. Each of these starts its probes all at once.
  void try_path(const std::vector<Route>& routes, NodePair pair);
  void time_path(NodePair pair);
  // Tries the variations that tell causes apart, and each end against other nodes.
  void examine(const std::vector<Route>& routes, const std::set<NodePair>& suspects);
  // For a running job: examines whatever it is newly held up by.
  void follow_suspicions();

  void look_up_names();
  // For --verbose: what a healthy job may have gone round without noticing.
  void look_for_fallbacks();
  [[nodiscard]] size_t unfinished() const;

 private:
  void follow_outsiders();
  void examine_call(const AwaitedPath& path);
  void try_paths(const std::vector<Route>& routes);
  void forget_probes();
  [[nodiscard]] size_t unfinished_surveys() const;
  void vary(const std::vector<Route>& routes, NodePair pair);
  void try_tcp(int caller, int answerer, const std::string& address, ProbePurpose purpose);
  void start(Probe probe);
  [[nodiscard]] bool pipe_seems_stuck(int node) const;

  Cluster& cluster_;
  Snapshot& snapshot_;
  EventLoop& loop_;
  Workers workers_;
  Secret secret_ = make_secret();
  int first_id_ = 0;  // of snapshot_.probes
  std::set<NodePair> examined_;
  std::set<AwaitedPath> followed_;
  std::set<int> surveys_ordered_;
  std::set<int> knocked_;
  std::set<int> looking_up_;
};

}  // namespace minimpi
