// Fills a rank's record from its board, whichever library writes that. The program can scribble on
// a board, so nothing on it is trusted.
#pragma once

#include <bitset>
#include <memory>

#include "common/board_layout.h"
#include "common/fd.hpp"
#include "diagnosis/model/observations.hpp"
#include "launcher/agent/board_fields.hpp"

namespace minimpi {

// It keeps the board's pages, so that they outlive the process.
class BoardReader {
 public:
  // Nothing unless the file is sealed against shrinking, and has a board's size.
  static std::optional<BoardReader> of_file(const Fd& file);
  // Through /proc, which takes no ptrace and never waits for the process. Nothing if it has no
  // board of this version, or only its parent's. Of two, it is the recorder's.
  // `lock` shows the process that it is followed, for as long as the reader lasts.
  static std::optional<BoardReader> of_process(pid_t pid, bool lock = false);

  [[nodiscard]] Phase phase() const;
  // The process's rank and the job's size, once MPI_Init has returned.
  [[nodiscard]] std::optional<std::pair<int, int>> place() const;

  // Its count of calls, if it is inside one.
  [[nodiscard]] std::optional<uint64_t> waits_at() const;
  [[nodiscard]] bool has_crashed() const;

  // Those that may spin while they wait: any that is inside a call, and the library's own. With
  // minimpi's library there is none, since it sleeps.
  [[nodiscard]] std::vector<pid_t> threads_of_mpi() const;

  // The thread that its latest reading showed to be polling, if any.
  struct Poller {
    pid_t thread;
    bool is_in_poll;  // at this instant
  };
  [[nodiscard]] std::optional<Poller> poller() const;

  // The call that its main thread is inside at this instant, with the peer that it waits for if
  // that is known.
  [[nodiscard]] std::optional<board_call> present_call() const;
  // That thread has made some since this was last called.
  bool take_vain_polls();
  // All ranks, if it is not known.
  [[nodiscard]] std::vector<MemberRun> members_of(int64_t communicator) const;
  [[nodiscard]] Frame caller_of(const board_call& call) const;

  // Its position, call and progress, and what it waits for once it stands still. True if it has
  // lately polled in vain.
  bool read(RankState& rank, pid_t pid);
  // When it entered each phase, by the node's monotonic clock.
  [[nodiscard]] std::vector<PhaseEntry> timeline() const;
  // Its crash, or its exit from inside MPI. A crash that a handler was given counts only if the
  // process is `gone`.
  void read_ending(RankState& rank, bool gone) const;
  // Adds the nodes of the ranks from which it has had a message, or with which it has come through
  // a collective.
  void note_nodes_reached(RankState& rank, const std::vector<int>& node_of_rank);

 private:
  struct Unmap {
    size_t size;
    void operator()(const board* pages) const;
  };

  BoardReader(const board* pages, size_t size) : board_(pages, Unmap{size}) {}
  [[nodiscard]] const board_traffic& traffic() const;
  [[nodiscard]] const board_exact* exact() const;
  void read_wait(RankState& rank, pid_t pid, Seconds step);
  void read_standstill(RankState& rank, Seconds step);

  std::unique_ptr<const board, Unmap> board_;
  std::array<uint64_t, 2> call_seen_{};  // its thread, and that one's sequence
  Seconds call_unchanged_for_ = 0;
  std::optional<uint64_t> traffic_seen_;
  Seconds traffic_unchanged_for_ = 0;
  uint64_t progress_seen_ = 0;
  Seconds unmoved_for_ = 0;
  std::array<uint32_t, kBoardThreads> polls_seen_{};
  uint32_t polls_taken_ = 0;
  const board_thread* poller_ = nullptr;
  std::optional<PolledRequests> polled_;  // since `poller_` was first seen
  Seconds since_poll_ = 0;
  Seconds read_at_ = now();
  std::bitset<kBoardCommunicators> members_given_;
};

}  // namespace minimpi
