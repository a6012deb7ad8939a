// The first bytes on every connection. Whoever lacks the job's secret is a stranger.
#pragma once

#include "transport/link.hpp"

namespace minimpi {

struct Greeting {
  uint64_t magic = kMagic;
  uint32_t protocol = kProtocol;
  int32_t from = -1;
  int32_t to = -1;
  // Half of the job's secret: it fits rdma_cm's private data, and whoever answers at a wrong
  // address does not learn enough to pose as a rank to an agent.
  std::array<char, 16> token{};
  uint32_t unused = 0;

  Greeting() = default;
  Greeting(const Identity& sender, int receiver);

  [[nodiscard]] bool is_for(const Identity& receiver) const;
};
static_assert(std::has_unique_object_representations_v<Greeting>);

}  // namespace minimpi
