// Keeps a snapshot up to date from what the agents say, and times how long each thing has been so.
// It does no I/O and reads no clock.
#pragma once

#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

class StateTracker {
 public:
  explicit StateTracker(Snapshot& snapshot) : snapshot_(snapshot) {}

  void add_ranks(const std::vector<int>& node_of_rank);

  // For a job whose ranks appear one by one. Each is unseen until it is found.
  void expect_ranks(int count);
  void on_rank_found(int rank, int node, int pid);
  void forget_rank(int rank);

  // True if it completes something that the next decision may be waiting for.
  bool on_message(int node, FromAgent& message);
  void on_start_up_progress() {
    if (!snapshot_.stopping) snapshot_.stalled_for = 0;
  }
  void on_stack_ordered(int rank);
  // Gives it an id.
  const Probe& on_probe_ordered(const Probe& probe);
  Probe* find_probe(int id);

  void advance_to(Seconds time);

  // Throws ProtocolError unless the rank is on that node.
  RankRecord& record_of(int node, int rank);

 private:
  void on_joined(int node);
  void note_launch_processes(NodeRecord& node, Found& found) const;
  void on_status(int node, Status& status);
  void on_profiles(int node, Profiles& profiles);
  // Null if a watcher has forgotten it since, or found it elsewhere.
  RankRecord* find_rank(int node, int rank);
  bool is_still_followed(int node, const RankState& state);
  void note_progress(RankRecord& record);
  void note_work(RankRecord& record, ProcessState& now);
  [[nodiscard]] bool has_ordered_stack(int node, int rank) const;
  void keep_stack(int node, const StackTaken& taken);
  void on_stack(int node, const StackTaken& taken);
  void advance_rank(RankRecord& rank, Seconds step);
  [[nodiscard]] bool attentive(int rank) const;
  void time_links(Seconds step);

  Snapshot& snapshot_;
  std::vector<Seconds> attended_at_;  // when each rank was last seen looking after its links
  std::vector<Seconds> stirred_at_;   // and last seen to work, or to want a processor
  int last_probe_id_ = 0;
};

}  // namespace minimpi
