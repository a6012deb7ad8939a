#include "launcher/agent/rank_stacks.hpp"

#include "launcher/stacks/tracer.hpp"

namespace minimpi {

void RankStacks::trace(int rank, pid_t pid, Fd gate) {
  const auto shared_gate = std::make_shared<Fd>(std::move(gate));
  const auto open_gate = [shared_gate] {
    if (*shared_gate) write_all(shared_gate->get(), "!");
    shared_gate->reset();
  };
  const auto on_message = [this, rank, open_gate](const std::string& message) {
    open_gate();
    const auto [requested, stack] = decode<TracedStack>(message);
    if (requested) {
      std::deque<OnStack>& awaiting = tracers_.at(rank).awaiting;
      const OnStack on_stack = awaiting.at(0);
      awaiting.pop_front();
      on_stack(stack);
    } else if (stack.failure || !stack.frames.empty()) {
      head_.send<FromAgent>(StackTaken{rank, stack});
    }
  };
  const auto on_end = [this, rank, open_gate](bool /*overdue*/) {
    open_gate();
    const auto ended = tracers_.extract(rank);
    for (const OnStack& on_stack : ended.mapped().awaiting)
      on_stack({.failure = Failure{"ptrace", ESRCH}});
  };
  tracers_[rank] = {&errands_.start(
      {kForever, [pid](Channel& agent) { minimpi::trace(pid, agent); }, on_message, on_end})};
}

void RankStacks::take(const RankState& rank, Detail detail, OnStack on_stack) {
  if (const auto tracer = tracers_.find(rank.rank); tracer != tracers_.end() && !rank.crash) {
    tracer->second.awaiting.push_back(std::move(on_stack));
    return tracer->second.channel->send(encode(StackRequest{rank.process.pid, detail}));
  }
  errands_.compute(
      kTimeForStack,
      [rank, detail] {
        return rank.crash ? name_frames(rank.crash->frames) : take_stack(rank.process.pid, detail);
      },
      [on_stack](const std::optional<Stack>& stack) {
        on_stack(stack.value_or(Stack{.failure = Failure{"unwinding", ETIMEDOUT}}));
      });
}

void RankStacks::send_to_head(const RankState& rank) {
  take(rank, Detail::lines, [this, number = rank.rank](const Stack& stack) {
    head_.send<FromAgent>(StackTaken{number, stack});
  });
}

}  // namespace minimpi
