// For attach and miniwatch: ranks that some other launcher has started on this node. They are only
// ever read.
#pragma once

#include <deque>

#include "launcher/agent/board_reader.hpp"
#include "launcher/agent/library_reader.hpp"
#include "launcher/agent/stack_sampler.hpp"

namespace minimpi {

class FoundRanks {
 public:
  FoundRanks(Channel& head, EventLoop& loop, Workers& workers, StackSampler::Manner manner);

  void add(const FollowRanks& order);
  // Call before each turn. Returns how soon it is wanted again.
  Seconds watch();
  void sweep();
  void take_stack(const TakeStack& request);

 private:
  struct Followed {
    FoundProcess process;
    RankState state;
    std::optional<BoardReader> board;
    std::string published;
    bool superseded = false;
  };

  void observe(Followed& rank);
  void read_board(Followed& rank);

  Channel& head_;
  Seconds began_at_ = now();
  std::deque<Followed> ranks_;
  std::vector<int> node_of_rank_;
  RankStacks stacks_;
  StackSampler sampler_;
  LibraryReader libraries_;
};

}  // namespace minimpi
