// Seeded MPI programs. Every rank goes through the same patterns in the same order, and each
// pattern can finish by itself, so a program is correct unless a bug is planted in it.
#pragma once

#include "tests/simulation/cluster.hpp"

namespace minimpi::simulation {

inline constexpr int kAny = -1;

// The world, a copy of it, and all its ranks but the last.
enum CommunicatorIndex { kWorld, kCopy, kAllButLast, kCommunicators };
inline int size_of(int communicator, int ranks) { return ranks - (communicator == kAllButLast); }

struct Transfer {
  bool sends = false;
  int peer = 0;
  int tag = 0;
  int64_t bytes = 0;
  int communicator = kWorld;
  bool synchronous = false;
  bool of_collective = false;
};

// start: nonblocking. transfer: blocking, all at once. collective: its transfers, one by one.
// lose_track: something that leaves a gap in the recorder's record. read: input that trickles in.
// write: to a slow disk. run_child: that computes. block: for ever.
MINIMPI_ENUM(Action, compute, sleep, read, write, run_child, block, spawn, join, lose_track,
             test_all, start, transfer, wait_all, wait_any, collective, finalize)

struct Step {
  Action action = Action::compute;
  std::string_view name;
  std::vector<Transfer> transfers;
  Ticks ticks = 0;
  std::optional<int> root;
  bool is_bug = false;
};

struct RankProgram {
  std::vector<Step> main;
  std::vector<std::vector<Step>> helpers;  // one for each spawn
};

MINIMPI_ENUM(Bug, none, receives_first, sends_first, missing_send, wrong_tag, unmatched_in_waitall,
             skipped_collective, other_collective, blocked_rank, vain_poll)

// Nothing can be proved of these, so they get a warning.
inline bool is_stall(Bug bug) { return bug >= Bug::blocked_rank; }

// With `waits_long`, ranks wait minutes for one that has good reason.
std::vector<RankProgram> draw_program(Random& random, const Cluster& cluster, Bug bug,
                                      bool waits_long);
std::string describe(const std::vector<RankProgram>& program);

}  // namespace minimpi::simulation
