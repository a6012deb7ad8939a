#include "runtime/messaging/outbox.hpp"

namespace minimpi {
namespace {

uint32_t next_data_size(Bytes rest) { return std::min<size_t>(rest.size(), 1 << 20); }

}  // namespace

Outbox::Packet& Outbox::hold(const Packet& packet) {
  if (waiting_.empty()) backlog_.push_back(this);
  return waiting_.emplace_back(packet);
}

void Outbox::post(PacketKind kind, const MatchBits& match_bits, const Transfer& transfer,
                  Request* completes) {
  post(Envelope{kind, match_bits.context, match_bits.source, match_bits.tag, sizeof transfer},
       bytes_of(transfer), completes);
  if (waiting_.empty()) return;
  Packet& held = waiting_.back();
  held.own_body = transfer;
  held.body = bytes_of(held.own_body);
}

void Outbox::stream(uint32_t transfer, Bytes data, Request& completes) {
  hold({Envelope{PacketKind::data, 0, 0, static_cast<int32_t>(transfer), next_data_size(data)},
        data, &completes});
}

bool Outbox::flush() {
  bool moved = false;
  while (!waiting_.empty()) {
    Packet& packet = waiting_.front();
    const size_t of_envelope = std::min(packet.written, sizeof(Envelope));
    const size_t written = link().write(
        bytes_of(packet.envelope).subspan(of_envelope),
        packet.body.first(packet.envelope.body_size).subspan(packet.written - of_envelope));
    moved |= written > 0;
    packet.written += written;
    if (packet.written < sizeof(Envelope) + packet.envelope.body_size) break;

    ++packets_sent_;
    packet.body = packet.body.subspan(packet.envelope.body_size);
    if (packet.body.empty()) {
      if (packet.completes != nullptr) packet.completes->complete();
      waiting_.pop_front();
    } else {
      packet.envelope.body_size = next_data_size(packet.body);
      packet.written = 0;
      waiting_.splice(waiting_.end(), waiting_, waiting_.begin());
    }
  }
  return moved;
}

}  // namespace minimpi
