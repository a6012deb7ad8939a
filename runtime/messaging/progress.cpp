#include "runtime/messaging/progress.hpp"

#include <poll.h>
#include <sched.h>

namespace minimpi {
namespace {

constexpr Seconds kReportBlockedAfter = 0.25;

}  // namespace

bool Progress::poll_network() {
  // Once per kernel tick, so that even a rank that never sleeps answers new connections.
  if (const Seconds tick = now(CLOCK_MONOTONIC_COARSE); tick != attended_at_) {
    attended_at_ = tick;
    attend();
  }
  return network_->progress();
}

bool Progress::flush_backlog() {
  bool moved = false;
  std::erase_if(backlog_, [&](Outbox* outbox) {
    moved |= outbox->flush();
    return outbox->empty();
  });
  return moved;
}

void Progress::poll_politely() {
  if (!poll() && oversubscribed()) sched_yield();
}

// Returns how soon it is wanted again.
Seconds Progress::attend() {
  slot_.attention.fetch_add(1, std::memory_order_relaxed);
  while (auto message = bootstrap_.receive()) {
    std::visit(Overloaded{[&](FenceRelease& release) { release_ = std::move(release.bytes); },
                          [&](OobMessage& oob) { network_->receive_oob(oob.from, oob.bytes); }},
               *message);
    // What follows a release may need what the release brings.
    if (release_) return 0;
  }
  return network_ != nullptr ? network_->tend() : kForever;
}

// Returns how soon it is wanted again. The rank must be blocked as of now.
Seconds Progress::report_blocked(Lull& lull) {
  const Seconds time = now();
  if (lull.since == 0) lull.since = time;
  if (time < lull.since + kReportBlockedAfter) return lull.since + kReportBlockedAfter - time;
  const auto blocked = slot_.phase >= Phase::ready ? describe_blocked_() : std::nullopt;
  if (!blocked) return kForever;
  const std::pair news(lull.since, blocked->balance);
  if (std::exchange(reported_, news) != news) bootstrap_.send(*blocked);
  return kForever;
}

void Progress::sleep(Lull& lull) {
  const Seconds until_report = report_blocked(lull);
  const Seconds limit = std::min(until_report, attend());
  local_.arm();
  if (network_ != nullptr) network_->arm();
  // Not poll(): attending again could set a timer that `limit` does not know of.
  const bool moved =
      local_.progress() || (network_ != nullptr && network_->progress()) || flush_backlog();
  if (!moved) {
    std::array<pollfd, 3> sources{{{local_.descriptor(), POLLIN},
                                   {network_ != nullptr ? network_->descriptor() : -1, POLLIN},
                                   {bootstrap_.descriptor(), POLLIN}}};
    ::poll(sources.data(), sources.size(), poll_timeout(limit));
  }
  local_.disarm();
  if (network_ != nullptr) network_->disarm();
  lull.until = now();
}

std::string Progress::fence(Fence fence, std::string contribution) {
  bootstrap_.send(FenceEntry{fence, std::move(contribution)});
  slot_.waiting = true;
  for (Lull lull; !release_;) sleep(lull);
  slot_.waiting = false;
  return std::exchange(release_, std::nullopt).value_or("");
}

}  // namespace minimpi
