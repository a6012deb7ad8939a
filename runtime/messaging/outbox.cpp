#include "runtime/messaging/outbox.hpp"

namespace minimpi {
namespace {

uint32_t next_data_size(Slice rest) { return std::min<size_t>(rest.size(), 1 << 20); }

}  // namespace

Outbox::Packet& Outbox::hold(const Packet& packet) {
  if (waiting_.empty()) backlog_.push_back(this);
  return waiting_.emplace_back(packet);
}

void Outbox::post_with_gaps(Envelope envelope, Slice body, Request& completes) {
  Packet packet{envelope, body, &completes};
  if (waiting_.empty() && write_rest(packet)) {
    ++packets_sent_;
    completes.complete();
  } else {
    hold(packet);
  }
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

void Outbox::stream(uint32_t transfer, Slice data, Request& completes) {
  hold({Envelope{PacketKind::data, 0, 0, static_cast<int32_t>(transfer), next_data_size(data)},
        data, &completes});
}

Bytes Outbox::pack_start_of(Slice rest) {
  if (packed_.empty()) {
    const size_t most = transport_.write_size();
    if (!packing_) packing_ = std::make_unique_for_overwrite<std::byte[]>(most);
    const MutableBytes room(packing_.get(), std::min(rest.size(), most));
    rest.copy_to(room);
    packed_ = room;
  }
  return packed_;
}

bool Outbox::write_rest(Packet& packet) {
  while (packet.written < sizeof(Envelope) + packet.envelope.body_size) {
    const Bytes head =
        bytes_of(packet.envelope).subspan(std::min(packet.written, sizeof(Envelope)));
    const Slice rest = packet.body.first(packet.envelope.body_size)
                           .subspan(packet.written + head.size() - sizeof(Envelope));
    const Bytes body = rest.has_gaps() ? pack_start_of(rest) : rest.bytes();
    const size_t written = link().write(head, body);
    packet.written += written;
    if (rest.has_gaps() && written > head.size()) packed_ = packed_.subspan(written - head.size());
    if (written < head.size() + body.size()) return false;
  }
  packing_.reset();
  return true;
}

bool Outbox::flush() {
  bool moved = false;
  while (!waiting_.empty()) {
    Packet& packet = waiting_.front();
    const size_t before = packet.written;
    if (!write_rest(packet)) return moved || packet.written > before;

    moved = true;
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
