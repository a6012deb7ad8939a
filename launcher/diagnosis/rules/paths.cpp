// Paths between nodes, judged by experiment.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/describe_probes.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

bool passed(const Probe* probe) { return health_of(*probe) == Health::good; }

const Probe* passing(const Fault& fault, ProbePurpose purpose) {
  const auto found = std::ranges::find_if(
      fault.probes, [&](const Probe* probe) { return probe->purpose == purpose && passed(probe); });
  return found == fault.probes.end() ? nullptr : *found;
}

const Probe& own_way(const Fault& fault) {
  return **std::ranges::find_if(fault.probes, [&](const Probe* probe) {
    return probe->purpose == ProbePurpose::as_job && health_of(*probe) == fault.health;
  });
}

bool over_verbs(const Fault& fault) {
  return own_way(fault).caller_route.network == NetworkKind::verbs;
}

// Offers each unexplained fault of one kind to `judge`, which may give a summary and a fix.
// In the summary, <between> becomes "to and from NODE" or "between NODES".
template <class Judge>
void judge_faults(Case& c, Health health, Judge judge) {
  for (const Fault* fault : c.open_faults()) {
    if (fault->health != health) continue;
    std::optional<Claim> claim = judge(*fault);
    if (!claim) continue;
    claim->summary = replace_all(claim->summary, "<between>",
                                 fault->culprit ? "to and from <hosts>" : "between <hosts>");
    if (claim->nodes.empty()) claim->nodes = fault->accused();
    std::ranges::move(fault_evidence(c.job, *fault), std::back_inserter(claim->seen));
    c.claim_fault(*fault, *claim);
  }
}

std::string options_for(const Probe& probe) {
  const PortChoice& one = probe.caller_route.port;
  const PortChoice& other = probe.answerer_route.port;
  if (one.device != other.device) {
    return fmt::format("HOST:{} and HOST:{} in the hostfile", one.device, other.device);
  }
  const bool one_index =
      !one.by_cm && one.fabric == Fabric::roce && one.gid_index == other.gid_index;
  return "--device " + one.device +
         (one_index ? fmt::format(" --gid-index {}", one.gid_index) : "");
}

std::string ways_round(const Snapshot& job, const Fault& fault) {
  if (job.has_outsiders()) {
    return passing(fault, ProbePurpose::tcp_instead) != nullptr
               ? "; or, slowly, with UCX_TLS=tcp,sm,self or FI_PROVIDER=tcp"
               : "";
  }
  std::string text;
  if (const Probe* probe = passing(fault, ProbePurpose::small_mtu)) {
    text += fmt::format("; or run with --mtu {}", probe->caller_route.port.mtu);
  }
  if (const Probe* probe = passing(fault, ProbePurpose::alternative)) {
    text += "; or run with " + options_for(*probe);
  }
  if (passing(fault, ProbePurpose::tcp_instead) != nullptr) {
    text += "; or, slowly, with --transport tcp";
  }
  return text;
}

std::string jumbo_fix(uint32_t largest, const std::string& interface) {
  return fmt::format(
      "let larger frames through the switches and filters on the way, or lower the MTU on every "
      "node: ip link set {} mtu {}",
      interface.empty() ? "INTERFACE" : interface, largest >= 1200 ? 1500 : 1280);
}

}  // namespace

void large_packets_lost(Case& c) {
  const auto local =
      std::ranges::find(c.job.nodes, true, [](const NodeRecord& node) { return node.login.local; });
  for (const int node : c.open_nodes()) {
    const NodeRecord& record = c.job.nodes[node];
    const auto& sshd_probe = record.login.sshd_probe;
    if (!sshd_probe || sshd_probe->acknowledged == 0 || sshd_probe->lost == 0 ||
        control_stalled_for(record) < kSuspectPipeAfter) {
      continue;
    }
    Claim claim{
        .summary = "large packets between <hosts> never arrive, which stalls ssh itself",
        .nodes = {node},
        .seen = {{fmt::format(
                      "on a fresh connection to its sshd, {} B is acknowledged and {} B never is",
                      sshd_probe->acknowledged, sshd_probe->lost),
                  node}},
        .fix = jumbo_fix(sshd_probe->acknowledged, record.login.interface)};
    if (local != c.job.nodes.end()) {
      claim.nodes.push_back(static_cast<int>(local - c.job.nodes.begin()));
    } else {
      claim.summary = replace_all(claim.summary, "between", "from this machine to");
    }
    c.claim_path_to(node, claim);
  }

  judge_faults(c, Health::small_only, [&](const Fault& fault) {
    const Probe& probe = own_way(fault);
    Claim claim{
        .summary = fmt::format("large {} packets <between> never arrive",
                               over_verbs(fault) ? "RDMA" : "TCP"),
        .fix = jumbo_fix(std::max(probe.at_caller.received, 1200U), probe.at_caller.route_leaves) +
               ways_round(c.job, fault)};
    const std::string called = probe.answerer_route.addresses.empty()
                                   ? ""
                                   : SocketAddress(probe.answerer_route.addresses[0]).text();
    const auto add_mtu = [&](int node, auto member, const std::string& value) {
      if (const auto* own = find_interface(c.job.nodes[node], member, value)) {
        claim.seen.push_back(
            {fmt::format("{}'s {} has MTU {}", c.name(node), own->interface, own->mtu)});
      }
    };
    add_mtu(probe.caller, &InterfaceAddress::interface, probe.at_caller.route_leaves);
    add_mtu(probe.answerer, &InterfaceAddress::address, called);
    return std::optional(claim);
  });
}

void route_mismatch(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    Claim claim{
        .summary =
            "on <hosts>, the route to other nodes does not leave by the RDMA device's interface"};
    const Probe& probe = own_way(fault);
    if (!over_verbs(fault)) return std::nullopt;
    for (const bool calls : {true, false}) {
      const int node = calls ? probe.caller : probe.answerer;
      const PortChoice& port = (calls ? probe.caller_route : probe.answerer_route).port;
      const std::string peer =
          SocketAddress((calls ? probe.answerer_route : probe.caller_route).port.address).text();
      const std::string& leaves = (calls ? probe.at_caller : probe.at_answerer).route_leaves;
      const auto* own = find_interface(c.job.nodes[node], &InterfaceAddress::address,
                                       SocketAddress(port.address).text());
      if (own == nullptr || leaves.empty() || leaves == own->interface) continue;
      claim.nodes.push_back(node);
      claim.seen.push_back(
          {fmt::format("{} is on {}, but {} is routed through {}{}", port.device, own->interface,
                       peer, leaves, device_on(c.job.nodes[node], leaves)),
           node});
      claim.fix = on_node(c.job.nodes[node],
                          fmt::format("ip route replace {} dev {}", peer, own->interface)) +
                  ways_round(c.job, fault);
    }
    return claim.nodes.empty() ? std::nullopt : std::optional(claim);
  });
}

void gid_unreachable(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    const PortChoice& chosen = own_way(fault).caller_route.port;
    for (const Probe* probe : fault.probes) {
      if (!over_verbs(fault) || probe->purpose != ProbePurpose::alternative || !passed(probe)) {
        continue;
      }
      if (probe->caller_route.port.device != chosen.device) continue;
      Claim claim{.summary = "the GIDs in use do not carry RDMA <between>, but others do",
                  .fix = "run with " + options_for(*probe)};
      for (const int node : {probe->caller, probe->answerer}) {
        claim.seen.push_back({describe_gids(c.job.nodes[node]), node});
      }
      return claim;
    }
    return std::nullopt;
  });
}

void rdma_blocked(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    if (passing(fault, ProbePurpose::tcp_instead) == nullptr) return std::nullopt;
    const Fabric fabric = own_way(fault).caller_route.port.fabric;
    const char* fix =
        fabric == Fabric::roce ? "let UDP port 4791 through every firewall and switch on the way: "
                                 "nft insert rule inet filter input udp dport 4791 accept"
        : fabric == Fabric::iwarp
            ? "check that the iWARP port mapper and any filter let the adapters' TCP through"
            : "check that the ports are on one fabric, under one subnet manager: sminfo; "
              "ibnetdiscover";
    return Claim{.summary = "RDMA packets <between> never arrive, though TCP does",
                 .fix = fix + ways_round(c.job, fault)};
  });
}

void wrong_interface(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    const Probe* works = over_verbs(fault) ? nullptr : passing(fault, ProbePurpose::alternative);
    if (works == nullptr) return std::nullopt;
    if (c.job.has_outsiders()) {
      const Probe& chosen = own_way(fault);
      const auto instead = std::ranges::find_if(fault.probes, [&](const Probe* probe) {
        return probe->purpose == ProbePurpose::alternative && probe->caller == chosen.caller &&
               passed(probe);
      });
      if (instead == fault.probes.end()) return std::nullopt;
      const std::string& address = chosen.answerer_route.addresses.at(0);
      const auto* own =
          find_interface(c.job.nodes[chosen.answerer], &InterfaceAddress::address, address);
      return Claim{.summary = fmt::format("the job's MPI has chosen {}, which does not carry TCP "
                                          "<between>, but another interface does",
                                          own != nullptr ? own->interface : address),
                   .fix = fmt::format("run with UCX_NET_DEVICES={0} or FI_TCP_IFACE={0}",
                                      (*instead)->at_caller.route_leaves)};
    }
    return Claim{
        .summary = fmt::format("{} does not carry TCP <between>, but another interface does",
                               c.job.settings.interface),
        .fix = "leave out --interface, or pass --interface " + works->at_caller.route_leaves};
  });
}

void firewall(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    const auto ssh_answers = [](const Probe* probe) {
      return probe->at_caller.sshd_probe && probe->at_caller.sshd_probe->error == 0;
    };
    if (std::ranges::none_of(fault.probes, ssh_answers)) return std::nullopt;
    const Settings& settings = c.job.settings;
    const std::string ports =
        settings.first_tcp_port == 0
            ? "50000-50999"
            : fmt::format("{}-{}", settings.first_tcp_port, settings.last_tcp_port);
    const auto [first, last] = split_once(ports, '-');
    const std::string how = c.job.has_outsiders()
                                ? fmt::format(
                                      "UCX_TCP_PORT_RANGE={}, or FI_TCP_PORT_LOW_RANGE={} and "
                                      "FI_TCP_PORT_HIGH_RANGE={}",
                                      ports, first, last)
                                : "--tcp-ports " + ports;
    return Claim{.summary = "a firewall <between> lets ssh through, but not the job",
                 .fix = over_verbs(fault)
                            ? "let the nodes trust each other, on each: nft insert rule inet "
                              "filter input ip saddr NETWORK accept"
                            : fmt::format("run with {}, and open them on each node: "
                                          "nft insert rule inet filter input tcp dport {} accept",
                                          how, ports)};
  });
}

void nodes_unreachable(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) {
    return std::optional(
        Claim{.summary = "nothing that was tried gets through <between>",
              .fix = "give the nodes a network in common, with no NAT or filter between them" +
                     ways_round(c.job, fault)});
  });
}

// The job's link failed, but no experiment did.
void link_failed(Case& c) {
  if (c.has_error() || c.job.finalized || c.job.probes.empty()) return;
  if (!std::ranges::all_of(c.job.probes, &Probe::finished)) return;
  for (const PendingLink& link : c.job.pending_links) {
    if (!has_failed(c.job, link) && !(c.job.initialized && c.overdue(link.attended_for))) continue;
    const int one = c.job.ranks[link.lower].node;
    const int other = c.job.ranks[link.higher].node;
    const auto path = c.paths().find(std::minmax(one, other));
    if (path == c.paths().end() || c.state(link.lower).ended() || c.state(link.higher).ended()) {
      continue;
    }
    Claim claim{
        .summary = "a link between <hosts> failed; cause unknown",
        .nodes = {one, other},
        .seen = link_evidence(c.job, link),
        .fix = "if it happens again, look for resets and flapping ports: minirun doctor -hosts " +
               c.name(one) + "," + c.name(other)};
    if (path->second.health == Health::good) {
      claim.seen.push_back({"a new link between the same nodes works"});
    }
    c.claim(claim);
  }
}

}  // namespace minimpi::rules
