// Paths between nodes, judged by probes.
#include "diagnosis/analysis/awaited_paths.hpp"
#include "diagnosis/analysis/complaints.hpp"
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/describe_probes.hpp"
#include "diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// The largest of kProbeSizes that fits in an ordinary Ethernet frame.
constexpr uint32_t kLargestSizeForEthernet = 1200;
constexpr int kSmallestIpMtu = 576;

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

bool holds_up_the_launcher(const Snapshot& job, const Fault& fault) {
  return std::ranges::any_of(job.awaited_paths, [&](const AwaitedPath& path) {
    return path.of_launcher && std::ranges::count(fault.pairs, path.pair()) > 0;
  });
}

// In start-up a queue pair counts as up before it has carried anything.
bool has_worked(const Snapshot& job, const Fault& fault) {
  if (job.starting_up()) return false;
  return std::ranges::any_of(job.awaited_paths, [&](const AwaitedPath& path) {
    return path.has_worked && std::ranges::count(fault.pairs, path.pair()) > 0;
  });
}

// What a fault means to a job that waits for this one of its paths, and how that is known.
std::pair<Effect, Grounds> bearing_on(const Snapshot& job, const AwaitedPath& path,
                                      const Fault& fault) {
  if (path.given_up) return {Effect::failure, path.inferred ? Grounds::deduced : Grounds::certain};
  // A probe has a port of its own. If only that is closed, it says nothing of a connection that is
  // up.
  const bool may_be_only_ours =
      path.inferred || (path.has_worked && !path.address.empty() && fault.health == Health::dead &&
                        fault.ssh_answers());
  const Grounds grounds = may_be_only_ours ? Grounds::suspected : Grounds::deduced;
  if (job.starting_up()) return {Effect::failed_start, grounds};
  // A new connection fails in an outage too, but then so does ssh's port. And a path that still
  // carries small packets is not out: it has yet to carry large ones.
  const bool is_out =
      fault.health == Health::dead &&
      (path.has_worked || (!fault.ssh_answers() && Exchanges(job).between(path.pair())));
  const bool is_first_use = path.of_launcher || job.is_early(job.elapsed - path.awaited_for);
  // A socket may be the program's own, and a rank that is outside MPI may be why the others wait.
  const bool may_do_without = path.inferred || (!path.address.empty() && !path.of_launcher &&
                                                job.any_rank(&RankState::in_own_code));
  return {is_first_use && !is_out && !may_do_without ? Effect::failed_start : Effect::outage,
          grounds};
}

// By the path that fares worst. doctor has no job, and its probes are the thing itself.
void weigh(const Case& c, const Fault& fault, Claim& claim) {
  std::optional<std::pair<Effect, Grounds>> worst;
  bool is_inferred = c.job.has_job();
  for (const AwaitedPath& path : c.job.awaited_paths) {
    if (std::ranges::count(fault.pairs, path.pair()) == 0) continue;
    const auto bearing = bearing_on(c.job, path, fault);
    worst = std::min(worst.value_or(bearing), bearing);
    is_inferred &= path.inferred && !path.given_up;
    claim.lasted = std::max({claim.lasted, path.awaited_for, c.analysis.stalled_in_init_for});
  }
  const auto [effect, grounds] = worst.value_or(std::pair(Effect::failure, Grounds::certain));
  claim.effect = effect;
  claim.grounds = claim.grounds.value_or(grounds);
  if (is_inferred) {
    claim.seen.insert(
        claim.seen.begin(),
        {"the job may be waiting for this path; only probes were seen to fail on it"});
  }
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
                                 on_rail(c.job, fault->probes[0]->rail, fault->accused()[0]) +
                                     (fault->culprit ? "to and from <hosts>" : "between <hosts>"));
    if (claim->nodes.empty()) claim->nodes = fault->accused();
    std::ranges::move(fault_evidence(c.job, *fault), std::back_inserter(claim->seen));
    weigh(c, *fault, *claim);
    c.claim_fault(*fault, *claim);
  }
}

// How to make the job take the way that this probe took.
std::string words_for_way(const Snapshot& job, const Probe& probe) {
  const PortChoice& one = probe.caller_route.port;
  const PortChoice& other = probe.answerer_route.port;
  if (one.device != other.device) {
    return fmt::format("HOST:{} and HOST:{} in the hostfile", one.device, other.device);
  }
  Settings way = settings_for_way(probe);
  const ConnectMethod method = one.by_cm ? ConnectMethod::cm : ConnectMethod::address;
  const bool is_ruled_out =
      job.settings.connect != ConnectMethod::automatic && job.settings.connect != method;
  if (is_ruled_out && probe.caller_route.network == NetworkKind::verbs) way.connect = method;
  return words_for(job, way);
}

// The same as a fix, which for an MPI whose settings we do not know can only describe the way.
std::string take_way(const Snapshot& job, const Probe& probe) {
  const std::string words = words_for_way(job, probe);
  if (!words.empty()) return "run with " + words;
  const Settings way = settings_for_way(probe);
  return fmt::format("have the job's MPI use {}{}{}", way.interface, way.device,
                     way.gid_index ? fmt::format(" with GID {}", *way.gid_index) : "");
}

// The ways that probes have shown to work, if the job's MPI can be told to take them.
std::string ways_round(const Snapshot& job, const Fault& fault) {
  std::string text;
  const auto offer = [&](std::string_view how, const std::string& words) {
    if (!words.empty()) text += fmt::format("; or{} with {}", how, words);
  };
  if (const Probe* probe = passing(fault, ProbePurpose::small_mtu)) {
    offer(" run", words_for(job, {.mtu = probe->caller_route.port.mtu}));
  }
  if (const Probe* probe = passing(fault, ProbePurpose::alternative)) {
    offer(" run", words_for_way(job, *probe));
  }
  if (passing(fault, ProbePurpose::tcp_instead) != nullptr) {
    offer(", slowly,", words_for(job, {.transport = TransportChoice::tcp}));
  }
  return text;
}

// `largest` is the most that arrived, and `mtu` the interface's own, or 0 if that is not known.
// Lowering it is advised only to a size that was seen to get through.
std::string jumbo_fix(uint32_t largest, const std::string& interface, int mtu) {
  constexpr int kHeaders = 64;
  constexpr int kEthernetMtu = 1500;
  const int seen = static_cast<int>(largest) + kHeaders;
  const int safe =
      largest >= kLargestSizeForEthernet && (mtu == 0 || mtu > kEthernetMtu) ? kEthernetMtu : seen;
  std::string fix = "let larger frames through the switches and filters on the way";
  if (safe < kSmallestIpMtu || (mtu != 0 && safe >= mtu)) return fix;
  return fmt::format("{}, or lower the MTU on every node: ip link set {} mtu {}", fix,
                     interface.empty() ? "INTERFACE" : interface, safe);
}

// The accused node's device or interface, on the way that the job takes.
std::string failing_port(const Snapshot& job, const Fault& fault) {
  const Probe& probe = own_way(fault);
  const bool calls = fault.culprit == probe.caller;
  if (over_verbs(fault)) return (calls ? probe.caller_route : probe.answerer_route).port.device;
  const std::string& address = probe.answerer_route.addresses.at(0);
  const auto* own = find_interface(job.nodes[probe.answerer], &InterfaceAddress::address, address);
  if (calls && !probe.at_caller.route_leaves.empty()) return probe.at_caller.route_leaves;
  return own != nullptr ? own->interface : address;
}

int mtu_of(const NodeRecord& node, const std::string& interface) {
  const auto* own = find_interface(node, &InterfaceAddress::interface, interface);
  return own != nullptr ? own->mtu : 0;
}

}  // namespace

void rdma_reads_fail(Case& c) {
  judge_faults(c, Health::small_only, [&](const Fault& fault) -> std::optional<Claim> {
    if (!own_way(fault).at_caller.read_failed) return std::nullopt;
    return Claim{.summary = "RDMA reads <between> fail, though sends arrive",
                 .fix =
                     "look for a filter on the way that knows RDMA's opcodes, and for IOMMU "
                     "faults: ssh <host> dmesg" +
                     ways_round(c.job, fault)};
  });
}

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
        .fix = jumbo_fix(sshd_probe->acknowledged, record.login.interface,
                         local == c.job.nodes.end() ? 0 : mtu_of(*local, record.login.interface))};
    // Another launcher may have no need of ssh.
    claim.grounds = c.job.has_launcher() ? Grounds::suspected : Grounds::certain;
    if (local != c.job.nodes.end()) {
      claim.nodes.push_back(static_cast<int>(local - c.job.nodes.begin()));
    } else {
      claim.summary = replace_all(claim.summary, "between", "from this machine to");
    }
    c.claim_path_to(node, claim);
  }

  judge_faults(c, Health::small_only, [&](const Fault& fault) {
    const Probe& probe = own_way(fault);
    Claim claim{.summary = fmt::format("large {} packets <between> never arrive",
                                       over_verbs(fault) ? "RDMA" : "TCP"),
                .fix = jumbo_fix(probe.at_caller.received, probe.at_caller.route_leaves,
                                 mtu_of(c.job.nodes[probe.caller], probe.at_caller.route_leaves)) +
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

void rdma_cm_unanswered(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    const PortChoice& chosen = own_way(fault).caller_route.port;
    if (!over_verbs(fault) || !chosen.by_cm) return std::nullopt;
    const auto same_way = std::ranges::find_if(fault.probes, [&](const Probe* probe) {
      const PortChoice& port = probe->caller_route.port;
      return probe->purpose == ProbePurpose::alternative && passed(probe) && !port.by_cm &&
             port.device == chosen.device && port.port == chosen.port &&
             (port.fabric == Fabric::infiniband ||
              SocketAddress(port.address).text() == chosen.address);
    });
    if (same_way == fault.probes.end()) return std::nullopt;
    return Claim{.summary = "rdma_cm cannot connect <between>, though the same ports carry RDMA",
                 .fix = take_way(c.job, **same_way)};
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
                  .fix = take_way(c.job, *probe)};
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
    // After an outage, any probe may be the first to pass.
    const Probe* probe = passing(fault, ProbePurpose::marked);
    if (probe != nullptr && !has_worked(c.job, fault)) {
      const int traffic_class = probe->caller_route.port.traffic_class.value_or(0);
      const std::string words = words_for(c.job, {.traffic_class = traffic_class});
      return Claim{
          .summary =
              fmt::format("RDMA packets <between> never arrive, unless their traffic class is {}",
                          traffic_class),
          .fix = words.empty() ? "give the job's MPI that traffic class" : "run with " + words};
    }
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
    if (over_verbs(fault)) return std::nullopt;
    const Probe& chosen = own_way(fault);
    const auto instead = std::ranges::find_if(fault.probes, [&](const Probe* probe) {
      return probe->purpose == ProbePurpose::alternative && passed(probe) &&
             (!chosen.only_way || probe->caller == chosen.caller);
    });
    if (instead == fault.probes.end()) return std::nullopt;

    const std::string& address = chosen.answerer_route.addresses.at(0);
    const auto* own =
        find_interface(c.job.nodes[chosen.answerer], &InterfaceAddress::address, address);
    const std::string& name = own != nullptr ? own->interface : address;
    const std::string& works = (*instead)->at_caller.route_leaves;
    // Another address of the same interface is no advice that a setting could follow.
    if (works == name) return std::nullopt;
    if (holds_up_the_launcher(c.job, fault)) {
      // It may come round to the next address.
      return Claim{
          .summary = fmt::format("{} is called back on {}, which does not carry TCP <between>",
                                 name_launcher(c.job), name),
          .fix =
              fmt::format("give Hydra -iface {0}, or Open MPI --mca oob_tcp_if_include {0}", works),
          .grounds = Grounds::suspected};
    }
    if (!c.job.settings.interface.empty()) {
      return Claim{
          .summary = fmt::format("{} does not carry TCP <between>, but another interface does",
                                 c.job.settings.interface),
          .fix = "leave out --interface, or pass --interface " + works};
    }
    if (has_worked(c.job, fault)) {
      // Nothing shows whose socket it is.
      return Claim{
          .summary = fmt::format("a connection of the job's is on {}, which no longer carries TCP "
                                 "<between>, though another interface does",
                                 name),
          .fix = fmt::format("see what has changed on {}; or, if that connection is the MPI's, {}",
                             name, take_way(c.job, **instead))};
    }
    return Claim{.summary = fmt::format("the job's MPI has chosen {}, which does not carry TCP "
                                        "<between>, but another interface does",
                                        name),
                 .fix = take_way(c.job, **instead)};
  });
}

void firewall(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    if (!fault.ssh_answers()) return std::nullopt;
    const Settings& given = c.job.settings;
    const Settings range =
        given.first_tcp_port != 0
            ? Settings{.first_tcp_port = given.first_tcp_port, .last_tcp_port = given.last_tcp_port}
            : Settings{.first_tcp_port = 50000, .last_tcp_port = 50999};
    const bool of_launcher = holds_up_the_launcher(c.job, fault);
    Claim claim{.summary =
                    fmt::format("a firewall <between> lets ssh through, but not the {}",
                                of_launcher ? "calls back to " + name_launcher(c.job) : "job")};
    if (of_launcher || over_verbs(fault) || words_for(c.job, range).empty()) {
      const Probe& call = own_way(fault);
      const auto* from = find_interface(c.job.nodes[call.caller], &InterfaceAddress::interface,
                                        call.at_caller.route_leaves);
      claim.fix = fmt::format(
          "let the nodes trust each other, on each: nft insert rule inet filter input ip{} "
          "saddr {} accept",
          from != nullptr && contains(from->address, ":") ? "6" : "",
          from != nullptr ? fmt::format("{}/{}", from->address, from->prefix) : "NETWORK");
      return claim;
    }
    claim.fix = fmt::format(
        "{} on each node: nft insert rule inet filter input tcp dport {}-{} accept",
        given.first_tcp_port != 0 ? "open the job's ports"
                                  : "run with " + words_for(c.job, range) + ", and open them",
        range.first_tcp_port, range.last_tcp_port);
    return claim;
  });
}

void nodes_unreachable(Case& c) {
  judge_faults(c, Health::dead, [&](const Fault& fault) -> std::optional<Claim> {
    // Only TCP over the same wire tells this from rdma-blocked. That probe will be repeated.
    const auto undecided = [](const Probe* probe) {
      return probe->purpose == ProbePurpose::tcp_instead && health_of(*probe) == Health::unknown;
    };
    if (c.job.is_followed() && std::ranges::any_of(fault.probes, undecided)) return std::nullopt;
    const bool has_other_way = passing(fault, ProbePurpose::alternative) != nullptr;
    if (has_other_way && c.job.rails() == 1) {
      const std::string port = failing_port(c.job, fault);
      return Claim{.summary = fmt::format(
                       "nothing gets through {} <between>, though another network works", port),
                   .fix = fmt::format("check the cable, switch port and routes of {}{}", port,
                                      ways_round(c.job, fault))};
    }
    if (has_worked(c.job, fault)) {
      return Claim{.summary = "nothing gets through <between> any more",
                   .fix =
                       "the path has worked, so look for what has changed on it: a cable, a switch "
                       "port, a route or a filter"};
    }
    if (has_other_way) {
      return Claim{
          .summary = "nothing gets through <between>, though another rail works",
          .fix = "check that rail's cables, switch ports and routes" + ways_round(c.job, fault)};
    }
    return Claim{.summary = "nothing that was tried gets through <between>",
                 .fix = "give the nodes a network in common, with no NAT or filter between them" +
                        ways_round(c.job, fault)};
  });
}

}  // namespace minimpi::rules
