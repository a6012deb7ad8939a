// Cuts a stream into packets, and copies each body straight to where its handler wants it.
#pragma once

#include <cstring>

#include "runtime/datatypes/slice.hpp"
#include "runtime/messaging/packet.hpp"

namespace minimpi {

// Handler has:
//   Slice begin_packet(const Envelope&)   room for the body; what does not fit is dropped
//   void end_packet(const Envelope&)
//   bool take_whole(const Envelope&, Bytes body)   a short cut for both, which it may decline
template <class Handler>
class PacketReader : public Reader {
 public:
  void receive(Bytes bytes) final {
    if (envelope_filled_ == 0 && bytes.size() >= sizeof envelope_) {
      Envelope envelope;
      std::memcpy(&envelope, bytes.data(), sizeof envelope);
      const Bytes body = bytes.subspan(sizeof envelope);
      if (body.size() == envelope.body_size &&
          static_cast<Handler*>(this)->take_whole(envelope, body)) {
        ++packets_received_;
        return;
      }
    }
    receive_in_pieces(bytes);
  }

  MutableBytes landing() final { return room_.has_gaps() ? MutableBytes{} : room_left().bytes(); }

  void landed(size_t count) final {
    body_read_ += count;
    if (body_read_ < envelope_.body_size) return;
    envelope_filled_ = 0;
    room_ = {};
    ++packets_received_;
    static_cast<Handler*>(this)->end_packet(envelope_);
  }

  [[nodiscard]] uint64_t packets_received() const { return packets_received_; }

 protected:
  // Moves the body that is arriving, and has the rest follow it.
  void redirect(Slice room) {
    room.copy_from(room_.bytes().first(std::min(body_read_, room.size())));
    room_ = room;
  }

 private:
  [[nodiscard]] Slice room_left() const {
    return room_.subspan(std::min(body_read_, room_.size()));
  }

  [[gnu::noinline]] void receive_in_pieces(Bytes bytes) {
    while (!bytes.empty()) {
      if (envelope_filled_ < sizeof envelope_) {
        bytes = bytes.subspan(fill_envelope(bytes));
        if (envelope_filled_ < sizeof envelope_) return;
        body_read_ = 0;
        room_ = static_cast<Handler*>(this)->begin_packet(envelope_);
      }
      const size_t count = std::min<size_t>(bytes.size(), envelope_.body_size - body_read_);
      const Slice into = room_left();
      into.copy_from(bytes.first(std::min(count, into.size())));
      bytes = bytes.subspan(count);
      landed(count);
    }
  }

  size_t fill_envelope(Bytes bytes) {
    const size_t count = std::min(bytes.size(), sizeof envelope_ - envelope_filled_);
    std::memcpy(reinterpret_cast<std::byte*>(&envelope_) + envelope_filled_, bytes.data(), count);
    envelope_filled_ += count;
    return count;
  }

  Envelope envelope_{};
  size_t envelope_filled_ = 0;
  Slice room_;
  size_t body_read_ = 0;
  uint64_t packets_received_ = 0;
};

}  // namespace minimpi
