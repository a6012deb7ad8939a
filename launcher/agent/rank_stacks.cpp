#include "launcher/agent/rank_stacks.hpp"

#include "launcher/stacks/symbols.hpp"
#include "launcher/stacks/tracer.hpp"

namespace minimpi {

void RankStacks::trace(int rank, pid_t pid, Fd gate) {
  const auto shared_gate = std::make_shared<Fd>(std::move(gate));
  const auto open_gate = [shared_gate] {
    if (*shared_gate) write_all(shared_gate->get(), "!");
    shared_gate->reset();
  };
  tracers_[rank] = &errands_.start({
      kForever,
      [pid](Channel& agent) {
        trace_crashes(pid, [&](const Stack& stack) { agent.send_now(encode(stack)); });
      },
      [this, rank, open_gate](const std::string& message) {
        open_gate();
        const auto stack = decode<Stack>(message);
        if (stack.failure || !stack.frames.empty()) head_.send<FromAgent>(StackTaken{rank, stack});
      },
      [this, rank, open_gate](bool /*overdue*/) {
        open_gate();
        tracers_.erase(rank);
      },
  });
}

void RankStacks::take(const RankState& rank) {
  // A process can have only one tracer.
  if (const auto tracer = tracers_.find(rank.rank); tracer != tracers_.end()) {
    errands_.cancel(*tracer->second);
  }
  errands_.compute(
      kTimeForStack,
      [rank] {
        return rank.crash ? name_frames(rank.crash->frames) : take_stack(rank.process.pid);
      },
      [this, number = rank.rank](const std::optional<Stack>& stack) {
        head_.send<FromAgent>(
            StackTaken{number, stack.value_or(Stack{.failure = Failure{"unwinding", ETIMEDOUT}})});
      });
}

}  // namespace minimpi
