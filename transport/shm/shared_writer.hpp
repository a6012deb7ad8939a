// Copies into memory that another core is about to read.
//
// If the two cores share a cache, ordinary stores are fastest. If not, each waits to take its line
// back from the reader, and non-temporal stores are three times as fast.
#pragma once

#include <atomic>

#include "common/clock.hpp"
#include "transport/copy.hpp"
#include "transport/shm/autotuner.hpp"

namespace minimpi {

class SharedWriter {
 public:
  // Below this, the wait for non-temporal stores to finish costs more than they save.
  static constexpr size_t kShortest = 3 << 10;

  void copy(Bytes from, MutableBytes to) {
    if (from.size() < kShortest) return copy_bytes(from, to);
    const auto routine = tuner_.takes_other_way() ? copy_past_cache : copy_long;
    if (!tuner_.in_trial()) {
      routine(from, to.data());
      return tuner_.count();
    }
    const Seconds start = now();
    routine(from, to.data());
    // A read-modify-write waits for the stores before it, which would otherwise go untimed.
    timed_copies_.fetch_add(1);
    tuner_.record((now() - start) / static_cast<double>(from.size()));
  }

 private:
  // The margin is for the reader, who is slower from memory than from a cache.
  Autotuner tuner_{0.55, 1024};
  static inline std::atomic<unsigned> timed_copies_;
};

}  // namespace minimpi
