// A large copy that both of its ranks work on. It lives in memory that they share.
//
// The receiver claims pieces from the front, and the sender from the back. So it takes half the
// time when both are waiting, and no longer than it would have when the sender is busy.
#pragma once

#include <atomic>
#include <optional>

#include "transport/shm/cma.hpp"

namespace minimpi {

class alignas(128) JointCopy {
 public:
  // The receiver's side.

  // Returns the first piece, which is the caller's.
  Move begin(const Move& whole) {
    whole_ = whole;
    piece_size_ = std::min((whole.size / 2 + kPage) & ~(kPage - 1), kLongestPiece);
    returned_.store(0, std::memory_order_relaxed);
    spoiled_.store(false, std::memory_order_relaxed);
    unclaimed_.store({1, pieces()}, std::memory_order_release);
    return piece(0);
  }
  std::optional<Move> claim_front() {
    Range range = unclaimed_.load(std::memory_order_relaxed);
    do {
      if (range.front == range.back) return std::nullopt;
    } while (!unclaimed_.compare_exchange_weak(range, {range.front + 1, range.back}));
    return piece(range.front);
  }
  // Once no piece is left to claim: whether the sender is done with those that it took.
  [[nodiscard]] bool over() const {
    return returned_.load(std::memory_order_acquire) == pieces() - unclaimed_.load().back;
  }
  // Once it is over: the piece that the sender claimed and could not copy.
  [[nodiscard]] std::optional<Move> spoiled_piece() const {
    return spoiled_.load() ? std::optional(piece(unclaimed_.load().back)) : std::nullopt;
  }

  // The sender's side. After a piece that it could not copy, it must claim no more.

  std::optional<Move> claim_back() {
    Range range = unclaimed_.load(std::memory_order_relaxed);
    do {
      if (range.front == range.back) return std::nullopt;
    } while (!unclaimed_.compare_exchange_weak(range, {range.front, range.back - 1}));
    return piece(range.back - 1);
  }
  void return_piece(bool copied) {
    if (!copied) spoiled_.store(true, std::memory_order_relaxed);
    returned_.fetch_add(1, std::memory_order_release);
  }

 private:
  static constexpr uint64_t kPage = 4096;
  // Long enough to hide a system call, and short enough that neither side waits long for the other.
  static constexpr uint64_t kLongestPiece = 256 << 10;

  struct alignas(8) Range {
    uint32_t front;
    uint32_t back;
  };

  [[nodiscard]] uint32_t pieces() const { return (whole_.size + piece_size_ - 1) / piece_size_; }
  [[nodiscard]] Move piece(uint32_t index) const {
    const uint64_t offset = index * piece_size_;
    return {whole_.source + offset, whole_.destination + offset,
            std::min(piece_size_, whole_.size - offset)};
  }

  std::atomic<Range> unclaimed_;
  std::atomic<uint32_t> returned_;
  std::atomic<bool> spoiled_;
  Move whole_;
  uint64_t piece_size_;
};

}  // namespace minimpi
