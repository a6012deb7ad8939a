// How a rank divides its memlock limit, so that talking to every peer still fits under it.
#pragma once

#include <algorithm>

#include "transport/verbs/handshakes.hpp"

namespace minimpi::verbs {

// An 8 KiB message fits in one frame, with its headers.
inline constexpr uint32_t kLongestFrame = 8192 + 64;
inline constexpr uint32_t kMostReceives = 32;

class Allowance {
 public:
  // A low limit is no reason to refuse, since CAP_IPC_LOCK lifts it: let the kernel decide.
  Allowance(uint64_t memlock, int peers)
      : limit_(std::max<uint64_t>(memlock, 1 << 20)), peers_(std::max(peers, 1)) {}

  [[nodiscard]] uint32_t send_buffers() const {
    return std::min<uint64_t>(limit_ / 8 / kLongestFrame, 64);
  }
  // Bytes of the program's memory, at any one time.
  [[nodiscard]] uint64_t regions() const { return limit_ / 4; }

  // Most ranks of a large job talk to a few neighbours. So up to a quarter of the budget gives the
  // first links all that they can use, and the rest is shared among every peer that may follow.
  [[nodiscard]] ReceiveShape receives_of_link(uint64_t number) const {
    constexpr uint64_t kFull = kMostReceives * kLongestFrame;
    const uint64_t budget = std::min<uint64_t>(limit_ / 2, 32 << 20);
    const uint64_t favoured = budget / 4 / kFull;
    const uint64_t bytes = number < favoured || peers_ <= favoured
                               ? kFull
                               : (budget - favoured * kFull) / (peers_ - favoured);
    const uint64_t count = std::clamp<uint64_t>(bytes / kLongestFrame, 8, kMostReceives);
    const uint64_t size = bytes / count >= kLongestFrame
                              ? kLongestFrame
                              : std::max<uint64_t>(bytes / count / 512 * 512, 512);
    return {static_cast<uint16_t>(count), static_cast<uint16_t>(size)};
  }

 private:
  uint64_t limit_;
  uint64_t peers_;
};

}  // namespace minimpi::verbs
