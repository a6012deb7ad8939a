// For attach: ranks that some other launcher has started on this node. They are only ever read.
#pragma once

#include "launcher/agent/library_reader.hpp"
#include "launcher/agent/lookout.hpp"

namespace minimpi {

// Reading another process's environment can hang, so this is for an errand.
std::vector<FoundProcess> find_ranks(const std::string& program);

class FoundRanks {
 public:
  FoundRanks(const std::vector<FoundProcess>& processes, Channel& head, EventLoop& loop,
             Errands& errands);

  // Call before each turn. Returns how soon it is wanted again.
  Seconds watch() { return lookout_.watch(); }
  void sweep();
  void take_stack(int rank);

 private:
  std::vector<FoundProcess> processes_;
  Channel& head_;
  std::vector<RankState> ranks_;
  RankStacks stacks_;
  Lookout lookout_;
  LibraryReader libraries_;
};

}  // namespace minimpi
