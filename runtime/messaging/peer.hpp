// Our side of the protocol in packet.hpp, with one other rank.
#pragma once

#include <unordered_map>

#include "runtime/messaging/matcher.hpp"
#include "runtime/messaging/outbox.hpp"
#include "runtime/messaging/packet_reader.hpp"

namespace minimpi {

class Peer final : public PacketReader<Peer> {
 public:
  // `allowance` is how much of the other's memory either rank may fill with unexpected messages.
  Peer(int rank, Transport& transport, Matcher& matcher, std::vector<Outbox*>& backlog,
       size_t allowance);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] bool is_small(size_t size) const { return size <= eager_limit_; }
  [[nodiscard]] bool has_credit_for(size_t size) const { return cost_of(size) <= credit_; }
  [[gnu::always_inline]] void send_eagerly(Request& send, Slice data, MatchBits match_bits) {
    credit_ -= cost_of(data.size());
    const Envelope envelope{PacketKind::eager, match_bits.context, match_bits.source,
                            match_bits.tag, static_cast<uint32_t>(data.size())};
    data.has_gaps() ? outbox_.post_with_gaps(envelope, send.buffer, send)
                    : outbox_.post(envelope, data.bytes(), &send);
  }
  void send_rts(Request& send, bool must_be_read = false);
  void cancel(const Request& send);

  void deliver(std::unique_ptr<Unexpected> message, Request& receive);
  // Something could complete with no further packet from the other side.
  [[nodiscard]] bool has_work() const { return !outbox_.empty() || !receiving_.empty(); }
  [[nodiscard]] uint64_t packets_sent() const { return outbox_.packets_sent(); }

 private:
  friend PacketReader<Peer>;

  struct Sending {
    Request* request;
    Region region;
    bool by_read;
  };
  struct Receiving {
    Request* request;
    size_t offset = 0;
  };

  static size_t cost_of(size_t size) { return size + sizeof(Unexpected) + 32; }

  bool take_whole(const Envelope& envelope, Bytes body) {
    Request* receive = envelope.kind == PacketKind::eager
                           ? matcher_.take_receive(envelope.match_bits().from(rank_))
                           : nullptr;
    if (receive == nullptr) return false;
    receive->match(envelope.match_bits(), body.size());
    receive->buffer.copy_from(body.first(receive->received()));
    finish_eager(*receive);
    return true;
  }
  Slice begin_packet(const Envelope& envelope);
  void end_packet(const Envelope& envelope);
  void fetched(uint32_t id, size_t count) override;

  Slice begin_eager(const Envelope& envelope);
  void finish_eager(Request& receive) {
    credit_owed_ += cost_of(receive.message_size);
    receive.complete();
    if (credit_owed_ >= allowance_ / 4) return_credit();
  }
  void return_credit();
  bool is_worth_registering(Slice buffer);
  void on_rts(const MatchBits& match_bits, const Transfer& rts);
  void on_cts(const Transfer& cts);
  void on_fin(uint32_t id);
  void on_cancel(uint32_t id);
  void on_cancelled(uint32_t id);
  Request& end_send(uint32_t id);
  void on_data(uint32_t id, size_t count);
  void accept(const Transfer& rts, Request& receive);
  void fetch_or_answer(uint32_t id, const Region& region);
  // With a CTS, or a FIN if nothing is left.
  void answer(uint32_t id, bool can_fetch);

  int rank_;
  Matcher& matcher_;
  Outbox outbox_;
  size_t allowance_;
  size_t eager_limit_;
  size_t credit_;
  size_t credit_owed_ = 0;

  // Where the packet that is arriving goes.
  Request* filling_ = nullptr;
  Unexpected* buffering_ = nullptr;
  Transfer transfer_;

  uint32_t next_id_ = 0;
  std::unordered_map<uint32_t, Sending> sending_;
  std::unordered_map<uint32_t, Receiving> receiving_;
};

}  // namespace minimpi
