// Takes the stacks of this node's ranks.
#pragma once

#include <deque>
#include <map>

#include "launcher/control/messages.hpp"
#include "launcher/spawn/errand.hpp"
#include "launcher/stacks/symbols.hpp"

namespace minimpi {

class RankStacks {
 public:
  using OnStack = std::function<void(const Stack&)>;

  RankStacks(Channel& head, Errands& errands) : head_(head), errands_(errands) {}

  // For --trace. Writes a byte to `gate` when the rank may go on to exec.
  void trace(int rank, pid_t pid, Fd gate);
  // Gives a stack, or the reason that there is none.
  void take(const RankState& rank, Detail detail, OnStack on_stack);
  void send_to_head(const RankState& rank);

 private:
  struct Tracing {
    Channel* channel;
    std::deque<OnStack> awaiting;
  };

  Channel& head_;
  Errands& errands_;
  std::map<int, Tracing> tracers_;  // by rank
};

}  // namespace minimpi
