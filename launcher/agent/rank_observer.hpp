// This node's ranks, whoever has started them: observes them, and tells the head what has changed.
#pragma once

#include <deque>
#include <map>
#include <random>

#include "launcher/agent/death_order.hpp"
#include "launcher/agent/stack_sampler.hpp"

namespace minimpi {

class RankObserver {
 public:
  RankObserver(Channel& head, EventLoop& loop, Workers& workers);

  // It takes the place of any earlier rank with that number.
  RankProcess& add(int number);
  // Adds ranks that another launcher has started.
  void follow(const FollowRanks& order);
  RankProcess* find(int number);

  // Call before each turn. Returns how soon it is wanted again.
  Seconds watch();
  // With no news, it is a heartbeat.
  void sweep();
  // For attach: it is to look at every rank, often, and start at once.
  void be_thorough();
  void publish_profiles();
  void take_stack(const TakeStack& request);

  RankContext context;
  RankStacks stacks;

 private:
  struct Current {
    RankProcess* rank = nullptr;
    std::string published;  // its state as the head has it, encoded
    bool is_profile_final = false;
  };

  void publish(bool everyone);
  void take_samples();
  void add_profile(RankProcess& rank, Profiles& profiles);

  Channel& head_;
  EventLoop& loop_;
  StackSampler sampler_;
  DeathOrder deaths_;
  bool thorough_ = false;
  std::minstd_rand random_{static_cast<uint32_t>(random_number())};
  Seconds sampled_at_ = 0;
  Seconds next_sample_ = 0;
  Seconds profiles_sent_at_ = 0;
  std::deque<RankProcess> ranks_;   // never removed, since workers' answers refer to them
  std::map<int, Current> current_;  // by number
};

}  // namespace minimpi
