// How a rank waits: it spins briefly, then yields, then sleeps.
#pragma once

#include <optional>

#include "common/clock.hpp"

namespace minimpi {

// A stretch of one wait in which nothing has happened.
struct IdlePeriod {
  unsigned polls = 0;
  unsigned yields = 0;
  Seconds since = 0;
  Seconds until = 0;
};

class WaitPolicy {
 public:
  explicit WaitPolicy(size_t ranks_on_node) : ranks_on_node_(ranks_on_node) {}

  // Passes a moment between two polls; or returns false, if it is time to sleep.
  bool pause(IdlePeriod& idle, bool slow_polls) {
    if (oversubscribed || slow_polls || ++idle.polls % kPollsPerClockRead == 0) {
      return spin_or_yield(idle);
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    return true;
  }

  // With more ranks than processors, spinning only delays the rank that is waited for.
  bool oversubscribed = false;

 private:
  static constexpr unsigned kPollsPerClockRead = 32;
  static constexpr unsigned kShortestBan = 16;
  static constexpr unsigned kLongestBan = 4096;

  bool spin_or_yield(IdlePeriod& idle);
  bool has_cpu_quota();

  size_t ranks_on_node_;
  std::optional<bool> has_quota_;
  unsigned banned_yields_ = 0;
  unsigned next_ban_ = kShortestBan;
};

}  // namespace minimpi
