// Takes the stacks of this node's ranks.
#pragma once

#include <deque>
#include <map>

#include "diagnosis/model/messages.hpp"
#include "launcher/spawn/worker.hpp"
#include "launcher/stacks/tracer.hpp"

namespace minimpi {

class RankStacks {
 public:
  using Action = std::function<void()>;
  using OnStack = std::function<void(const Stack&)>;

  RankStacks(Channel& head, Workers& workers, Action on_site_named)
      : head_(head), workers_(workers), on_site_named_(std::move(on_site_named)) {}

  // For --trace. Calls `then` when the rank may go on, whether or not it could be traced.
  void trace(int rank, pid_t pid, const Action& then);
  // Gives a stack, or the reason that there is none.
  void take(const RankState& rank, Detail detail, Interrupt interrupt, const OnStack& on_stack);
  // The state must outlive us.
  void send_to_head(const RankState& rank, const TakeStack& request);
  // Gives a call site its function and line, from some time after the first call for that site.
  void name_site(const RankState& rank, Frame& site);
  // The same for those of its Standstill.
  void name_sites(RankState& rank);
  // For a rank whose files will go with it, if it has crashed.
  void name_crash(const RankState& rank);

 private:
  struct TracerWorker {
    Channel* channel;
    std::deque<OnStack> awaiting;
  };

  void name(const RankState& rank, const std::vector<Frame>& recorded, const OnStack& on_stack);
  void take_whole(const RankState& rank, Interrupt interrupt, const OnStack& on_stack);
  void compute(const std::function<Stack()>& work, const OnStack& on_stack);
  void hear(int rank, const TracedStack& traced);

  Channel& head_;
  Workers& workers_;
  Action on_site_named_;
  std::map<pid_t, std::optional<Stack>> crashes_;
  std::map<std::pair<std::string, uint64_t>, std::optional<Frame>> sites_;
  std::map<int, TracerWorker> tracers_;  // by rank
};

}  // namespace minimpi
