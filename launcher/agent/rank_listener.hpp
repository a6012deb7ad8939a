// The socket on which ranks call their agent. Wrappers close inherited descriptors, so ranks find
// it by name; anyone on the node can, and so a caller counts for nothing until it shows the secret.
#pragma once

#include <list>

#include "common/rank_messages.hpp"
#include "launcher/spawn/event_loop.hpp"

namespace minimpi {

class RankListener {
 public:
  using OnHello = std::function<void(const Hello&, Channel)>;

  RankListener(const Secret& secret, OnHello on_hello);

  [[nodiscard]] const std::string& socket_name() const { return name_; }
  void watch(EventLoop& loop);

 private:
  using Callers = std::list<std::optional<Channel>>;  // oldest first

  void accept_caller();
  void hear(std::optional<Channel>& caller);

  Secret secret_;
  OnHello on_hello_;
  Fd listener_;
  std::string name_;
  // Those that have yet to speak. A flood of strangers can push out only other strangers.
  Callers descendants_;
  Callers strangers_;
};

}  // namespace minimpi
