// The lower rank calls, once the higher has said out of band that it is listening for it.
// We own the queue pairs and move them ourselves: left to rdma_cm, they would take the caller's
// MTU instead of the job's, and retry for ever.
#include <fmt/format.h>

#include <map>

#include "common/codec.hpp"
#include "transport/verbs/connector.hpp"
#include "transport/verbs/query.hpp"

namespace minimpi::verbs {
namespace {

constexpr int kResolveMilliseconds = 3000;
constexpr int kRejectedForTimeout = 4;  // IB_CM_REJ_TIMEOUT

// A copy, since an event must be acknowledged before its id can be destroyed.
struct Event {
  rdma_cm_id* id;
  rdma_cm_event_type type;
  int status;
  PrivateData data;
};

std::optional<Event> next_event(rdma_event_channel* channel) {
  rdma_cm_event* raw = nullptr;
  if (rdma_get_cm_event(channel, &raw) != 0) return std::nullopt;
  Event event{raw->id, raw->event, raw->status};
  if (raw->param.conn.private_data_len >= sizeof event.data) {
    std::memcpy(&event.data, raw->param.conn.private_data, sizeof event.data);
  }
  rdma_ack_cm_event(raw);
  return event;
}

bool is_soft_iwarp(ibv_context* context) {
  constexpr uint32_t kVendor = 0x626d74;  // SIW_VENDOR_ID
  ibv_device_attr device{};
  succeed(ibv_query_device(context, &device), "ibv_query_device");
  return device.vendor_id == kVendor;
}

class CmConnector final : public Connector {
 public:
  CmConnector(const PortChoice& choice, const Identity& identity, TransportOwner& owner,
              Poller& poller)
      : identity_(identity),
        owner_(owner),
        own_address_(choice.address),
        traffic_class_(choice.traffic_class),
        channel_(checked(rdma_create_event_channel(), "rdma_create_event_channel")),
        listener_(make_id()) {
    checked(rdma_bind_addr(listener_.get(), own_address_.data()), "rdma_bind_addr", choice.address);
    if (listener_->verbs == nullptr) fail("rdma_bind_addr", ENODEV, choice.address);
    checked(rdma_listen(listener_.get(), 0), "rdma_listen", choice.address);
    needs_nudges_ = is_soft_iwarp(listener_->verbs);
    set_nonblocking(channel_->fd);
    poller.add(channel_->fd, EPOLLIN);
  }

  // librdmacm's own, on which all its connections arrive.
  [[nodiscard]] ibv_context* context() const override { return listener_->verbs; }

  void start(RcLink& link, const Device& /*device*/) override {
    link.create_queue_pair();
    owner_.send_oob(link.peer(), encode(Contact{{own_address_.text()},
                                                ntohs(rdma_get_src_port(listener_.get()))}));
  }

  void receive_oob(RcLink& link, const Device& /*device*/, std::string_view message) override {
    contacts_[link.peer()] = decode<Contact>(message);
    if (is_caller(link)) retries_.attempt(link, [&] { call(link); });
  }

  Seconds tend(const Device& device, const Links& links) override {
    while (const auto event = next_event(channel_.get())) {
      if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
        answer(*event, device, links);
      } else if (auto* link = static_cast<RcLink*>(event->id->context)) {
        retries_.attempt(*link, [&] { advance(*link, *event, device); });
      }
    }
    const Seconds retrying = retries_.run([&](RcLink& link) {
      if (is_caller(link)) call(link);
    });
    return std::min(retrying, nudge_unanswered());
  }

 private:
  struct Nudges {
    Seconds next;
    Seconds pause;
  };

  [[nodiscard]] bool is_caller(const RcLink& link) const { return identity_.rank < link.peer(); }

  [[nodiscard]] std::string whom(const RcLink& link) const {
    // Its request may overtake what it has said out of band.
    if (!contacts_.contains(link.peer())) return fmt::format("rank {}", link.peer());
    const Contact& contact = contacts_.at(link.peer());
    return fmt::format("{} port {}", contact.addresses.at(0), contact.port);
  }

  // This marks rdma_cm's own packets too, and on iWARP is the only way to mark any.
  ConnectionId make_id() {
    ConnectionId id = make_connection_id(channel_.get());
    if (traffic_class_) {
      checked(rdma_set_option(id.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &*traffic_class_, 1),
              "rdma_set_option");
    }
    return id;
  }

  rdma_cm_id* adopt(RcLink& link, ConnectionId id) {
    id->context = &link;
    if (ids_.contains(&link)) link.create_queue_pair();
    return (ids_[&link] = std::move(id)).get();
  }

  void call(RcLink& link) {
    const Contact& contact = contacts_.at(link.peer());
    SocketAddress destination(contact.addresses.at(0), contact.port);
    checked(rdma_resolve_addr(adopt(link, make_id()), own_address_.data(), destination.data(),
                              kResolveMilliseconds),
            "rdma_resolve_addr", whom(link));
  }

  void answer(const Event& event, const Device& device, const Links& links) {
    ConnectionId id(event.id);
    const Greeting& greeting = event.data.greeting;
    if (!greeting.is_for(identity_) || links(greeting.from).state() != LinkState::connecting) {
      rdma_reject(id.get(), nullptr, 0);
      return;
    }
    RcLink& link = links(greeting.from);
    retries_.attempt(link, [&] {
      adopt(link, std::move(id));
      move_through(link, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS});
      link.post_receives();
      learn_peer(link, event.data);
      introduce(link, device, rdma_accept, "rdma_accept");
    });
  }

  void advance(RcLink& link, const Event& event, const Device& device) {
    switch (event.type) {
      case RDMA_CM_EVENT_ADDR_RESOLVED:
        if (event.id->verbs != context()) {
          fail("rdma_resolve_addr", 0,
               fmt::format("{} is reached through {}, not {}", whom(link),
                           ibv_get_device_name(event.id->verbs->device), device.choice().device));
        }
        checked(rdma_resolve_route(event.id, kResolveMilliseconds), "rdma_resolve_route",
                whom(link));
        return;
      case RDMA_CM_EVENT_ROUTE_RESOLVED:
        move_through(link, {IBV_QPS_INIT});
        link.post_receives();
        // Said beforehand, because on soft-iWARP the call blocks in a TCP connect.
        owner_.report({link.peer(), link.state(), {{"rdma_connect", EINPROGRESS, whom(link)}}});
        return introduce(link, device, rdma_connect, "rdma_connect");
      case RDMA_CM_EVENT_CONNECT_RESPONSE:
        move_through(link, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS});
        checked(rdma_establish(event.id), "rdma_establish", whom(link));
        [[fallthrough]];
      case RDMA_CM_EVENT_ESTABLISHED:
        // On iWARP the caller must send first, so the other end opens when it receives the hello.
        if (is_caller(link)) say_hello(link, event.data);
        return;
      case RDMA_CM_EVENT_DISCONNECTED: return link.end(LinkState::closed, {"rdma_cm", ECONNRESET});
      case RDMA_CM_EVENT_TIMEWAIT_EXIT: return;
      default: return recover_or_fail(link, event);
    }
  }

  // rdma_cm gives up on a peer that stays out of MPI for a minute, which is no fault.
  void recover_or_fail(RcLink& link, const Event& event) {
    // The kernel tells every connection when a neighbour's entry or a bond's active port changes.
    // A queue pair that is up may well outlast that, and says so itself if it does not.
    const bool is_advisory =
        event.type == RDMA_CM_EVENT_UNREACHABLE || event.type == RDMA_CM_EVENT_ADDR_CHANGE;
    if (is_advisory && link.state() != LinkState::connecting) return;

    const bool rejected = event.type == RDMA_CM_EVENT_REJECTED;
    const bool timed_out =
        event.type == RDMA_CM_EVENT_UNREACHABLE ||
        (rejected && event.status == kRejectedForTimeout) ||
        (event.type == RDMA_CM_EVENT_CONNECT_ERROR && event.status == -ETIMEDOUT);
    if (timed_out && link.state() == LinkState::connecting) {
      if (is_caller(link)) call(link);
      return;
    }
    if (event.status < 0) fail(rdma_event_str(event.type), -event.status, whom(link));
    fail(rdma_event_str(event.type), 0, fmt::format("{}, status {}", whom(link), event.status));
  }

  void move_through(RcLink& link, std::initializer_list<ibv_qp_state> states) {
    for (const ibv_qp_state state : states) {
      ibv_qp_attr attributes{.qp_state = state};
      int mask = 0;
      checked(rdma_init_qp_attr(ids_.at(&link).get(), &attributes, &mask), "rdma_init_qp_attr");
      link.modify(attributes, mask);
    }
  }

  void introduce(RcLink& link, const Device& device, decltype(rdma_connect) send,
                 std::string_view operation) {
    const Region scratch = device.scratch().region();
    const PrivateData data{Greeting(identity_, link.peer()), link.receive_shape(), scratch.rkey,
                           scratch.address};
    const auto depth = static_cast<uint8_t>(device.choice().read_depth);
    rdma_conn_param parameters{.private_data = &data,
                               .private_data_len = sizeof data,
                               .responder_resources = depth,
                               .initiator_depth = depth,
                               .qp_num = link.queue_pair_number()};
    const std::string peer = whom(link);
    checked(send(ids_.at(&link).get(), &parameters), operation, peer);
  }

  static void learn_peer(RcLink& link, const PrivateData& data) {
    link.learn_peer(data.receives, {data.scratch_address, 1, data.scratch_rkey});
  }

  void say_hello(RcLink& link, const PrivateData& answer) {
    if (!answer.greeting.is_for(identity_)) fail("rdma_connect", EPROTO, whom(link));
    learn_peer(link, answer);
    link.say_hello();
    if (needs_nudges_) unanswered_[&link] = {now() + 0.005, 0.01};
  }

  // Soft-iWARP accepts before it watches its socket, so a prompt hello can lie there unread
  // until more data follows it.
  Seconds nudge_unanswered() {
    std::erase_if(unanswered_,
                  [](const auto& entry) { return entry.first->state() != LinkState::connecting; });
    Seconds soonest = kForever;
    for (auto& [link, nudges] : unanswered_) {
      if (nudges.next <= now()) {
        link->post_empty_write();
        nudges = {now() + nudges.pause, nudges.pause * 2};
      }
      soonest = std::min(soonest, nudges.next - now());
    }
    return soonest;
  }

  Identity identity_;
  TransportOwner& owner_;
  SocketAddress own_address_;
  std::optional<uint8_t> traffic_class_;
  EventChannel channel_;
  ConnectionId listener_;
  std::map<int, Contact> contacts_;
  std::map<RcLink*, ConnectionId> ids_;
  bool needs_nudges_ = false;
  std::map<RcLink*, Nudges> unanswered_;
  Retries retries_;
};

}  // namespace

std::unique_ptr<Connector> connect_by_cm(const PortChoice& choice, const Identity& identity,
                                         TransportOwner& owner, Poller& poller) {
  return std::make_unique<CmConnector>(choice, identity, owner, poller);
}

}  // namespace minimpi::verbs
