#include "launcher/agent/stack_sampler.hpp"

#include <algorithm>

namespace minimpi {
namespace {

constexpr Seconds kEarlyInJob = 300;
constexpr Seconds kLongestGap = 5;

bool can_be_seen(const RankState& rank) {
  return rank.outside && !rank.ended() && rank.phase != Phase::finished && rank.process.pid != 0;
}

bool has_begun(const RankState& rank) { return rank.phase >= Phase::ready; }

}  // namespace

Seconds StackSampler::watch() {
  for (Subject& subject : subjects_) {
    if (has_begun(*subject.rank) && !std::exchange(subject.had_begun, true)) {
      began_at_ = loop_.time();
    }
  }
  if (sockets_) return kForever;
  if (loop_.time() < next_round_) return next_round_ - loop_.time();

  const Seconds age = loop_.time() - began_at_;
  next_round_ = loop_.time() + std::clamp(age / 10, kLookEvery, kLongestGap);
  if (age < kEarlyInJob && std::ranges::any_of(subjects_, [](const Subject& subject) {
        return can_be_seen(*subject.rank);
      })) {
    sockets_.emplace();
    look_from(0);
  } else {
    end_round(0);
  }
  return next_round_ - loop_.time();
}

void StackSampler::look_from(size_t index) {
  while (index < subjects_.size() && !can_be_seen(*subjects_[index].rank)) ++index;
  if (index == subjects_.size()) return end_round(index);
  stacks_.take(*subjects_[index].rank, Detail::functions, [this, index](const Stack& stack) {
    if (note(subjects_[index], stack) || manner_ == Manner::thorough) {
      look_from(index + 1);
    } else {
      end_round(index + 1);
    }
  });
}

bool StackSampler::note(Subject& subject, const Stack& stack) {
  RankState& rank = *subject.rank;
  std::optional<Look>& look = rank.outside->look;
  const bool first = !look;
  const bool held = look && !stack.call.empty() && stack.call == look->call &&
                    stack.fingerprint == subject.fingerprint;
  if (!held) subject.since = loop_.time();
  subject.fingerprint = stack.fingerprint;
  look = {stack.call, loop_.time() - subject.since, stack.failure,
          sockets_->descriptors_of(rank.process.pid)};
  if (look->in_init()) began_at_ = loop_.time();
  return held || (first && !stack.call.empty()) || look->in_init() || stack.failure ||
         rank.stopped() || !has_begun(rank);
}

void StackSampler::end_round(size_t looked_at) {
  sockets_.reset();
  for (size_t index = 0; index < subjects_.size(); ++index) {
    RankState& rank = *subjects_[index].rank;
    if (!rank.outside) continue;
    // What was seen in an earlier round may no longer hold.
    if (index >= looked_at) rank.outside->look.reset();
    // Past MPI_Init, or stuck in it, the rank is left free for a debugger.
    if (!rank.outside->in_init() || rank.outside->look->held_for >= kHeldAfter) {
      stacks_.end_start_up_trace(rank.rank);
    }
  }
}

}  // namespace minimpi
