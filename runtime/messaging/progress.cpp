#include "runtime/messaging/progress.hpp"

#include <poll.h>
#include <sched.h>

namespace minimpi {
namespace {

constexpr Seconds kRecordWaitAfter = 0.25;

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

bool Progress::poll_politely() {
  if (poll()) return true;
  if (oversubscribed()) sched_yield();
  return false;
}

// The slow path: the launcher's messages and the network's timers. Returns how soon it is wanted
// again.
Seconds Progress::attend() {
  board_.attend();
  while (auto message = bootstrap_.receive()) {
    std::visit(Overloaded{[&](FenceRelease& release) { release_ = std::move(release.bytes); },
                          [&](OobMessage& oob) {
                            // The check of rails is over by now.
                            if (!oob.checked_rail) network_->receive_oob(oob.from, oob.bytes);
                          }},
               *message);
    // An out-of-band message that follows may need the addresses that the release carries.
    if (release_) return 0;
  }
  return network_ != nullptr ? network_->tend() : kForever;
}

void Progress::sleep(IdlePeriod& idle) {
  if (idle.since == 0) idle.since = now();
  board_.note_caller();
  const Seconds until_record = idle.since + kRecordWaitAfter - now();
  const bool records = until_record <= 0 && board_.phase() >= Phase::ready;
  const Seconds limit = std::min(until_record > 0 ? until_record : kForever, attend());
  local_.arm();
  if (network_ != nullptr) network_->arm();
  // Not poll(): attending again could set a timer that `limit` does not know of.
  const bool moved =
      local_.progress() || (network_ != nullptr && network_->progress()) || flush_backlog();
  if (!moved) {
    std::array<pollfd, 3> sources{{{local_.descriptor(), POLLIN},
                                   {network_ != nullptr ? network_->descriptor() : -1, POLLIN},
                                   {bootstrap_.descriptor(), POLLIN}}};
    if (records) write_wait_record_();
    ::poll(sources.data(), sources.size(), poll_timeout(limit));
    if (records) board_.withdraw_wait();
  }
  local_.disarm();
  if (network_ != nullptr) network_->disarm();
  idle.until = now();
}

std::string Progress::fence(Fence fence, std::string contribution) {
  bootstrap_.send(FenceEntry{fence, std::move(contribution)});
  board_.set_waiting(true);
  for (IdlePeriod idle; !release_;) sleep(idle);
  board_.set_waiting(false);
  return std::exchange(release_, std::nullopt).value_or("");
}

void Progress::record_what_is_left() {
  for (const Seconds end = now() + kRecordWaitAfter; now() < end;) {
    if (!poll()) usleep(1000);
  }
  write_wait_record_();
}

}  // namespace minimpi
