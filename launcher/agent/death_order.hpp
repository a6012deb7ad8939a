// The order in which another launcher's ranks are gone. It kills the rest within a millisecond of
// the first, sooner than we can look; but epoll lists descriptors as they became ready.
#pragma once

#include <map>

#include "launcher/agent/rank_process.hpp"

namespace minimpi {

class DeathOrder {
 public:
  // The rank must outlive us. Before Linux 5.3 it is never heard of.
  void add(RankProcess& rank);
  // Call before each turn.
  void watch(EventLoop& loop);

 private:
  struct Living {
    RankProcess* rank;
    Fd process;
  };

  void note_deaths();

  Fd ready_;
  std::map<int, Living> living_;  // by descriptor
  int deaths_ = 0;
};

}  // namespace minimpi
