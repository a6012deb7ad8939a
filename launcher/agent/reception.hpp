// The socket on which ranks call their agent. Wrappers close inherited descriptors, so ranks find
// it by name; anyone on the node can, and so a caller counts for nothing until it shows the secret.
#pragma once

#include <list>

#include "common/rank_messages.hpp"
#include "launcher/spawn/event_loop.hpp"

namespace minimpi {

class Reception {
 public:
  using OnHello = std::function<void(const Hello&, Channel)>;

  Reception(const Secret& secret, size_t ranks, OnHello on_hello);

  [[nodiscard]] const std::string& socket_name() const { return name_; }
  void watch(EventLoop& loop);

 private:
  void accept_caller();
  void hear(std::optional<Channel>& caller);

  Secret secret_;
  size_t most_callers_;
  OnHello on_hello_;
  Fd listener_;
  std::string name_;
  std::list<std::optional<Channel>> callers_;  // oldest first
};

}  // namespace minimpi
