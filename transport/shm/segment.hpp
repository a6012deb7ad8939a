// The layout of a node's shared memory: a barrier; a mailbox, a bounce buffer and a copy buffer for
// each rank; and a lane for each ordered pair. It is sparse, so what is not used costs no memory.
#pragma once

#include "common/mapping.hpp"
#include "transport/shm/doorbell.hpp"
#include "transport/shm/joint_copy.hpp"
#include "transport/shm/pipelined_copy.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/shm_barrier.hpp"

namespace minimpi {

struct alignas(128) Mailbox {
  SleepFlag sleep_flag;
  std::atomic<uint32_t> senders;  // how many ranks have claimed a place in its list of senders
  ProcessMark process;
};

// The large copies from one rank to another.
struct Copies {
  // Two, so that a receiver can begin the next while the sender finishes the last.
  std::array<JointCopy, 2> joint;
  PipelinedCopy pipelined;
};

class Segment {
 public:
  static constexpr size_t kBounceBufferSize = 768 << 10;

  Segment(const Fd& file, size_t ranks)
      : ranks_(ranks),
        lane_size_(std::clamp<size_t>(std::bit_floor(kLaneBudget / ranks), 16 << 10, 512 << 10)),
        entries_at_(sizeof(ShmBarrier::Shared) + ranks * sizeof(Mailbox)),
        lists_at_(entries_at_ + ranks * sizeof(ShmBarrier::Entry)),
        bounce_buffers_at_((lists_at_ + ranks * ranks * sizeof(uint32_t) + kPage - 1) / kPage *
                           kPage),
        copy_buffers_at_(bounce_buffers_at_ + ranks * kBounceBufferSize),
        lanes_at_(copy_buffers_at_ + ranks * PipelinedCopy::kBufferSize),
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
  [[nodiscard]] MutableBytes copy_buffer(size_t rank) const {
    return {memory_.data() + copy_buffers_at_ + rank * PipelinedCopy::kBufferSize,
            PipelinedCopy::kBufferSize};
  }
  [[nodiscard]] Copies& copies(size_t from, size_t to) const {
    return *reinterpret_cast<Copies*>(lane(from, to).data());
  }
  [[nodiscard]] MutableBytes ring(size_t from, size_t to) const {
    return lane(from, to).subspan(sizeof(Copies));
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
  size_t copy_buffers_at_;
  size_t lanes_at_;
  Mapping memory_;
};

}  // namespace minimpi
