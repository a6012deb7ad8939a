// One rank's connection to the PMIx server, which passes through the agent.
#pragma once

#include <array>

#include "launcher/spawn/event_loop.hpp"

namespace minimpi {

// libpmix cannot be handed a socket that is already listening. So the agent listens, and once the
// server is up, copies each caller's bytes to it and back without reading them.
class Relay {
 public:
  explicit Relay(Fd caller) : ends_{End{std::move(caller)}} {}

  // Call before each turn, from when the server listens on `port`.
  void watch(EventLoop& loop, uint16_t port);
  // One end has hung up, and the other has all that it sent.
  [[nodiscard]] bool finished() const;

 private:
  struct End {
    Fd socket;
    std::string unsent;  // to this end
    bool hung_up = false;
  };

  static void flush(End& end);

  std::array<End, 2> ends_;  // the caller, and the server
};

}  // namespace minimpi
