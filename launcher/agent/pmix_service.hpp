// Puts what ranks ask of the node's PMIx server into their records, and takes its fences to the
// head.
#pragma once

#include "launcher/agent/rank_process.hpp"
#include "launcher/agent/rank_streams.hpp"
#include "launcher/pmix/gateway.hpp"

namespace minimpi {

class PmixService {
 public:
  PmixService(const Launch& launch, Channel& head, RankStreams& streams);

  // Returns the port that the rank is to call.
  uint16_t connect(RankProcess& rank);
  // Call before each turn.
  void watch(EventLoop& loop) { gateway_.watch(loop); }
  // The whole job has come to the barrier. False if that is not a fence of ours.
  bool release(const PmiBarrier& everyones);

 private:
  void serve(PmixUpcall& upcall);
  void welcome(RankProcess& rank);
  void enter_fence(std::string modex);

  Channel& head_;
  RankStreams& streams_;
  PmixGateway gateway_;
  std::map<int, RankProcess*> ranks_;  // by number
  bool at_fence_ = false;
};

}  // namespace minimpi
