#include "runtime/messaging/wait_policy.hpp"

#include <sched.h>

#include <utility>

#include "common/cgroup.hpp"

namespace minimpi {
namespace {

constexpr Seconds kSpinFor = 20e-6;
// Waking takes tens of microseconds, which after this long is no longer much of the wait.
constexpr Seconds kYieldFor = 1e-3;
// With nothing else to run, yielding uses up a cgroup's CPU quota as fast as spinning does.
constexpr unsigned kYieldsUnderQuota = 32;
constexpr Seconds kTimeSlice = 0.7e-3;  // about the shortest that Linux gives
// An oversubscribed rank also waits for each of the others to have its turn.
constexpr Seconds kTurn = 50e-6;

}  // namespace

bool WaitPolicy::spin_or_yield(IdlePeriod& idle) {
  if (idle.yields == 0) idle.until = now();
  if (idle.since == 0) idle.since = idle.until;
  const Seconds waited = idle.until - idle.since;
  if (!oversubscribed && waited < kSpinFor) return true;
  const Seconds turns = oversubscribed ? kTurn * static_cast<double>(ranks_on_node_) : 0;
  if (waited > kYieldFor + turns || (idle.yields >= kYieldsUnderQuota && has_cpu_quota())) {
    return false;
  }
  if (banned_yields_ > 0) {
    --banned_yields_;
    return false;
  }

  ++idle.yields;
  sched_yield();
  // A busy process keeps the processor that we yield for its whole time slice, whereas a sleeper
  // gets it back on waking. So once we meet one, we sleep instead for a while.
  if (const Seconds before = std::exchange(idle.until, now());
      idle.until - before > kTimeSlice + turns) {
    banned_yields_ = std::exchange(next_ban_, std::min(2 * next_ban_, kLongestBan));
  } else if (next_ban_ > kShortestBan) {
    --next_ban_;
  }
  return true;
}

bool WaitPolicy::has_cpu_quota() {
  if (!has_quota_) has_quota_ = cpu_quota() < static_cast<double>(ranks_on_node_);
  return *has_quota_;
}

}  // namespace minimpi
