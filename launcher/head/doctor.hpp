// Checks nodes and the paths between them, with no program, going on past whatever fails.
#pragma once

#include "launcher/head/investigation.hpp"

namespace minimpi {

class Doctor {
 public:
  Doctor(const std::vector<Host>& hosts, const Settings& settings);

  Snapshot run();

 private:
  enum class Pace { all_at_once, once_per_node, one_by_one };

  void survey_nodes();
  void try_paths();
  void probe_in_rounds(std::vector<NodePair> pairs, Pace pace, std::string_view doing,
                       const std::function<void(NodePair)>& start);
  void finish_probes(std::string_view doing);

  // Until `left`, which is shown on a terminal, is 0; or time is up.
  void run_while(std::string_view doing, const std::function<size_t()>& left);
  void turn();
  void on_message(int node, FromAgent& message);

  Snapshot snapshot_;
  EventLoop loop_;
  Cluster cluster_;
  Investigation investigation_;
  std::set<int> surveying_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
};

// All pairs up to 16 nodes. Beyond that, each node has four partners.
std::set<NodePair> pairs_to_check(const std::vector<int>& nodes);

}  // namespace minimpi
