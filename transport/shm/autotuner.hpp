// Chooses between a usual way of copying and another, by timing both now and then.
//
// Which is faster depends on the processor, on whether the two cores share a cache, and on what the
// program does with its buffers. No table could say, and a virtual machine's cores even move.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

namespace minimpi {

class Autotuner {
 public:
  static constexpr double kFailed = std::numeric_limits<double>::infinity();

  // The other way is taken only if its cost is under `margin` times the usual way's. The
  // longest run between two trials is a power of two.
  Autotuner(double margin, unsigned longest_run) : margin_(margin), longest_run_(longest_run) {}

  // For the next copy. A trial is a few copies in the other way, and then as many in the usual one.
  [[nodiscard]] bool takes_other_way() const {
    return in_trial_ ? copies_ % kShortestRun < kEachWay && !cut_short_ : other_won_;
  }
  [[nodiscard]] bool in_trial() const { return in_trial_; }

  // After each copy, call one of these two.

  void count() {
    ++copies_;
    if (in_trial_ && copies_ % kShortestRun == 2 * kEachWay) end_trial();
    // In an exchange a way may be fast only if both ranks take it. Trials begin at multiples of a
    // power of two, so that ranks that do the same thing have theirs together.
    if (copies_ % run_ == 0) {
      in_trial_ = true;
      costs_ = {kFailed, kFailed};
    }
  }
  void record(double cost) {
    double& least = costs_[takes_other_way() ? 1 : 0];
    if (in_trial_) {
      // The least, since the first copies in each way find the caches as the other left them.
      least = std::min(least, cost);
      cut_short_ |= takes_other_way() && least > kHopeless * best_cost_;
    } else {
      surprises_ = cost > least * kSurprise || cost < least / kSurprise ? surprises_ + 1 : 0;
      if (surprises_ == kEachWay) run_ = kShortestRun;
    }
    count();
  }

 private:
  static constexpr unsigned kEachWay = 5;
  static constexpr unsigned kShortestRun = 32;
  // A cost that changes by this factor, and stays changed, brings the next trial forward.
  static constexpr double kSurprise = 1.5;
  // The other way is not given its five copies if it costs this many times the last winner.
  static constexpr double kHopeless = 4;

  // Trials cost time, so they get rarer for as long as they agree.
  void end_trial() {
    const bool other_wins = costs_[1] < margin_ * costs_[0];
    run_ = other_wins == other_won_ ? std::min(2 * run_, longest_run_) : kShortestRun;
    if (costs_[1] > kHopeless * costs_[0]) run_ = longest_run_;
    other_won_ = other_wins;
    best_cost_ = costs_[other_wins ? 1 : 0];
    in_trial_ = cut_short_ = false;
    surprises_ = 0;
  }

  double margin_;
  unsigned longest_run_;
  unsigned run_ = kShortestRun;  // copies from the start of one trial to the next
  unsigned copies_ = 0;
  unsigned surprises_ = 0;  // in a row
  bool in_trial_ = true;
  bool cut_short_ = false;
  bool other_won_ = false;
  double best_cost_ = kFailed;
  std::array<double, 2> costs_{kFailed, kFailed};
};

}  // namespace minimpi
