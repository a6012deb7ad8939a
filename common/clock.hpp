// Time, as plain seconds: it is compared, printed and saved, and never crosses nodes as a date.
#pragma once

#include <algorithm>
#include <cmath>
#include <ctime>
#include <limits>

namespace minimpi {

using Seconds = double;

inline constexpr Seconds kForever = std::numeric_limits<Seconds>::infinity();

inline Seconds now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<Seconds>(time.tv_sec) + static_cast<Seconds>(time.tv_nsec) * 1e-9;
}

inline int poll_timeout(Seconds limit) {
  if (limit == kForever) return -1;
  return static_cast<int>(std::ceil(std::clamp(limit, 0.0, 86400.0) * 1000));
}

// A clock for deadlines, which leaves out the time that this process spent suspended.
// Its owner reads it at least twice per kLongestStep, so a longer gap means that we were not
// running.
class AwakeClock {
 public:
  static constexpr Seconds kLongestStep = 0.5;

  Seconds read() {
    const Seconds current = now();
    elapsed_ += std::min(current - last_read_, kLongestStep);
    last_read_ = current;
    return elapsed_;
  }

 private:
  Seconds last_read_ = now();
  Seconds elapsed_ = 0;
};

}  // namespace minimpi
