// The layout of a node's shared memory: a mailbox for each rank and a ring for each ordered pair.
// It is sparse, so a pair that never talks costs no memory.
#pragma once

#include "common/mapping.hpp"
#include "transport/shm/doorbell.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/single_copy.hpp"

namespace minimpi {

struct alignas(128) Mailbox {
  std::atomic<bool> asleep;
  std::atomic<uint32_t> senders;  // how many ranks have claimed a place in its list of senders
  Doorbell::Name doorbell;
  ProcessMark process;
};

class Segment {
 public:
  Segment(const Fd& file, size_t ranks)
      : ranks_(ranks),
        ring_size_(std::clamp<size_t>(std::bit_floor(kRingBudget / ranks), 16 << 10, 256 << 10)),
        lists_at_(ranks * sizeof(Mailbox)),
        rings_at_((lists_at_ + ranks * ranks * sizeof(uint32_t) + kPage - 1) / kPage * kPage),
        memory_(file, rings_at_ + ranks * ranks * ring_size_) {}

  [[nodiscard]] Mailbox& mailbox(size_t rank) const {
    return reinterpret_cast<Mailbox*>(memory_.data())[rank];
  }
  // A rank polls only those who have ever sent to it. Entries are the sender's index plus one.
  [[nodiscard]] std::atomic<uint32_t>* senders_to(size_t rank) const {
    return reinterpret_cast<std::atomic<uint32_t>*>(memory_.data() + lists_at_) + rank * ranks_;
  }
  [[nodiscard]] MutableBytes ring(size_t from, size_t to) const {
    return {memory_.data() + rings_at_ + (to * ranks_ + from) * ring_size_, ring_size_};
  }
  [[nodiscard]] size_t ring_size() const { return ring_size_; }

 private:
  static constexpr size_t kPage = 4096;
  static constexpr size_t kRingBudget = 1 << 20;  // for all the rings into one rank

  size_t ranks_;
  size_t ring_size_;
  size_t lists_at_;
  size_t rings_at_;
  Mapping memory_;
};

}  // namespace minimpi
