// Finds out where ranks that write no board are, by looking at their stacks and sockets.
//
// A look pauses its rank, and in a tightly coupled job everyone waits for that one. So looks are
// rare, end a few minutes into the job, and stop at the node's first rank that is getting on.
#pragma once

#include <map>

#include "launcher/agent/descriptors.hpp"
#include "launcher/agent/rank_stacks.hpp"

namespace minimpi {

class StackSampler {
 public:
  // For attach: look at every rank, starting at once.
  enum class Manner { sparing, thorough };

  StackSampler(EventLoop& loop, RankStacks& stacks, Manner manner)
      : loop_(loop), stacks_(stacks), manner_(manner) {}

  // The state must outlive us.
  void add(RankState& rank) { subjects_.push_back({&rank}); }
  // Call before each turn. Returns how soon it is wanted again.
  Seconds watch();

 private:
  struct Subject {
    RankState* rank;
    bool had_begun = false;
    uint64_t fingerprint = 0;
    Seconds since = 0;
  };

  void look_from(size_t index);
  // False if the rank is getting on with its work.
  bool note(Subject& subject, const Stack& stack);
  void end_round(size_t looked_at);

  EventLoop& loop_;
  RankStacks& stacks_;
  Manner manner_;
  std::vector<Subject> subjects_;
  std::optional<SocketTable> sockets_;  // during a round
  Seconds began_at_ = loop_.time();     // when a rank was last known to be starting
  Seconds next_round_ = began_at_ + (manner_ == Manner::sparing ? kFirstLook : 0);
};

}  // namespace minimpi
