// The layout of a node's shared memory: a barrier, a mailbox and a bounce buffer for each rank, and
// a lane for each ordered pair. It is sparse, so a pair that never talks costs no memory.
#pragma once

#include "common/mapping.hpp"
#include "transport/shm/doorbell.hpp"
#include "transport/shm/joint_copy.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/shm_barrier.hpp"

namespace minimpi {

struct alignas(128) Mailbox {
  SleepFlag sleep_flag;
  std::atomic<uint32_t> senders;  // how many ranks have claimed a place in its list of senders
  ProcessMark process;
};

// Two, so that a receiver can begin the next while the sender finishes the last.
using JointCopies = std::array<JointCopy, 2>;

class Segment {
 public:
  static constexpr size_t kBounceBufferSize = 256 << 10;

  Segment(const Fd& file, size_t ranks)
      : ranks_(ranks),
        lane_size_(std::clamp<size_t>(std::bit_floor(kLaneBudget / ranks), 16 << 10, 256 << 10)),
        entries_at_(sizeof(ShmBarrier::Shared) + ranks * sizeof(Mailbox)),
        lists_at_(entries_at_ + ranks * sizeof(ShmBarrier::Entry)),
        bounce_buffers_at_((lists_at_ + ranks * ranks * sizeof(uint32_t) + kPage - 1) / kPage *
                           kPage),
        lanes_at_(bounce_buffers_at_ + ranks * kBounceBufferSize),
        memory_(file, lanes_at_ + ranks * ranks * lane_size_) {}

  [[nodiscard]] ShmBarrier barrier_for(size_t rank) const {
    return {*reinterpret_cast<ShmBarrier::Shared*>(memory_.data()),
            {reinterpret_cast<ShmBarrier::Entry*>(memory_.data() + entries_at_), ranks_},
            rank};
  }
  [[nodiscard]] Mailbox& mailbox(size_t rank) const {
    return reinterpret_cast<Mailbox*>(memory_.data() + sizeof(ShmBarrier::Shared))[rank];
  }
  // A rank polls only those who have ever sent to it. Entries are the sender's index plus one.
  [[nodiscard]] std::atomic<uint32_t>* senders_to(size_t rank) const {
    return reinterpret_cast<std::atomic<uint32_t>*>(memory_.data() + lists_at_) + rank * ranks_;
  }
  [[nodiscard]] MutableBytes bounce_buffer(size_t rank) const {
    return {memory_.data() + bounce_buffers_at_ + rank * kBounceBufferSize, kBounceBufferSize};
  }
  [[nodiscard]] JointCopies& copies(size_t from, size_t to) const {
    return *reinterpret_cast<JointCopies*>(lane(from, to).data());
  }
  [[nodiscard]] MutableBytes ring(size_t from, size_t to) const {
    return lane(from, to).subspan(sizeof(JointCopies));
  }
  [[nodiscard]] size_t lane_size() const { return lane_size_; }

 private:
  static constexpr size_t kPage = 4096;
  static constexpr size_t kLaneBudget = 1 << 20;  // for all the lanes into one rank

  [[nodiscard]] MutableBytes lane(size_t from, size_t to) const {
    return {memory_.data() + lanes_at_ + (to * ranks_ + from) * lane_size_, lane_size_};
  }

  size_t ranks_;
  size_t lane_size_;
  size_t entries_at_;
  size_t lists_at_;
  size_t bounce_buffers_at_;
  size_t lanes_at_;
  Mapping memory_;
};

}  // namespace minimpi
