// Checks nodes and the paths between them, with no program, going on past whatever fails.
#pragma once

#include "launcher/head/visit.hpp"

namespace minimpi {

class Doctor {
 public:
  explicit Doctor(const JobSpec& spec);
  Snapshot run();

 private:
  enum class Pace { all_at_once, once_per_node, one_by_one };

  void try_paths();
  void probe_in_rounds(std::vector<NodePair> pairs, Pace pace, std::string_view doing,
                       const std::function<void(NodePair)>& start);
  void finish_probes(std::string_view doing);

  Visit visit_;
  Snapshot& snapshot_ = visit_.snapshot;
  Investigation& investigation_ = visit_.investigation;
};

}  // namespace minimpi
