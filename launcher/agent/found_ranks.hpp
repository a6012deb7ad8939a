// For attach: ranks that some other launcher has started on this node. They are only ever read.
#pragma once

#include "launcher/agent/board_reader.hpp"
#include "launcher/agent/library_reader.hpp"
#include "launcher/agent/stack_sampler.hpp"

namespace minimpi {

// Reading another process's environment can hang, so this is for a worker process.
std::vector<FoundProcess> find_ranks(const std::string& program);

class FoundRanks {
 public:
  FoundRanks(const std::vector<FoundProcess>& processes, Channel& head, EventLoop& loop,
             Workers& workers);

  // Call before each turn. Returns how soon it is wanted again.
  Seconds watch();
  void sweep();
  void take_stack(const TakeStack& request);

 private:
  void read_board(size_t index);

  std::vector<FoundProcess> processes_;
  Channel& head_;
  std::vector<RankState> ranks_;
  std::vector<std::optional<BoardReader>> boards_;  // of each, if it has one
  RankStacks stacks_;
  StackSampler sampler_;
  LibraryReader libraries_;
};

}  // namespace minimpi
