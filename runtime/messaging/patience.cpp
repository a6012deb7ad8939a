#include "runtime/messaging/patience.hpp"

#include <sched.h>

#include <utility>

#include "common/cpu_quota.hpp"

namespace minimpi {
namespace {

constexpr Seconds kSpinFor = 20e-6;
// Waking takes tens of microseconds, which after this long is no longer much of the wait.
constexpr Seconds kYieldFor = 1e-3;
// Yielding to nobody uses up a CPU quota as fast as spinning does.
constexpr unsigned kRationedYields = 32;
constexpr Seconds kTimeSlice = 0.7e-3;  // about the shortest that Linux gives
// A oversubscribed rank also waits for each of the others to have its turn.
constexpr Seconds kTurn = 50e-6;

}  // namespace

bool Patience::spin_or_yield(Lull& lull) {
  if (lull.yields == 0) lull.until = now();
  if (lull.since == 0) lull.since = lull.until;
  const Seconds waited = lull.until - lull.since;
  if (!oversubscribed && waited < kSpinFor) return true;
  const Seconds turns = oversubscribed ? kTurn * static_cast<double>(ranks_on_node_) : 0;
  if (waited > kYieldFor + turns || (lull.yields >= kRationedYields && is_rationed())) return false;
  if (banned_yields_ > 0) {
    --banned_yields_;
    return false;
  }

  ++lull.yields;
  sched_yield();
  // A busy process keeps the processor that we yield for its whole time slice, whereas a sleeper
  // gets it back on waking. So once we meet one, we sleep instead for a while.
  if (const Seconds before = std::exchange(lull.until, now());
      lull.until - before > kTimeSlice + turns) {
    banned_yields_ = std::exchange(next_ban_, std::min(2 * next_ban_, kLongestBan));
  } else if (next_ban_ > kShortestBan) {
    --next_ban_;
  }
  return true;
}

bool Patience::is_rationed() {
  if (!rationed_) rationed_ = cpu_quota() < static_cast<double>(ranks_on_node_);
  return *rationed_;
}

}  // namespace minimpi
