#include "launcher/agent/rank_stacks.hpp"

#include "launcher/agent/rank_examination.hpp"

namespace minimpi {

void RankStacks::trace(int rank, pid_t pid, const Action& then) {
  const auto on_end = [this, rank](bool /*overdue*/) {
    auto ended = tracers_.extract(rank);
    for (const OnStack& on_stack : ended.mapped().awaiting) {
      on_stack({.failure = Failure{"ptrace", ESRCH}});
    }
  };
  Channel& channel = workers_.start(
      {kForever, [pid](Channel& agent) { minimpi::trace(pid, agent); },
       [this, rank](const std::string& message) { hear(rank, decode<TracedStack>(message)); },
       on_end});
  // The tracer's first answer, which nobody asks for, says that it has begun.
  const auto on_beginning = [this, rank, then](const Stack& stack) {
    if (stack.failure) head_.send<FromAgent>(StackTaken{rank, stack});
    then();
  };
  tracers_[rank] = {&channel, {on_beginning}};
}

void RankStacks::hear(int rank, const TracedStack& traced) {
  if (!traced.requested) {
    if (!traced.stack.frames.empty()) head_.send<FromAgent>(StackTaken{rank, traced.stack});
    return;
  }
  std::deque<OnStack>& awaiting = tracers_.at(rank).awaiting;
  const OnStack on_stack = awaiting.at(0);
  awaiting.pop_front();
  on_stack(traced.stack);
}

void RankStacks::take(const RankState& rank, Detail detail, Interrupt interrupt,
                      const OnStack& on_stack) {
  const auto found = tracers_.find(rank.rank);
  if (found != tracers_.end()) {
    found->second.awaiting.push_back(on_stack);
    return found->second.channel->send(encode(StackRequest{rank.process.pid, detail, interrupt}));
  }
  compute(
      [pid = rank.process.pid, detail, interrupt] { return take_stack(pid, detail, interrupt); },
      on_stack);
}

void RankStacks::send_to_head(const RankState& rank, const TakeStack& request) {
  const auto send = [this, request](const Stack& stack) {
    head_.send<FromAgent>(StackTaken{request.rank, stack, request.to_keep});
  };
  if (const auto named = crashes_.find(rank.process.pid);
      named != crashes_.end() && named->second) {
    return send(*named->second);
  }
  if (rank.crash) return name(rank, rank.crash->frames, send);
  if (!rank.exit_frames.empty()) return name(rank, rank.exit_frames, send);
  const Interrupt interrupt =
      request.may_interrupt ? Interrupt::freely : Interrupt::only_if_harmless;
  const auto site = request.caller_only ? rank.call_site() : std::nullopt;
  if (!site || site->module.empty()) return take_whole(rank, interrupt, send);
  name(rank, {{site->module, site->offset}}, [=, this, &rank](const Stack& caller) {
    if (has_users_frame(caller.frames)) return send(caller);
    take_whole(rank, interrupt, [=](const Stack& whole) { send(whole.failure ? caller : whole); });
  });
}

// A process can have only one tracer, so under --trace the main thread's frames come from that.
void RankStacks::take_whole(const RankState& rank, Interrupt interrupt, const OnStack& on_stack) {
  const auto examine = [=, this, pid = rank.process.pid](const std::optional<Stack>& traced) {
    const auto latest = std::make_shared<Stack>(Stack{.failure = Failure{"unwinding", ETIMEDOUT}});
    workers_.start({kTimeForStack,
                    [=](Channel& agent) {
                      examine_rank(pid,
                                   traced ? *traced : take_stack(pid, Detail::lines, interrupt),
                                   [&](const Stack& so_far) { agent.send_now(encode(so_far)); });
                    },
                    [latest](const std::string& message) { *latest = decode<Stack>(message); },
                    [latest, on_stack](bool /*overdue*/) { on_stack(*latest); }});
  };
  if (!tracers_.contains(rank.rank)) return examine(std::nullopt);
  take(rank, Detail::lines, interrupt, examine);
}

void RankStacks::name_site(const RankState& rank, Frame& site) {
  constexpr size_t kMostSites = 64;
  const std::pair key(site.module, site.offset);
  if (const auto known = sites_.find(key); known != sites_.end()) {
    if (known->second) site = *known->second;
  } else if (sites_.size() < kMostSites && !site.module.empty()) {
    sites_[key];
    name(rank, {site}, [this, key](const Stack& named) {
      if (!named.frames.empty()) sites_[key] = named.frames[0];
      on_site_named_();
    });
  }
}

void RankStacks::name_sites(RankState& rank) {
  Standstill& standing = rank.standing;
  if (standing.polling) name_site(rank, standing.polling->site);
  if (standing.failed) name_site(rank, standing.failed->site);
  for (WindowLock& lock : standing.locks) name_site(rank, lock.site);
}

void RankStacks::name_crash(const RankState& rank) {
  const pid_t pid = rank.process.pid;
  if (!rank.crash || !crashes_.try_emplace(pid).second) return;
  name(rank, rank.crash->frames, [this, pid](const Stack& stack) { crashes_[pid] = stack; });
}

void RankStacks::name(const RankState& rank, const std::vector<Frame>& recorded,
                      const OnStack& on_stack) {
  const auto work = [recorded, pid = rank.process.pid, in_container = rank.in_container] {
    const ProcessRoot root(pid);
    // It has gone, and the node's files of the same names are others.
    if (in_container && !root.is_container()) return Stack{recorded};
    return name_frames(recorded, root);
  };
  compute(work, on_stack);
}

void RankStacks::compute(const std::function<Stack()>& work, const OnStack& on_stack) {
  workers_.compute(kTimeForStack, work, [on_stack](const std::optional<Stack>& stack) {
    on_stack(stack.value_or(Stack{.failure = Failure{"unwinding", ETIMEDOUT}}));
  });
}

}  // namespace minimpi
