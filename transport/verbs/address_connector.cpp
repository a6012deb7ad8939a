#include <arpa/inet.h>

#include <map>

#include "common/codec.hpp"
#include "transport/verbs/connector.hpp"
#include "transport/verbs/query.hpp"

namespace minimpi::verbs {
namespace {

ibv_ah_attr path_to(const QueuePairAddress& peer, const PortChoice& choice) {
  ibv_ah_attr path{.dlid = peer.lid, .port_num = static_cast<uint8_t>(choice.port)};
  if (choice.fabric == Fabric::roce || choice.with_grh) {
    path.is_global = 1;
    path.grh.sgid_index = choice.gid_index;
    path.grh.hop_limit = 64;
    inet_pton(AF_INET6, peer.gid.c_str(), path.grh.dgid.raw);
  }
  return path;
}

class AddressConnector final : public Connector {
 public:
  AddressConnector(const PortChoice& choice, TransportOwner& owner)
      : context_(open_device(choice.device)), owner_(owner) {}

  [[nodiscard]] ibv_context* context() const override { return context_.get(); }
  Seconds tend(const Device& device, const Links& /*links*/) override {
    return retries_.run([&](RcLink& link) { join(link, device); });
  }

  void start(RcLink& link, const Device& device) override {
    const PortChoice& choice = device.choice();
    link.create_queue_pair();
    link.modify({.qp_state = IBV_QPS_INIT,
                 .pkey_index = static_cast<uint16_t>(choice.pkey_index),
                 .port_num = static_cast<uint8_t>(choice.port)},
                IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    link.post_receives();
    // A random start keeps the stray packets of an earlier job from being accepted.
    const auto first_packet = static_cast<uint32_t>(random_number() & 0xffffff);
    const QueuePairAddress& own = addresses_[link.peer()].own = {
        link.queue_pair_number(), first_packet,         device.lid(),
        choice.address,           link.receive_shape(), device.scratch().region()};
    owner_.send_oob(link.peer(), encode(own));
  }

  void receive_oob(RcLink& link, const Device& device, std::string_view message) override {
    addresses_.at(link.peer()).theirs = decode<QueuePairAddress>(message);
    retries_.attempt(link, [&] { join(link, device); });
  }

 private:
  struct Addresses {
    QueuePairAddress own;
    QueuePairAddress theirs;
  };

  // On RoCE the move to RTR fails if ARP does, and leaves the queue pair as it was.
  void join(RcLink& link, const Device& device) {
    auto& [own, theirs] = addresses_.at(link.peer());
    if (!own.ready) {
      link.modify({.qp_state = IBV_QPS_RTR,
                   .rq_psn = theirs.first_packet,
                   .dest_qp_num = theirs.queue_pair,
                   .ah_attr = path_to(theirs, device.choice())},
                  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
      link.modify({.qp_state = IBV_QPS_RTS, .sq_psn = own.first_packet},
                  IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
      link.learn_peer(theirs.receives, theirs.scratch);
      own.ready = true;
      owner_.send_oob(link.peer(), encode(own));
    }
    if (theirs.ready) link.open();
  }

  Context context_;
  TransportOwner& owner_;
  std::map<int, Addresses> addresses_;
  Retries retries_;
};

}  // namespace

std::unique_ptr<Connector> connect_by_address(const PortChoice& choice, TransportOwner& owner) {
  return std::make_unique<AddressConnector>(choice, owner);
}

}  // namespace minimpi::verbs
