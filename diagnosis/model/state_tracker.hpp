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
  // Merges the records of its ranks that are alike.
  void fold(int node);
  void forget_rank(int rank) { forget(snapshot_.ranks.single_out(rank)); }
  // Those that have ended, or left MPI for good.
  void forget_leavers();
  [[nodiscard]] bool has_found_all() const { return unseen_ == 0 && !snapshot_.ranks.empty(); }
  // For the order to follow the ranks that have been found so far.
  [[nodiscard]] uint32_t serial() const { return serial_; }

  // True if it completes something that the next decision may be waiting for.
  bool on_message(int node, FromAgent& message);
  void on_start_up_progress() {
    if (!snapshot_.stopping) snapshot_.stalled_for = 0;
  }
  void on_stack_ordered(int rank);
  void on_wanted_in_full(int rank) { snapshot_.ranks.single_out(rank).is_wanted_in_full = true; }
  // Of a rank that the head has started.
  void open_streams(int count);
  void on_stream_closed(int rank);
  // Gives it an id.
  const Probe& on_probe_ordered(const Probe& probe);
  Probe* find_probe(int id);

  void advance_to(Seconds time);
  // Since this was last called, some rank's state has changed in more than its counters.
  bool take_change() { return std::exchange(has_changed_, false); }

  // Throws ProtocolError unless the rank is on that node.
  void check_owner(int node, int rank) const;

 private:
  // What the tracker has to remember of a rank, and no report needs.
  struct Memory {
    Seconds attended_at = -kForever;  // when it was last seen looking after its links
    Seconds stirred_at = 0;           // and last seen to work, or to want a processor
    uint32_t found_as = 0;            // the serial
    int open_streams = 0;
  };

  void add_fold(RankRecord record, std::span<const int> ranks);
  void forget(RankRecord& record);
  [[nodiscard]] std::vector<int> ranks_on(int node) const;
  void on_joined(int node);
  bool note_answer(int node, OrderState NodeRecord::*order);
  void note_launch_processes(NodeRecord& node, Found& found) const;
  void on_status(int node, Status& status);
  void on_news(int node, uint32_t serial, RankNews& news);
  void hear(RankRecord& record, const RankNews& news);
  void take_state(RankRecord& record, const RankState& state);
  void merge_alike(std::vector<RankRecord*> records);
  void on_profiles(int node, Profiles& profiles);
  // False if a watcher has forgotten it since, or found it elsewhere.
  [[nodiscard]] bool is_on(int node, int rank) const;
  void note_progress(RankRecord& record);
  [[nodiscard]] bool has_ordered_stack(int node, int rank) const;
  void keep_stack(int node, const StackTaken& taken);
  void on_stack(int node, const StackTaken& taken);
  void advance_rank(RankRecord& rank, Seconds step);
  void count_open_streams(RankRecord& record);
  [[nodiscard]] bool attentive(int rank) const;
  void time_links(Seconds step);

  Snapshot& snapshot_;
  std::vector<Memory> memory_;               // by rank
  std::map<int, std::vector<int>> ever_on_;  // by node: ranks that are there, or have been
  // So that no message costs a walk over all ranks.
  int unseen_ = 0;
  int exited_ = 0;
  bool has_leavers_ = false;
  bool has_changed_ = false;
  uint32_t serial_ = 0;
  int last_probe_id_ = 0;
};

}  // namespace minimpi
