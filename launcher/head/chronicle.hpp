// Keeps a snapshot's ranks up to date, and times how long each thing has been so.
#pragma once

#include <set>

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

class Chronicle {
 public:
  Chronicle(Snapshot& snapshot, const std::vector<int>& node_of_rank);

  void on_status(int node, Status& status);
  void on_output(int node, const StreamData& output);
  void on_progress() {
 if (!frozen_ && !snapshot_.failed) snapshot_.stalled_for = 0;
 }
  void advance_to(Seconds time);

  // What happens to ranks from now on is minirun's doing, and no evidence of anything.
  void freeze() { frozen_ = true; }
  // Stays current after freeze().
  [[nodiscard]] bool none_running() const { return running_.empty(); }

 private:
  RankRecord& record_of(int node, int rank);
  [[nodiscard]] bool attentive(int rank) const;
  void time_links(Seconds step);

  Snapshot& snapshot_;
  bool frozen_ = false;
  std::set<int> running_;
  std::vector<Seconds> attended_at_;  // when each rank was last seen looking after its links
};

}  // namespace minimpi
