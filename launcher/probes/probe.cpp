#include "launcher/probes/probe.hpp"

#include "launcher/probes/port_counters.hpp"
#include "launcher/probes/probe_link.hpp"
#include "launcher/probes/route.hpp"
#include "launcher/probes/timing.hpp"

namespace minimpi {
namespace {

// The caller sends each size, and the other end answers with the same.
void bounce_sizes(const ProbeOrder& order, ProbeLink& link) {
  for (const uint32_t size : kProbeSizes) {
    if (order.calls) link.send(size);
    if (!link.receive()) return;
    link.offer_region();
    if (!order.calls) link.send(size);
    link.result.received = size;
  }
  if (order.calls) {
    link.result.read_failed = true;  // in whatever is published meanwhile
    link.result.read_failed = !link.read(kProbeSizes.back());
  }
  // The last answer has to get there before this end may close.
  if (!order.calls) link.receive();
}

}  // namespace

void run_probe(const ProbeOrder& order, Channel& agent) {
  const PortCounters counters(order.route.port);
  ProbeLink link(order, agent);
  ProbeEnd& result = link.result;
  if (!order.peer_addresses.empty()) {
    const std::string& peer = order.peer_addresses[0];
    const bool verbs = order.route.network == NetworkKind::verbs;
    const IpRoute route = route_towards(peer, verbs ? order.route.port.address : "");
    // A link-local address has a route on every interface, and RDMA takes its own.
    const bool is_routed = verbs && !SocketAddress(peer).link_local();
    result.route_leaves = is_routed ? route.interface : interface_towards(peer);
    if (!verbs || is_routed) result.route = route.text;
  }
  try {
    if (link.open()) order.timed ? time_link(order, counters, link) : bounce_sizes(order, link);
  } catch (const FailureError& error) {
    result.setup_failure = error.failure();
  }
  link.finish();
  result.counters = counters.changes();
  link.publish();
}

}  // namespace minimpi
