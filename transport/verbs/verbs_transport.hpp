// Between nodes, over InfiniBand, RoCE or iWARP.
#pragma once

#include "transport/verbs/connector.hpp"

namespace minimpi::verbs {

class VerbsTransport final : public Network {
 public:
  VerbsTransport(const PortChoice& choice, const Settings& settings, const Identity& identity,
                 TransportOwner& owner);

  Link& link(int peer) override { return link_to(peer); }
  bool progress() override;
  Seconds tend() override;
  void arm() override;
  void disarm() override {}
  [[nodiscard]] int descriptor() const override { return poller_.descriptor(); }
  [[nodiscard]] size_t eager_limit() const override { return 32 << 10; }
  [[nodiscard]] uint16_t listening_port() const override { return connector_->listening_port(); }
  void receive_oob(int peer, std::string_view message) override;

 private:
  RcLink& link_to(int peer);
  void read_device_event();
  Seconds watch_links();

  TransportOwner& owner_;
  Poller poller_;
  std::unique_ptr<Connector> connector_;
  Device device_;
  std::vector<std::unique_ptr<RcLink>> links_;  // by link number
  std::unordered_map<int, RcLink*> by_peer_;
  Seconds next_watch_ = 0;
};

}  // namespace minimpi::verbs
