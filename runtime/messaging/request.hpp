// A send or a receive. It must stay where it is while it is pending.
#pragma once

#include "runtime/datatypes/slice.hpp"
#include "runtime/messaging/index.hpp"
#include "runtime/messaging/packet.hpp"

namespace minimpi {

struct Request {
  bool pending = false;
  bool cancelled = false;
  uint32_t transfer = 0;  // of a send, once it has sent an RTS
  Slice buffer;           // a send's is never written
  MatchBits match_bits;   // a receive's is what it wants, and then what it got
  size_t message_size = 0;

  uint64_t posted_at = 0;  // 0 unless it waits for a match
  Entry<Request> posted;

  // For a request that nobody will wait for. It may destroy the request.
  void (*on_completion)(Request&) = nullptr;

  // A request is started only once.
  void start(Slice bytes, MatchBits first_bits) {
    pending = true;
    buffer = bytes;
    match_bits = first_bits;
  }
  void match(MatchBits got, size_t size) {
    match_bits = got;
    message_size = size;
  }
  void complete() {
    pending = false;
    if (on_completion != nullptr) [[unlikely]] {
      on_completion(*this);
    }
  }

  [[nodiscard]] bool truncated() const { return message_size > buffer.size(); }
  [[nodiscard]] size_t received() const { return std::min(message_size, buffer.size()); }
};

}  // namespace minimpi
