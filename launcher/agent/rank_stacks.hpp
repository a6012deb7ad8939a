// Gets the stacks of this node's ranks to the head.
#pragma once

#include "launcher/control/messages.hpp"
#include "launcher/spawn/errand.hpp"

namespace minimpi {

class RankStacks {
 public:
  RankStacks(Channel& head, Errands& errands) : head_(head), errands_(errands) {}

  // For --trace. Writes a byte to `gate` when the rank may go on to exec.
  void trace(int rank, pid_t pid, Fd gate);
  // Always answers, with a stack or the reason that there is none.
  void take(const RankState& rank);

 private:
  Channel& head_;
  Errands& errands_;
  std::map<int, Channel*> tracers_;  // by rank
};

}  // namespace minimpi
