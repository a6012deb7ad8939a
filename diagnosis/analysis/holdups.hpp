// Where the waits lead when nothing is proved: to a rank that waits for nobody, to a lock, or to a
// message that does not arrive.
#pragma once

#include "diagnosis/analysis/matching.hpp"

namespace minimpi {

struct Holdups {
  // Ranks that wait for the same ones.
  struct Wait {
    std::vector<int> waiters;
    std::vector<int> awaited;
    // Otherwise it may be for only some of those or, if there are none, for anybody.
    bool needs_each = false;
    Seconds longest = 0;
  };
  // A rank that waits in no MPI call, and does not get on.
  struct Holder {
    int rank = 0;
    Seconds awaited_for = 0;  // 0 if it is only the job that waits for it
    Seconds still_for = 0;    // while it was awaited
  };
  struct AwaitedLock {
    int holder = 0;
    const WindowLock* lock = nullptr;
  };
  // It was sent, its receive is posted, and both ends are inside MPI.
  struct Message {
    int sender = 0;
    int receiver = 0;
    PendingOperation operation;
  };

  std::vector<Wait> waits;
  std::vector<Holder> holders;
  std::vector<AwaitedLock> locks;
  std::optional<Message> undelivered;
};

Holdups find_holdups(const Snapshot& job, Matching& matching, Seconds everyone_held_for);

}  // namespace minimpi
