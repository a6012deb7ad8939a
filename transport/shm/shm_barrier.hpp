// A barrier in shared memory, for all the ranks of a node when they outnumber its processors.
//
// Each rank has to be scheduled just once, and the last to arrive does the work. A fixed leader
// would be slower: a fair scheduler runs it again only once the rest have used as much time.
#pragma once

#include <atomic>
#include "common/hash.hpp"
#include "transport/link.hpp"

namespace minimpi {

class ShmBarrier {
 public:
  static constexpr size_t kResultSize = 64 << 10;

  // What a rank is in, so that the last to arrive can check that all are in the same.
  struct Call {
    int64_t communicator;
    int32_t kind;
    int32_t size;
  };
  struct alignas(64) Entry {
    std::atomic<uint64_t> arrivals;
    Call call;
  };
  struct Shared {
    alignas(128) std::atomic<uint64_t> arrivals;
    alignas(128) std::atomic<uint64_t> releases;
    alignas(128) std::array<std::byte, kResultSize> result;
  };

  ShmBarrier(Shared& shared, std::span<Entry> entries, size_t own)
      : shared_(shared), entries_(entries), own_(entries[own]) {}

  // True for the last to arrive, which then must call release().
  bool arrive(const Call& call) {
    own_.call = call;
    own_.arrivals.store(++generation_, std::memory_order_release);
    waiting_ = true;
    return shared_.arrivals.fetch_add(1) + 1 == generation_ * entries_.size();
  }
  // The caller must then wake the others, which may be asleep.
  void release() {
    shared_.releases.store(generation_, std::memory_order_release);
    leave(1 - entries_.size());
  }
  // True once, when a wait ends.
  bool progress() {
    if (!waiting_ || shared_.releases.load(std::memory_order_acquire) != generation_) return false;
    leave(1);
    return true;
  }

  [[nodiscard]] bool waiting() const { return waiting_; }
  [[nodiscard]] bool has_arrived(size_t entry) const {
    return entries_[entry].arrivals.load(std::memory_order_acquire) >= generation_;
  }
  // Only for the last to arrive.
  [[nodiscard]] const Call& call_of(size_t entry) const { return entries_[entry].call; }
  // The last to arrive writes it, and it stays until the next barrier.
  [[nodiscard]] MutableBytes result() const { return shared_.result; }
  // Summed over the node's ranks, this is 0 only if no rank has a release still to notice.
  [[nodiscard]] uint64_t balance() const { return balance_; }

 private:
  void leave(uint64_t share) {
    waiting_ = false;
    balance_ += share * odd_hash(generation_);
  }

  Shared& shared_;
  std::span<Entry> entries_;
  Entry& own_;
  uint64_t generation_ = 0;
  uint64_t balance_ = 0;
  bool waiting_ = false;
};

}  // namespace minimpi
