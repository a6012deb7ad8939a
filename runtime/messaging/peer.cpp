#include "runtime/messaging/peer.hpp"

#include <utility>

namespace minimpi {
namespace {

Slice room_of(const Request& receive) { return receive.buffer.first(receive.received()); }

}  // namespace

Peer::Peer(int rank, Transport& transport, Matcher& matcher, std::vector<Outbox*>& backlog,
           size_t allowance)
    : rank_(rank),
      matcher_(matcher),
      outbox_(transport, rank, backlog),
      allowance_(allowance),
      eager_limit_(std::min(transport.eager_limit(), allowance / 4)),
      credit_(allowance) {}

bool Peer::is_worth_registering(Slice buffer) {
  return !buffer.has_gaps() && outbox_.link().is_worth_registering(buffer.bytes());
}

void Peer::send_rts(Request& send, bool must_be_read) {
  const size_t size = send.buffer.size();
  const bool by_read = must_be_read || (!is_small(size) && is_worth_registering(send.buffer));
  const Region region =
      by_read ? outbox_.link().register_region(send.buffer.bytes(), {}) : Region{};
  const uint32_t id = send.transfer = next_id_++;
  sending_[id] = {&send, region, by_read};
  outbox_.post(PacketKind::rts, send.match_bits, {.id = id, .end = size, .region = region});
}

void Peer::cancel(const Request& send) {
  const auto found = sending_.find(send.transfer);
  if (found == sending_.end() || found->second.request != &send) return;
  outbox_.post(PacketKind::cancel, {}, {.id = send.transfer});
}

Slice Peer::begin_packet(const Envelope& envelope) {
  switch (envelope.kind) {
    case PacketKind::eager: return begin_eager(envelope);
    case PacketKind::data: {
      const Receiving& receiving = receiving_.at(envelope.tag);
      return receiving.request->buffer.subspan(receiving.offset, envelope.body_size);
    }
    case PacketKind::credit: return {};
    default: return MutableBytes(std::as_writable_bytes(std::span(&transfer_, 1)));
  }
}

void Peer::end_packet(const Envelope& envelope) {
  switch (envelope.kind) {
    case PacketKind::eager:
      buffering_ = nullptr;
      if (filling_ != nullptr) finish_eager(*std::exchange(filling_, nullptr));
      return;
    case PacketKind::rts: return on_rts(envelope.match_bits(), transfer_);
    case PacketKind::cts: return on_cts(transfer_);
    case PacketKind::fin: return on_fin(transfer_.id);
    case PacketKind::region: return fetch_or_answer(transfer_.id, transfer_.region);
    case PacketKind::data: return on_data(envelope.tag, envelope.body_size);
    case PacketKind::credit: credit_ += envelope.tag; return;
    case PacketKind::cancel: return on_cancel(transfer_.id);
    case PacketKind::cancelled: return on_cancelled(transfer_.id);
  }
}

Slice Peer::begin_eager(const Envelope& envelope) {
  const size_t size = envelope.body_size;
  filling_ = matcher_.take_receive(envelope.match_bits().from(rank_));
  if (filling_ != nullptr) {
    filling_->match(envelope.match_bits(), size);
    return room_of(*filling_);
  }
  auto message = std::make_unique<Unexpected>(Unexpected{rank_, envelope.match_bits(), size});
  if (size > 0) message->payload.reset(new std::byte[size]);
  buffering_ = &matcher_.keep(std::move(message));
  return MutableBytes(buffering_->payload.get(), size);
}

void Peer::return_credit() {
  const auto amount = static_cast<int32_t>(std::exchange(credit_owed_, 0));
  outbox_.post(Envelope{.kind = PacketKind::credit, .tag = amount}, {}, nullptr);
}

void Peer::deliver(std::unique_ptr<Unexpected> message, Request& receive) {
  receive.match(message->match_bits, message->size);
  if (message->rts) {
    accept(*message->rts, receive);
  } else if (message.get() == buffering_) {
    redirect(room_of(receive));
    filling_ = &receive;
    buffering_ = nullptr;
  } else {
    receive.buffer.copy_from({message->payload.get(), receive.received()});
    finish_eager(receive);
  }
}

void Peer::on_rts(const MatchBits& match_bits, const Transfer& rts) {
  if (Request* receive = matcher_.take_receive(match_bits.from(rank_))) {
    receive->match(match_bits, rts.end);
    accept(rts, *receive);
  } else {
    matcher_.keep(std::make_unique<Unexpected>(Unexpected{rank_, match_bits, rts.end, rts}));
  }
}

void Peer::accept(const Transfer& rts, Request& receive) {
  receiving_[rts.id] = {&receive};
  // A small message comes with a region only if its sender wants reads tested.
  if (is_small(rts.end) || is_worth_registering(room_of(receive))) {
    return fetch_or_answer(rts.id, rts.region);
  }
  answer(rts.id, false);
}

void Peer::fetch_or_answer(uint32_t id, const Region& region) {
  const Receiving& receiving = receiving_.at(id);
  const Slice rest = room_of(*receiving.request).subspan(receiving.offset);
  if (region.size == 0 || rest.empty()) return answer(id, !is_small(rest.size()));
  if (!outbox_.link().fetch(region, rest.bytes(), id)) answer(id, false);
}

void Peer::fetched(uint32_t id, size_t count) {
  Receiving& receiving = receiving_.at(id);
  receiving.offset += count;
  answer(id, count > 0 && !is_small(receiving.request->received() - receiving.offset));
}

void Peer::answer(uint32_t id, bool can_fetch) {
  const auto [receive, offset] = receiving_.at(id);
  if (offset < receive->received()) {
    return outbox_.post(PacketKind::cts, {},
                        {id, can_fetch ? 1U : 0U, offset, receive->received()});
  }
  // The FIN is what completes the send, so the receive completes only once it has left: our next
  // call to MPI might be a long way off.
  receiving_.erase(id);
  outbox_.post(PacketKind::fin, {}, {.id = id}, receive);
}

void Peer::on_cts(const Transfer& cts) {
  auto& [send, region, by_read] = sending_.at(cts.id);
  const Region previous = region;
  const Slice rest = send->buffer.subspan(cts.offset, cts.end - cts.offset);
  region = by_read && cts.can_fetch != 0 ? outbox_.link().register_region(rest.bytes(), previous)
                                         : Region{};
  if (previous.size > 0) outbox_.link().deregister_region(previous);
  if (region.size > 0) {
    return outbox_.post(PacketKind::region, {}, {.id = cts.id, .region = region});
  }
  outbox_.stream(cts.id, rest, *send);
  sending_.erase(cts.id);
}

Request& Peer::end_send(uint32_t id) {
  const auto [send, region, by_read] = sending_.at(id);
  sending_.erase(id);
  if (region.size > 0) outbox_.link().deregister_region(region);
  return *send;
}

void Peer::on_fin(uint32_t id) { end_send(id).complete(); }

void Peer::on_cancel(uint32_t id) {
  Unexpected* unmatched = matcher_.find_rts(rank_, id);
  if (unmatched == nullptr) return;
  matcher_.take_message(*unmatched);
  outbox_.post(PacketKind::cancelled, {}, {.id = id});
}

void Peer::on_cancelled(uint32_t id) {
  Request& send = end_send(id);
  send.cancelled = true;
  send.complete();
}

void Peer::on_data(uint32_t id, size_t count) {
  auto& [receive, offset] = receiving_.at(id);
  offset += count;
  if (offset < receive->received()) return;
  outbox_.link().end_fetching(id);
  receive->complete();
  receiving_.erase(id);
}

}  // namespace minimpi
