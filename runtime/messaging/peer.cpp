#include "runtime/messaging/peer.hpp"

#include <utility>

namespace minimpi {
namespace {

MutableBytes room_of(const Request& receive) { return receive.buffer.first(receive.received()); }

}  // namespace

Peer::Peer(int rank, Transport& transport, Matcher& matcher, std::vector<Outbox*>& backlog,
           size_t allowance)
    : rank_(rank),
      matcher_(matcher),
      outbox_(transport, rank, backlog),
      allowance_(allowance),
      eager_limit_(std::min(transport.eager_limit(), allowance / 4)),
      credit_(allowance) {}

void Peer::offer(Request& send) {
  const size_t size = send.buffer.size();
  const Window window = is_small(size) ? Window{} : outbox_.link().expose(send.buffer);
  const uint32_t id = next_id_++;
  sending_[id] = {&send, window};
  outbox_.post(PacketKind::offer, send.label, {.id = id, .end = size, .window = window});
}

void Peer::retract(const Request& send) {
  const auto offered = std::ranges::find_if(
      sending_, [&](const auto& entry) { return entry.second.request == &send; });
  if (offered != sending_.end()) outbox_.post(PacketKind::retract, {}, {.id = offered->first});
}

MutableBytes Peer::begin_packet(const Envelope& envelope) {
  switch (envelope.kind) {
    case PacketKind::eager: return begin_eager(envelope);
    case PacketKind::data: {
      const Receiving& receiving = receiving_.at(envelope.tag);
      return receiving.request->buffer.subspan(receiving.offset, envelope.body_size);
    }
    case PacketKind::credit: return {};
    default: return std::as_writable_bytes(std::span(&transfer_, 1));
  }
}

void Peer::end_packet(const Envelope& envelope) {
  switch (envelope.kind) {
    case PacketKind::eager:
      buffering_ = nullptr;
      if (filling_ != nullptr) finish_eager(*std::exchange(filling_, nullptr));
      return;
    case PacketKind::offer: return on_offer(envelope.label(), transfer_);
    case PacketKind::ask: return on_ask(transfer_);
    case PacketKind::window: return fetch_or_ask(transfer_.id, transfer_.window);
    case PacketKind::data: return on_data(envelope.tag, envelope.body_size);
    case PacketKind::credit: credit_ += envelope.tag; return;
    case PacketKind::retract: return on_retract(transfer_.id);
    case PacketKind::retracted: return on_retracted(transfer_.id);
  }
}

MutableBytes Peer::begin_eager(const Envelope& envelope) {
  const size_t size = envelope.body_size;
  filling_ = matcher_.take_receive(envelope.label().from(rank_));
  if (filling_ != nullptr) {
    filling_->match(envelope.label(), size);
    return room_of(*filling_);
  }
  auto message = std::make_unique<Unexpected>(Unexpected{rank_, envelope.label(), size});
  if (size > 0) message->payload.reset(new std::byte[size]);
  buffering_ = &matcher_.keep(std::move(message));
  return {buffering_->payload.get(), size};
}

void Peer::return_credit() {
  const auto amount = static_cast<int32_t>(std::exchange(credit_owed_, 0));
  outbox_.post(Envelope{.kind = PacketKind::credit, .tag = amount}, {}, nullptr);
}

void Peer::deliver(std::unique_ptr<Unexpected> message, Request& receive) {
  receive.match(message->label, message->size);
  if (message->offer) {
    accept(*message->offer, receive);
  } else if (message.get() == buffering_) {
    redirect(room_of(receive));
    filling_ = &receive;
    buffering_ = nullptr;
  } else {
    std::copy_n(message->payload.get(), receive.received(), receive.buffer.begin());
    finish_eager(receive);
  }
}

void Peer::on_offer(const Label& label, const Transfer& offer) {
  if (Request* receive = matcher_.take_receive(label.from(rank_))) {
    receive->match(label, offer.end);
    accept(offer, *receive);
  } else {
    matcher_.keep(std::make_unique<Unexpected>(Unexpected{rank_, label, offer.end, offer}));
  }
}

void Peer::accept(const Transfer& offer, Request& receive) {
  receiving_[offer.id] = {&receive};
  fetch_or_ask(offer.id, offer.window);
}

void Peer::fetch_or_ask(uint32_t id, const Window& window) {
  const Receiving& receiving = receiving_.at(id);
  const MutableBytes rest = room_of(*receiving.request).subspan(receiving.offset);
  if (window.size == 0 || rest.empty()) return ask(id, !is_small(rest.size()));
  if (!outbox_.link().fetch(window, rest.first(std::min(rest.size(), window.size)), id)) {
    ask(id, false);
  }
}

void Peer::fetched(uint32_t id, size_t count) {
  Receiving& receiving = receiving_.at(id);
  receiving.offset += count;
  ask(id, count > 0 && !is_small(receiving.request->received() - receiving.offset));
}

void Peer::ask(uint32_t id, bool can_fetch) {
  const auto [receive, offset] = receiving_.at(id);
  // With nothing left to ask for, this is what completes the send, so the receive waits for it to
  // leave: our next call to MPI might be a long way off.
  const bool last = offset == receive->received();
  if (last) receiving_.erase(id);
  outbox_.post(PacketKind::ask, {}, {id, can_fetch ? 1U : 0U, offset, receive->received()},
               last ? receive : nullptr);
}

void Peer::on_ask(const Transfer& ask) {
  auto& [send, window] = sending_.at(ask.id);
  if (window.size > 0) outbox_.link().withdraw(window);
  const Bytes rest = send->buffer.subspan(ask.offset, ask.end - ask.offset);
  window = ask.can_fetch != 0 ? outbox_.link().expose(rest) : Window{};
  if (window.size > 0) {
    return outbox_.post(PacketKind::window, {}, {.id = ask.id, .window = window});
  }
  if (rest.empty()) {
    send->complete();
  } else {
    outbox_.stream(ask.id, rest, *send);
  }
  sending_.erase(ask.id);
}

void Peer::on_retract(uint32_t id) {
  Unexpected* unmatched = matcher_.find_offer(rank_, id);
  if (unmatched == nullptr) return;
  matcher_.take_message(*unmatched);
  outbox_.post(PacketKind::retracted, {}, {.id = id});
}

void Peer::on_retracted(uint32_t id) {
  const auto [send, window] = sending_.at(id);
  sending_.erase(id);
  if (window.size > 0) outbox_.link().withdraw(window);
  send->cancelled = true;
  send->complete();
}

void Peer::on_data(uint32_t id, size_t count) {
  auto& [receive, offset] = receiving_.at(id);
  offset += count;
  if (offset < receive->received()) return;
  receive->complete();
  receiving_.erase(id);
}

}  // namespace minimpi
