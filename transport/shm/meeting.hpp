// Where all the ranks of a node wait for each other, when they outnumber its processors.
//
// Each needs just one turn on a processor, and whoever comes last does the work. A fixed leader
// would be slower: a fair scheduler runs it again only once the rest have burnt as much time.
#pragma once

#include <atomic>
#include "common/hash.hpp"
#include "transport/link.hpp"

namespace minimpi {

class Meeting {
 public:
  static constexpr size_t kOutcomeSize = 64 << 10;

  // Why a rank has come. It means nothing here.
  struct Purpose {
    int64_t subject;
    int32_t kind;
    int32_t size;
  };
  struct alignas(64) Seat {
    std::atomic<uint64_t> arrivals;
    Purpose purpose;
  };
  struct Room {
    alignas(128) std::atomic<uint64_t> arrivals;
    alignas(128) std::atomic<uint64_t> adjournments;
    alignas(128) std::array<std::byte, kOutcomeSize> outcome;
  };

  Meeting(Room& room, std::span<Seat> seats, size_t own)
      : room_(room), seats_(seats), own_(seats[own]) {}

  // True for the last to come, who then must adjourn it.
  bool arrive(const Purpose& purpose) {
    own_.purpose = purpose;
    own_.arrivals.store(++attended_, std::memory_order_release);
    waiting_ = true;
    return room_.arrivals.fetch_add(1) + 1 == attended_ * seats_.size();
  }
  // The others may be asleep.
  void adjourn() {
    room_.adjournments.store(attended_, std::memory_order_release);
    leave(1 - seats_.size());
  }
  // True once, when a wait ends.
  bool progress() {
    if (!waiting_ || room_.adjournments.load(std::memory_order_acquire) != attended_) return false;
    leave(1);
    return true;
  }

  [[nodiscard]] bool waiting() const { return waiting_; }
  [[nodiscard]] bool has_come(size_t seat) const {
    return seats_[seat].arrivals.load(std::memory_order_acquire) >= attended_;
  }
  // Only for the last to come.
  [[nodiscard]] const Purpose& purpose_of(size_t seat) const { return seats_[seat].purpose; }
  // The last to come writes it, and it stays until the next meeting.
  [[nodiscard]] MutableBytes outcome() const { return room_.outcome; }
  // The node's ranks' sum is 0 only if all have left every meeting that any has left.
  [[nodiscard]] uint64_t balance() const { return balance_; }

 private:
  void leave(uint64_t share) {
    waiting_ = false;
    balance_ += share * odd_hash(attended_);
  }

  Room& room_;
  std::span<Seat> seats_;
  Seat& own_;
  uint64_t attended_ = 0;
  uint64_t balance_ = 0;
  bool waiting_ = false;
};

}  // namespace minimpi
