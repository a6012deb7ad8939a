#include "transport/verbs/verbs_transport.hpp"

namespace minimpi::verbs {
namespace {

// A low limit is no reason to refuse, since CAP_IPC_LOCK lifts it: let the kernel decide.
uint64_t lockable_bytes(const Identity& identity) {
  return std::min(std::max<uint64_t>(limit_of(RLIMIT_MEMLOCK).soft, 1 << 20), identity.most_locked);
}

}  // namespace

VerbsTransport::VerbsTransport(const std::vector<PortChoice>& rails, const Settings& settings,
                               const Identity& identity, TransportOwner& owner)
    : choices_(rails),
      identity_(identity),
      owner_(owner),
      allowance_(lockable_bytes(identity), identity.remote_peers),
      registrations_(allowance_.regions(), settings.registration_cache) {
  // If it is going to fail, then better in start-up. Several rails are each checked there.
  if (rails.size() == 1) rail(0);
}

VerbsTransport::Rail::Rail(const PortChoice& choice, VerbsTransport& transport)
    : connector(choice.by_cm ? connect_by_cm(choice, transport.identity_, transport.owner_,
                                             transport.poller_)
                             : connect_by_address(choice, transport.owner_)),
      device(connector->context(), choice, transport.identity_.remote_peers,
             transport.allowance_.send_buffers(transport.choices_.size())) {
  transport.poller_.add(device.event_descriptor(), EPOLLIN);
  transport.poller_.add(device.completion_descriptor(), EPOLLIN);
}

VerbsTransport::Rail& VerbsTransport::rail(int number) {
  return rails_.try_emplace(number, choices_.at(number), *this).first->second;
}

RcLink& VerbsTransport::link_to(int peer) {
  if (const auto found = by_peer_.find(peer); found != by_peer_.end()) return *found->second;
  auto& [connector, device] = rail(owner_.rail_to(peer));
  ibv_cq* queue = device.queue_for_new_link();
  if (std::ranges::count(queues_, queue) == 0) queues_.push_back(queue);
  const uint32_t number = links_.size();
  RcLink& link = *links_.emplace_back(std::make_unique<RcLink>(
      RcLink::Means{device, queue, registrations_, allowance_.receives_of_link(number)}, number,
      peer, owner_));
  by_peer_[peer] = &link;
  owner_.report({peer, LinkState::connecting});
  connector->start(link, device);
  return link;
}

void VerbsTransport::receive_oob(int peer, std::string_view message) {
  auto& [connector, device] = rail(owner_.rail_to(peer));
  connector->receive_oob(link_to(peer), device, message);
}

bool VerbsTransport::progress() {
  bool moved = false;
  // By index, since a reader may open links and so add queues.
  for (size_t queue = 0; queue < queues_.size(); ++queue) {  // NOLINT(modernize-loop-convert)
    std::array<ibv_wc, 16> completions;
    const int count = ibv_poll_cq(queues_[queue], completions.size(), completions.data());
    if (count < 0) fail("ibv_poll_cq", EIO, ibv_get_device_name(queues_[queue]->context->device));
    for (const ibv_wc& completion : std::span(completions).first(count)) {
      links_[RcLink::link_number(completion)]->complete(completion);
      moved = true;
    }
  }
  registrations_.look_ahead();
  return moved;
}

Seconds VerbsTransport::tend() {
  registrations_.drop_stale();
  const auto events = poller_.ready();
  Seconds soonest = kForever;
  for (auto& [number, open] : rails_) {
    auto& [connector, device] = open;
    for (const epoll_event& event : events) {
      if (event.data.fd == device.completion_descriptor()) device.acknowledge_completion_events();
      if (event.data.fd == device.event_descriptor()) device.read_event();
    }
    soonest = std::min(
        soonest, connector->tend(device, [this](int peer) -> RcLink& { return link_to(peer); }));
  }
  return std::min(soonest, watch_links());
}

Seconds VerbsTransport::watch_links() {
  const Seconds time = now();
  if (time < next_watch_) return next_watch_ - time;
  bool watching = false;
  for (const auto& link : links_) watching |= link->watch_completions();
  if (!watching) return kForever;
  next_watch_ = time + RcLink::kWatchPeriod;
  return RcLink::kWatchPeriod;
}

void VerbsTransport::arm() {
  for (ibv_cq* queue : queues_) succeed(ibv_req_notify_cq(queue, 0), "ibv_req_notify_cq");
}

}  // namespace minimpi::verbs
