// Packets on their way into one link, in order. Those that do not fit yet wait here.
#pragma once

#include <list>

#include "runtime/messaging/request.hpp"

namespace minimpi {

class Outbox {
 public:
  // An outbox is in `backlog` for as long as it has packets waiting.
  Outbox(Transport& transport, int peer, std::vector<Outbox*>& backlog)
      : transport_(transport), peer_(peer), backlog_(backlog) {}

  Link& link() {
    if (link_ == nullptr) link_ = &transport_.link(peer_);
    return *link_;
  }

  // `completes`, if not null, stops being pending once the body has been copied.
  // Passed in registers, the envelope reaches memory as two whole words.
  [[gnu::noinline]] void post(Envelope envelope, Bytes body, Request* completes) {
    const size_t written = waiting_.empty() ? link().write(bytes_of(envelope), body) : 0;
    if (written < sizeof envelope + body.size()) {
      hold({envelope, body, completes, written});
      return;
    }
    ++packets_sent_;
    if (completes != nullptr) completes->complete();
  }
  void post_with_gaps(Envelope envelope, Slice body, Request& completes);
  void post(PacketKind kind, const MatchBits& match_bits, const Transfer& transfer,
            Request* completes = nullptr);
  // Sends data packets, between which other packets can pass.
  void stream(uint32_t transfer, Slice data, Request& completes);

  // True if anything was written.
  bool flush();
  [[nodiscard]] bool empty() const { return waiting_.empty(); }
  [[nodiscard]] uint64_t packets_sent() const { return packets_sent_; }

 private:
  struct Packet {
    Envelope envelope;
    Slice body;  // of a stream, all that is left
    Request* completes;
    size_t written = 0;
    Transfer own_body;
  };

  Packet& hold(const Packet& packet);
  // False if the link has no room for all of it.
  bool write_rest(Packet& packet);
  Bytes pack_start_of(Slice rest);

  Transport& transport_;
  int peer_;
  std::vector<Outbox*>& backlog_;
  Link* link_ = nullptr;
  uint64_t packets_sent_ = 0;
  std::list<Packet> waiting_;
  // A body with gaps is packed here, a piece at a time, so the peer unpacks one while we pack the
  // next.
  std::unique_ptr<std::byte[]> packing_;
  Bytes packed_;  // and not yet written
};

}  // namespace minimpi
