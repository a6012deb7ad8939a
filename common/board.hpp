// The board, as minimpi's own library writes it.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "common/board_layout.h"
#include "common/fd.hpp"
#include "common/phase.hpp"

namespace minimpi {

Fd make_board_file();

enum class Direction : int64_t {
  none = kBoardNoDirection,
  sending = kBoardSending,
  receiving = kBoardReceiving
};

inline constexpr std::array<char, sizeof board_call::name> kNameOfInit{"Init"};

// A board_call, with defaults. A call that waits for several messages describes the one that holds
// it up now.
struct CallRecord {
  static constexpr int32_t kNone = BOARD_NONE;

  std::array<char, sizeof board_call::name> name{};
  int64_t peer = kNone;
  int64_t tag = kNone;
  int64_t communicator = kNone;
  int64_t bytes = kNone;
  Direction direction = Direction::none;
  int64_t root = kNone;
  uint64_t caller = 0;
};
static_assert(sizeof(CallRecord) == sizeof(board_call) &&
              offsetof(CallRecord, direction) == offsetof(board_call, direction));

// The phases before these are the agent's to know.
constexpr Phase phase_of(board_phase phase) {
  return static_cast<Phase>(static_cast<int>(Phase::reach_init) + phase);
}
static_assert(phase_of(kBoardInit) == Phase::init && phase_of(kBoardReady) == Phase::ready &&
              phase_of(kBoardFinished) == Phase::finished);

class Board : board {
 public:
  // In the file that the agent has sent, or else in a new one. It lasts as long as the process.
  static Board& create(Fd file = {});

  void enter(Phase next);
  void identify(int own_rank, int size) { rank = own_rank, ranks = size; }
  // Leaves alone any signal that already has a handler.
  void catch_crashes() { board_catch_crashes(this, false); }
  // On the thread that will call MPI.
  void start_recording();
  void attend() { __atomic_fetch_add(&attention, 1, __ATOMIC_RELAXED); }
  // The latest call that can wait.
  [[gnu::always_inline]] void announce(const CallRecord& call) {
    board_store_call(threads, &call);
    count(progress);
  }
  // The same for one that cannot, which is progress only if it finds something.
  [[gnu::always_inline]] void begin_poll(const CallRecord& call) {
    __atomic_store_n(&threads->polling, true, __ATOMIC_RELAXED);
    board_store_call(threads, &call);
  }
  void end_poll(bool has_found) {
    if (!has_found) note_caller();
    has_found ? count(progress) : count(threads->empty_polls);
    __atomic_store_n(&threads->polling, false, __ATOMIC_RELAXED);
  }
  // Lets a reader tell where the latest call was made.
  void note_caller() { board_note_module(this, threads->call.caller); }
  // Inside that call, and serving its links.
  void set_waiting(bool now) { __atomic_store_n(&threads->waiting, now, __ATOMIC_RELAXED); }

  // The wait record may be written only while it is withdrawn, as it is at first.
  board_traffic& traffic() { return *reinterpret_cast<board_traffic*>(this + 1); }
  board_exact& exact() { return *reinterpret_cast<board_exact*>(&traffic() + 1); }
  void publish_wait();
  void withdraw_wait();

  [[nodiscard]] Phase phase() const {
    return phase_of(
        static_cast<board_phase>(__atomic_load_n(&this->board::phase, __ATOMIC_ACQUIRE)));
  }
  [[nodiscard]] bool waiting() const {
    return __atomic_load_n(&threads->waiting, __ATOMIC_RELAXED);
  }
  [[nodiscard]] std::optional<CallRecord> call() const {
    board_call copy{};
    return board_load_call(threads, &copy) ? std::optional(std::bit_cast<CallRecord>(copy))
                                           : std::nullopt;
  }

 private:
  // There is one writer, so this needs no locked instruction.
  template <class Counter>
  static void count(Counter& counter) {
    __atomic_store_n(&counter, counter + 1, __ATOMIC_RELAXED);
  }
};

}  // namespace minimpi
