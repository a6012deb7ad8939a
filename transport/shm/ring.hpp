// A byte stream from one process to another, through shared memory.
//
// Latency is the number of cache lines that change owner, so a record's flag shares a line with
// the start of its payload, and the reader's position comes back only a few times a lap.
#pragma once

#include <atomic>

#include "transport/gather.hpp"
#include "transport/shm/shared_writer.hpp"

namespace minimpi {

inline void prefetch_to_write(const std::byte* line) {
#if defined(__x86_64__)
  // The builtin would prefetch for reading. A processor that lacks this one ignores it.
  asm volatile("prefetchw %0" : : "m"(*line));
#else
  __builtin_prefetch(line, 1);
#endif
}

// What both ends know. Zeroed memory is an empty ring.
class RingEnd {
 public:
  static constexpr size_t kLine = 64;
  static constexpr size_t kWord = sizeof(uint64_t);

  explicit RingEnd(MutableBytes memory)
      : consumed_(reinterpret_cast<std::atomic<uint64_t>*>(memory.data())),
        lines_(memory.data() + kPreamble),
        capacity_(memory.size() - kPreamble) {}

 protected:
  // Two lines, since processors prefetch them in pairs.
  static constexpr size_t kPreamble = 2 * kLine;
  // A record opens with a word, its flag: the lap, above the payload's length.
  static constexpr int kLapShift = 16;

  static size_t footprint(size_t payload) { return (kWord + payload + kLine - 1) & ~(kLine - 1); }

  [[nodiscard]] std::byte* payload() const { return lines_ + offset_ + kWord; }
  [[nodiscard]] std::atomic<uint64_t>& flag() const {
    return *reinterpret_cast<std::atomic<uint64_t>*>(lines_ + offset_);
  }
  void step_over(size_t payload) {
    position_ += footprint(payload);
    offset_ += footprint(payload);
    if (offset_ == capacity_) {
      offset_ = 0;
      ++lap_;
    }
  }

  std::atomic<uint64_t>* consumed_;
  std::byte* lines_;
  size_t capacity_;
  uint64_t position_ = 0;
  size_t offset_ = 0;
  uint64_t lap_ = 1;
};

class RingWriter : public RingEnd {
 public:
  // Short enough that the reader copies one record out while the next is copied in.
  static constexpr size_t kLongestRecord = 16 << 10;
  static constexpr size_t kLongestPayload = kLongestRecord - kWord;
  static_assert(kLongestPayload < 1 << kLapShift);

  using RingEnd::RingEnd;

  size_t write(Bytes head, Bytes body) {
    if (head.size() != 2 * kWord || body.size() > kLine - 3 * kWord || !has_room()) {
      return write_long({head, body});
    }
    // The usual head goes a word at a time. A wider load could not be forwarded from the stores
    // that made it, and would wait for every earlier one, the last record's included.
    std::memcpy(payload(), head.data(), kWord);
    std::atomic_signal_fence(std::memory_order_release);
    std::memcpy(payload() + kWord, head.data() + kWord, kWord);
    std::ranges::copy(body, payload() + head.size());
    publish(head.size() + body.size());
    // Start to take a line that we will soon write; not the next, which the reader polls.
    if (kLead < std::min(limit_ - position_, capacity_ - offset_)) {
      prefetch_to_write(lines_ + offset_ + kLead);
    }
    return head.size() + body.size();
  }

 private:
  static constexpr size_t kLead = 4 * kLine;

  [[gnu::noinline]] size_t write_long(const Gather& bytes) {
    const size_t record =
        bytes.size() < 4 * kLongestRecord ? kLongestRecord / 2 + kLine : kLongestRecord;
    size_t done = 0;
    while (done < bytes.size() && has_room()) {
      const size_t room = std::min({limit_ - position_, capacity_ - offset_, record});
      const size_t count = std::min(bytes.size() - done, room - kWord);
      append(bytes, done, count);
      done += count;
    }
    return done;
  }

  bool has_room() {
    if (position_ == limit_) limit_ = consumed_->load(std::memory_order_acquire) + capacity_;
    return position_ < limit_;
  }

  void append(const Gather& bytes, size_t from, size_t count) {
    // The reader is polling the first line, so that one is written last, and all at once.
    const size_t first = std::min(count, kLine - kWord);
    if (count >= SharedWriter::kShortest && from + first >= bytes.head.size()) {
      writer_.copy(bytes.body.subspan(from + first - bytes.head.size(), count - first),
                   {payload() + first, count - first});
    } else if (count > first) {
      bytes.copy(from + first, count - first, payload() + first);
    }
    bytes.copy(from, first, payload());
    publish(count);
  }

  void publish(size_t count) {
    std::atomic<uint64_t>& own_flag = flag();
    const uint64_t published = lap_ << kLapShift | count;
    step_over(count);
    // The reader will look at the next line before we write it. Clear it only if old payload
    // there would pass for a flag: reading it is free, but writing would take it from the reader.
    if (flag().load(std::memory_order_relaxed) >> kLapShift == lap_) {
      flag().store(0, std::memory_order_relaxed);
    }
    own_flag.store(published, std::memory_order_release);
  }

  uint64_t limit_ = capacity_;
  SharedWriter writer_;
};

class RingReader : public RingEnd {
 public:
  using RingEnd::RingEnd;

  // The next record; empty if there is none yet.
  [[nodiscard]] Bytes peek() const {
    const uint64_t word = flag().load(std::memory_order_acquire);
    if (word >> kLapShift != lap_) return {};
    return {payload(), word & ((1 << kLapShift) - 1)};
  }

  // True if this gave room back to the writer, who may be asleep waiting for it.
  bool consume(Bytes record) {
    step_over(record.size());
    if (position_ - returned_ < capacity_ / 4) return false;
    returned_ = position_;
    consumed_->store(position_, std::memory_order_release);
    return true;
  }

 private:
  uint64_t returned_ = 0;
};

}  // namespace minimpi
