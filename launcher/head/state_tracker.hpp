// Keeps a snapshot's ranks up to date, and times how long each thing has been so.
#pragma once

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

class StateTracker {
 public:
  StateTracker(Snapshot& snapshot, const std::vector<int>& node_of_rank);

  void on_status(int node, Status& status);
  // Takes libibverbs's warnings out of `output`: every rank repeats them, and they go in one
  // finding.
  void on_output(int node, StreamData& output, const Secret& secret);
  void on_stack(int node, const StackTaken& taken) {
    record_of(node, taken.rank).stack = taken.stack;
  }
  void on_progress() {
    if (!snapshot_.failed) snapshot_.stalled_for = 0;
  }
  void advance_to(Seconds time);

 private:
  RankRecord& record_of(int node, int rank);
  void note_work(RankRecord& record, ProcessState& now);
  [[nodiscard]] bool attentive(int rank) const;
  void time_links(Seconds step);

  Snapshot& snapshot_;
  std::vector<Seconds> attended_at_;  // when each rank was last seen looking after its links
  std::vector<Seconds> stirred_at_;   // and last seen to work, or to want a processor
};

}  // namespace minimpi
