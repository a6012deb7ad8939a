// Wakes a sleeping rank of the same node. A datagram socket can be polled beside the network's
// descriptors, and one of them rings any number of peers.
//
// No wake-up is lost: a writer publishes, fences and looks for a sleeper, while a sleeper
// announces itself, fences and looks for data. But that fence stalls a writer until it owns the
// cache line. So a busy rank declares that it is polling, which lets its writers skip the fence,
// and before it next sleeps it has the kernel run the fence on their processors, with membarrier.
#pragma once

#include <array>
#include <atomic>

#include "common/fd.hpp"

namespace minimpi {

// What other ranks see of a doorbell, in shared memory.
struct SleepFlag {
  enum class State : uint32_t { awake, polling, asleep };

  std::atomic<State> state;
  std::array<char, 8> socket_name;
};

class Doorbell {
 public:
  explicit Doorbell(SleepFlag& own);

  // Call it after publishing anything that the other rank may be waiting for.
  void wake(SleepFlag& other) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (has_membarrier_ &&
        other.state.load(std::memory_order_relaxed) == SleepFlag::State::polling) {
      return;
    }
    ring_if_asleep(other);
  }

  // Call it whenever data has come.
  void count_traffic() {
    if (++traffic_since_sleep_ == kPollingAfter && has_membarrier_) {
      own_.state = SleepFlag::State::polling;
    }
  }
  void arm();
  void disarm();
  [[nodiscard]] int descriptor() const { return receiver_.get(); }

 private:
  // membarrier interrupts every running rank, so it has to be rare.
  static constexpr uint64_t kPollingAfter = 1024;

  void ring_if_asleep(SleepFlag& other);

  SleepFlag& own_;
  Fd receiver_;
  Fd sender_;
  bool has_membarrier_;
  uint64_t traffic_since_sleep_ = 0;
};

}  // namespace minimpi
