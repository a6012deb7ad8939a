#include "launcher/probes/probe.hpp"

#include "launcher/probes/port_counters.hpp"
#include "launcher/probes/route.hpp"
#include "launcher/probes/sshd_probe.hpp"
#include "launcher/spawn/process.hpp"
#include "transport/network.hpp"

namespace minimpi {
namespace {

// Long enough for three tries of a TCP connect, and for a queue pair to run out of retries.
constexpr Seconds kPatience = 3.2;
constexpr Seconds kTimeForPeerToStart = 10;

std::vector<uint32_t> schedule(bool timed) {
  if (!timed) return {kProbeSizes.begin(), kProbeSizes.end()};
  std::vector<uint32_t> sizes(10, kProbeSizes.front());
  sizes.resize(14, kTimedSize);
  return sizes;
}

class Prober final : TransportOwner, Reader {
 public:
  Prober(const ProbeOrder& order, Channel& agent) : order_(order), agent_(agent) {}

  void run() {
    const PortCounters counters(order_.route.port);
    if (!order_.peer_addresses.empty()) {
      result_.route_leaves = interface_towards(order_.peer_addresses[0]);
      result_.route = route_towards(order_.peer_addresses[0]);
    }
    try {
      network_ = open_network(order_.route, order_.settings, {own_rank(), 1, order_.secret}, *this,
                              library_directory());
      tell_peer(network_->listening_port());
      result_.tried = wait_until([&] { return peer_port_.has_value(); }, kTimeForPeerToStart);
      if (result_.tried) bounce();
    } catch (const FailureError& error) {
      result_.setup_failure = error.failure();
    }
    tell_peer(ProbeFinished{});
    result_.counters = counters.changes();
    if (result_.tried && result_.received == 0 && order_.peer_ssh_port != 0) {
      publish();
      result_.sshd_probe =
          SshdProbe{try_port(order_.peer_addresses.at(0), order_.peer_ssh_port, 1.2)};
    }
    publish();
  }

 private:
  [[nodiscard]] int own_rank() const { return order_.calls ? 0 : 1; }
  [[nodiscard]] int peer_rank() const { return 1 - own_rank(); }

  // The caller sends each size, and the other end answers with the same.
  void bounce() {
    publish();
    size_t expected = 0;
    for (const uint32_t size : schedule(order_.timed)) {
      // Should a driver keep us past the deadline, what has been published stands.
      alarm(static_cast<unsigned>(kPatience) + 2);
      const Seconds start = now();
      if (order_.calls) unsent_ += size;
      expected += size;
      if (!wait_until([&] { return arrived_ >= expected; }, kPatience)) break;
      if (!order_.calls) unsent_ += size;
      result_.received = size;
      Seconds& best = size == kTimedSize ? result_.large_round_trip : result_.small_round_trip;
      if (order_.timed && (best == 0 || now() - start < best)) best = now() - start;
    }
    // The last answer has to get there before this end may close.
    if (!order_.calls && arrived_ >= expected) wait_until([] { return false; }, kPatience);
    alarm(0);
  }

  template <class Condition>
  bool wait_until(Condition done, Seconds limit) {
    for (AwakeClock clock; !done();) {
      if (peer_finished_ || failed_ || clock.read() > limit) return false;
      read_notes();
      const Seconds soon = network_->tend();
      network_->arm();
      if (!write_some() && !network_->progress() && !done() && !peer_finished_ && !failed_) {
        std::array<pollfd, 2> sources{{{network_->descriptor(), POLLIN}, {agent_.input(), POLLIN}}};
        poll(sources.data(), sources.size(), poll_timeout(std::min(soon, 0.1)));
      }
      network_->disarm();
    }
    return true;
  }

  bool write_some() {
    static const std::vector<std::byte> zeros(kTimedSize);
    if (unsent_ == 0) return false;
    const size_t written = network_->link(peer_rank()).write({}, Bytes(zeros).first(unsent_));
    unsent_ -= written;
    return written > 0;
  }

  void read_notes() {
    if (!agent_.fill()) peer_finished_ = true;
    while (const auto note = agent_.next<std::string>()) {
      std::visit(Overloaded{[&](uint16_t port) { peer_port_ = port; },
                            [&](const std::string& text) {
                              result_.tried = true;
                              network_->receive_oob(peer_rank(), text);
                            },
                            [&](ProbeFinished /*finished*/) { peer_finished_ = true; }},
                 decode<ToOtherEnd>(*note));
    }
  }

  void tell_peer(const ToOtherEnd& note) { agent_.send_now(encode<ProbeMessage>(encode(note))); }
  void publish() { agent_.send_now(encode<ProbeMessage>(result_)); }

  Reader& reader(int /*peer*/) override { return *this; }
  Contact contact(int /*peer*/) override { return {order_.peer_addresses, peer_port_.value_or(0)}; }
  // TCP's only note asks the peer to call back, but a probe is of one direction.
  void send_oob(int /*peer*/, std::string note) override {
    if (order_.route.network == NetworkKind::verbs) tell_peer(note);
  }
  void report(const LinkReport& report) override {
    if (report.state == LinkState::stalled) return;  // a probe keeps its own deadline
    failed_ = report.state != LinkState::connecting && report.state != LinkState::up;
    if (report.state == LinkState::closed) return;  // the other end has finished
    result_.attempts = report.attempts;
    publish();
  }
  void fell_back(const Failure& /*failure*/) override {}

  void receive(Bytes bytes) override { arrived_ += bytes.size(); }
  MutableBytes landing() override { return {}; }
  void landed(size_t count) override { arrived_ += count; }
  void fetched(uint32_t /*ticket*/, size_t /*count*/) override {}

  const ProbeOrder& order_;
  Channel& agent_;
  ProbeEnd result_;
  std::optional<uint16_t> peer_port_;
  bool peer_finished_ = false;
  bool failed_ = false;
  size_t unsent_ = 0;
  size_t arrived_ = 0;
  std::unique_ptr<Network> network_;
};

}  // namespace

void run_probe(const ProbeOrder& order, Channel& agent) { Prober(order, agent).run(); }

}  // namespace minimpi
