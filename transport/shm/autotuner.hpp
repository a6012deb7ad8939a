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

  // The other way is taken only if its cost is under `margin` times the usual way's.
  Autotuner(double margin, unsigned longest_run) : margin_(margin), longest_run_(longest_run) {}

  // For the next copy. A trial is a few copies in the way that lost the last, and then as many in
  // the way that won.
  [[nodiscard]] bool takes_other_way() const { return (uses_ < kCopiesEachWay) != other_won_; }
  [[nodiscard]] bool in_trial() const { return uses_ < 2 * kCopiesEachWay; }

  // After each copy, call one of these two. In a trial it must be the second.

  void count() {
    if (++uses_ >= run_) begin_trial();
  }
  void record(double cost) {
    if (in_trial()) {
      // The least, since the first copy in each way finds the caches as the other left them.
      double& least = costs_[takes_other_way() ? 1 : 0];
      least = std::min(least, cost);
      if (++uses_ == 2 * kCopiesEachWay) end_trial();
      return;
    }
    const double expected = costs_[other_won_ ? 1 : 0];
    surprises_ = cost > expected * kSurprise || cost < expected / kSurprise ? surprises_ + 1 : 0;
    // A change of cost is a reason to try again early, but noise must not make trials the rule.
    surprises_ >= kCopiesEachWay&& uses_ >= kShortestRun ? begin_trial() : count();
  }

 private:
  static constexpr unsigned kCopiesEachWay = 3;
  static constexpr unsigned kShortestRun = 24;
  static constexpr double kSurprise = 1.5;

  void begin_trial() {
    uses_ = surprises_ = 0;
    costs_ = {kFailed, kFailed};
  }
  // Trials cost time, so they get rarer for as long as they agree.
  void end_trial() {
    const bool other_wins = costs_[1] < margin_ * costs_[0];
    run_ = other_wins == other_won_ ? std::min(2 * run_, longest_run_) : kShortestRun;
    other_won_ = other_wins;
  }

  double margin_;
  unsigned longest_run_;
  unsigned run_ = kShortestRun;  // copies from the start of one trial to the next
  unsigned uses_ = 0;
  unsigned surprises_ = 0;  // in a row
  bool other_won_ = false;
  std::array<double, 2> costs_{kFailed, kFailed};
};

}  // namespace minimpi
