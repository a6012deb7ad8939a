#include "transport/verbs/verbs_transport.hpp"

namespace minimpi::verbs {

VerbsTransport::VerbsTransport(const PortChoice& choice, const Settings& settings,
                               const Identity& identity, TransportOwner& owner)
    : owner_(owner),
      connector_(choice.by_cm ? connect_by_cm(choice, identity, owner, poller_)
                              : connect_by_address(choice, owner)),
      device_(connector_->context(), choice, identity.remote_peers, settings.registration_cache) {
  set_nonblocking(device_.context()->async_fd);
  poller_.add(device_.context()->async_fd, EPOLLIN);
  poller_.add(device_.completion_descriptor(), EPOLLIN);
}

RcLink& VerbsTransport::link_to(int peer) {
  if (const auto found = by_peer_.find(peer); found != by_peer_.end()) return *found->second;
  RcLink& link =
      *links_.emplace_back(std::make_unique<RcLink>(device_, links_.size(), peer, owner_));
  by_peer_[peer] = &link;
  owner_.report({peer, LinkState::connecting});
  connector_->start(link, device_);
  return link;
}

void VerbsTransport::receive_oob(int peer, std::string_view message) {
  connector_->receive_oob(link_to(peer), device_, message);
}

bool VerbsTransport::progress() {
  bool moved = false;
  // By index, since a reader may open links and so add queues.
  for (size_t queue = 0; queue < device_.queues().size(); ++queue) {
    std::array<ibv_wc, 16> completions;
    const int count =
        ibv_poll_cq(device_.queues()[queue].get(), completions.size(), completions.data());
    if (count < 0) fail("ibv_poll_cq", EIO, device_.choice().device);
    for (const ibv_wc& completion : std::span(completions).first(count)) {
      links_[RcLink::link_number(completion)]->complete(completion);
      moved = true;
    }
  }
  device_.registrations().look_ahead();
  return moved;
}

Seconds VerbsTransport::tend() {
  for (const epoll_event& event : poller_.ready()) {
    if (event.data.fd == device_.completion_descriptor()) device_.acknowledge_completion_events();
    if (event.data.fd == device_.context()->async_fd) read_device_event();
  }
  device_.registrations().drop_stale();
  const Seconds connecting =
      connector_->tend(device_, [this](int peer) -> RcLink& { return link_to(peer); });
  return std::min(connecting, watch_links());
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
  for (const CompletionQueue& queue : device_.queues()) {
    succeed(ibv_req_notify_cq(queue.get(), 0), "ibv_req_notify_cq");
  }
}

// A queue pair's own errors also show as completions, where they are dealt with.
void VerbsTransport::read_device_event() {
  ibv_async_event event{};
  if (ibv_get_async_event(device_.context(), &event) != 0) {
    if (errno != EAGAIN) fail("ibv_get_async_event", errno, device_.choice().device);
    return;
  }
  ibv_ack_async_event(&event);
  switch (event.event_type) {
    case IBV_EVENT_DEVICE_FATAL:
    case IBV_EVENT_CQ_ERR: fail(device_.choice().device, 0, ibv_event_type_str(event.event_type));
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_SM_CHANGE:
      if (event.element.port_num != device_.choice().port) return;
      [[fallthrough]];
    case IBV_EVENT_QP_ACCESS_ERR: return device_.note_event(event.event_type);
    default: return;
  }
}

}  // namespace minimpi::verbs
