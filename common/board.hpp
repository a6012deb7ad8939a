// The board: shared memory in which each rank says where it is, with plain stores.
// The agent reads it without the rank's help, so a rank that spins, is stopped or has died is
// still described.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>

#include "common/mapping.hpp"
#include "common/phase.hpp"

namespace minimpi {

// One writer, which never waits, and any readers.
template <class T>
class SequenceLocked {
 public:
  [[gnu::always_inline]] void store(const T& value) {
    const uint64_t before = sequence_.load(std::memory_order_relaxed);
    sequence_.store(before + 1, std::memory_order_relaxed);
#pragma GCC unroll 16
    for (size_t i = 0; i < words_.size(); ++i) {
      uint64_t word = 0;
      std::memcpy(&word, reinterpret_cast<const std::byte*>(&value) + i * sizeof word, sizeof word);
      words_[i].store(word, std::memory_order_release);
    }
    sequence_.store(before + 2, std::memory_order_release);
  }

  [[nodiscard]] uint64_t stores() const { return sequence_.load(std::memory_order_relaxed) / 2; }

  // Nothing if the writer keeps writing, or has stopped halfway.
  [[nodiscard]] std::optional<T> load() const {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      const uint64_t before = sequence_.load(std::memory_order_acquire);
      Words words;
      for (size_t i = 0; i < words.size(); ++i) {
        words[i] = words_[i].load(std::memory_order_acquire);
      }
      if (before % 2 == 0 && sequence_.load(std::memory_order_relaxed) == before) {
        return std::bit_cast<T>(words);
      }
    }
    return std::nullopt;
  }

 private:
  using Words = std::array<uint64_t, sizeof(T) / sizeof(uint64_t)>;
  std::atomic<uint64_t> sequence_;
  std::array<std::atomic<uint64_t>, std::tuple_size_v<Words>> words_;
};

enum class Direction : int64_t { none, sending, receiving };

// A call that waits for several messages describes the one that holds it up now.
// Each field is a whole word, so that copying it never waits for two stores to merge.
struct CallRecord {
  static constexpr int32_t kNone = INT32_MIN;

  std::array<char, 24> name{};   // without "MPI_"
  int64_t peer = kNone;          // a rank of the world, or MPI_ANY_SOURCE
  int64_t tag = kNone;           // may be MPI_ANY_TAG; a collective has none
  int64_t communicator = kNone;  // Communicator::id, on which all its members agree
  int64_t bytes = kNone;         // what is sent, or the room to receive it
  Direction direction = Direction::none;
  int64_t root = kNone;  // of a collective; a rank of the world
  uint64_t caller = 0;   // the return address, in the rank's address space
};

// Written once, by a signal handler.
struct CrashRecord {
  static constexpr size_t kMostFrames = 32;
  struct Frame {
    uint64_t offset;
    uint64_t module;
  };

  uint64_t address;
  uint64_t frame_count;
  std::array<Frame, kMostFrames> frames;
  std::array<std::array<char, 384>, 8> modules;  // paths; an empty one is the program
};

struct alignas(128) BoardSlot {
  SequenceLocked<CallRecord> call;  // the latest that can wait
  std::atomic<bool> waiting;        // inside that call, and serving its links
  std::atomic<Phase> phase;
  std::atomic<uint32_t> attention;  // counts the times that it has looked for new connections
  std::array<std::atomic<Seconds>, kPhases.size()> entered;  // by the node's monotonic clock

  std::atomic<bool> links_minimpi;  // noted just before exec, from the program's file

  std::atomic<int> crash_signal;
  CrashRecord crash;

  void enter(Phase next);
};

class Board {
 public:
  Board(const Fd& file, size_t slots) : memory_(file, slots * sizeof(BoardSlot)) {}
  [[nodiscard]] BoardSlot& slot(size_t index) const {
    return reinterpret_cast<BoardSlot*>(memory_.data())[index];
  }

 private:
  Mapping memory_;
};

}  // namespace minimpi
