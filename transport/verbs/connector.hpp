// The two ways to join a pair of queue pairs.
#pragma once

#include <functional>
#include <map>

#include "transport/poller.hpp"
#include "transport/verbs/rc_link.hpp"

namespace minimpi::verbs {

class Connector {
 public:
  // Finds or makes the link to a peer; a new one is passed to start().
  using Links = std::function<RcLink&(int peer)>;

  virtual ~Connector() = default;

  // The opened device, which is valid for as long as the connector.
  [[nodiscard]] virtual ibv_context* context() const = 0;

  virtual void start(RcLink& link, const Device& device) = 0;
  virtual void receive_oob(RcLink& link, const Device& device, std::string_view message) = 0;
  virtual Seconds tend(const Device& device, const Links& links) = 0;
};

// By LID or GID, swapped out of band. InfiniBand needs no IPoIB for it; iWARP cannot do it.
std::unique_ptr<Connector> connect_by_address(const PortChoice& choice, TransportOwner& owner);

// By rdma_cm, whose events will make `poller` readable.
std::unique_ptr<Connector> connect_by_cm(const PortChoice& choice, const Identity& identity,
                                         TransportOwner& owner, Poller& poller);

// A failed step takes the rank's time, as it may wait a second for ARP.
inline constexpr Seconds kRetryPause = 2;

// The links that an outage has kept from connecting.
class Retries {
 public:
  // Runs one step of connecting. If it fails, that is the link's fault and not the rank's.
  template <class Step>
  void attempt(RcLink& link, Step step) {
    try {
      step();
    } catch (const FailureError& error) {
      if (link.state() != LinkState::connecting || !may_pass(error.failure().error)) {
        return link.end(LinkState::broken, error.failure());
      }
      link.report_unreachable(error.failure());
      due_[&link] = now() + kRetryPause;
    }
  }

  // Attempts `step` on each link whose time has come. Returns how soon the next one's does.
  template <class Step>
  Seconds run(Step step) {
    for (const auto& [link, time] : std::map(due_)) {
      if (time > now()) continue;
      due_.erase(link);
      if (link->state() == LinkState::connecting) attempt(*link, [&, due = link] { step(*due); });
    }
    Seconds soonest = kForever;
    for (const auto& [link, time] : due_) soonest = std::min(soonest, time - now());
    return soonest;
  }

 private:
  static bool may_pass(int error) {
    return error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH || error == ENETDOWN;
  }

  std::map<RcLink*, Seconds> due_;
};

}  // namespace minimpi::verbs
