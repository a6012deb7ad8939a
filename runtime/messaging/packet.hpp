// What ranks write into a link: packets, each an envelope and a body.
//
// A small message is one `eager` packet, if the sender has credit for the room that it might take
// up at the receiver. Any other message waits at the sender, and goes by rendezvous:
//
//   rts    ->         ready to send: match bits and size, perhaps with a registered region
//                     Once a receive matches, the receiver reads that region, and answers either
//          <- fin     it has all that it wants; or
//          <- cts     clear to send from this offset. The sender then goes on with either
//   region ->         the next piece to read, which is answered in the same way; or
//   data   -> ...     all the rest, through the stream
//
// To cancel a send:
//
//   cancel ->               ignored if a receive has matched the rts
//          <- cancelled
#pragma once

#include "runtime/messaging/index.hpp"
#include "transport/link.hpp"

namespace minimpi {

struct MatchBits {
  uint32_t context = 0;
  int source = MPI_ANY_SOURCE;  // as numbered in the communicator; but see Team::agree_on
  int tag = MPI_ANY_TAG;

  // The source is not matched, since the link tells who the sender is.
  [[nodiscard]] Pattern from(int sender) const { return {context, sender, tag}; }
};

enum class PacketKind : uint32_t { eager, rts, cts, fin, region, data, credit, cancel, cancelled };

struct Envelope {
  PacketKind kind : 8;
  uint32_t context : 24;
  int32_t source;
  int32_t tag;  // in a data packet, the transfer's id; in a credit packet, the amount
  uint32_t body_size;

  [[nodiscard]] MatchBits match_bits() const { return {context, source, tag}; }
};
static_assert(sizeof(Envelope) == 16);

// The body of every packet but eager, data and credit ones.
struct Transfer {
  uint32_t id = 0;
  uint32_t can_fetch = 0;
  uint64_t offset = 0;
  uint64_t end = 0;
  Region region;
};

}  // namespace minimpi
