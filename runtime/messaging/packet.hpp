// What ranks write into a link: packets, each an envelope and a body.
//
// A small message is one `eager` packet, if the sender has credit for the room that it might take
// up at the receiver. Any other message waits at the sender:
//
//   offer   ->        its label and size, perhaps with a window on its start
//           <- ask    "I have this much"; sent once a receive matches, and after each fetch
//   window  ->        the next piece to fetch, or
//   data    -> ...    all the rest, through the stream
//
// To cancel a send:
//
//   retract ->               ignored if a receive has matched the offer
//           <- retracted
#pragma once

#include "runtime/messaging/index.hpp"
#include "transport/link.hpp"

namespace minimpi {

struct Label {
  uint32_t context = 0;
  int source = MPI_ANY_SOURCE;  // as numbered in the communicator; but see Team::agree_on
  int tag = MPI_ANY_TAG;

  // The source is not matched, since the link tells who the sender is.
  [[nodiscard]] Pattern from(int sender) const { return {context, sender, tag}; }
};

enum class PacketKind : uint32_t { eager, offer, ask, window, data, credit, retract, retracted };

struct Envelope {
  PacketKind kind : 8;
  uint32_t context : 24;
  int32_t source;
  int32_t tag;  // in a data packet, the transfer's id; in a credit packet, the amount
  uint32_t body_size;

  [[nodiscard]] Label label() const { return {context, source, tag}; }
};
static_assert(sizeof(Envelope) == 16);

// The body of every packet but eager, data and credit ones.
struct Transfer {
  uint32_t id = 0;
  uint32_t can_fetch = 0;
  uint64_t offset = 0;
  uint64_t end = 0;
  Window window;
};

}  // namespace minimpi
