// A send or a receive. It must stay where it is while it is pending.
#pragma once

#include "runtime/messaging/list.hpp"
#include "runtime/messaging/packet.hpp"

namespace minimpi {

struct Request {
  bool pending = false;
  MutableBytes buffer;  // a send's is never written
  Label label;          // a receive's is what it wants, and then what it got
  size_t message_size = 0;

  // While it waits for a match.
  uint64_t posted_at = 0;
  Hook<Request> hook;

  [[nodiscard]] bool truncated() const { return message_size > buffer.size(); }
  [[nodiscard]] size_t received() const { return std::min(message_size, buffer.size()); }
};

}  // namespace minimpi
