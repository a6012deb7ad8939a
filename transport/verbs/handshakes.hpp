// What the two ends of a queue pair tell each other in order to connect.
#pragma once

#include "transport/greeting.hpp"
#include "transport/link.hpp"

namespace minimpi::verbs {

// The receive buffers that one end of a link posts.
struct ReceiveShape {
  uint16_t count = 0;
  uint16_t size = 0;
};

// Each end sends its address at the start, and again once it can receive. Sending any earlier would
// run out of retries if the peer had left MPI in between.
struct QueuePairAddress {
  uint32_t queue_pair = 0;
  uint32_t first_packet = 0;
  uint16_t lid = 0;
  std::string gid;
  ReceiveShape receives;
  Region scratch;
  bool ready = false;
  MINIMPI_FIELDS(queue_pair, first_packet, lid, gid, receives, scratch, ready)
};

// In rdma_cm's request, and in its reply.
struct PrivateData {
  Greeting greeting;
  ReceiveShape receives;
  uint32_t scratch_rkey = 0;
  uint64_t scratch_address = 0;
};
static_assert(sizeof(PrivateData) <= 56, "the most that InfiniBand carries in a request");

}  // namespace minimpi::verbs
