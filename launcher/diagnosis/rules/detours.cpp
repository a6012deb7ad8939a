// Faults that minimpi goes round. Other MPIs may not, so --verbose and doctor name them.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/describe_probes.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// Calls visit(node, failure) for what agents and ranks went round in `operation`.
template <class Visit>
void for_detours(const Case& c, std::string_view operation, Visit visit) {
  const auto scan = [&](int node, const std::vector<Failure>& detours) {
    for (const Failure& failure : detours) {
      if (failure.operation == operation) visit(node, failure);
    }
  };
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) scan(node, c.job.nodes[node].detours);
  for (const RankRecord& rank : c.job.ranks) scan(rank.node, rank.state.detours);
}

// The nodes that have joined, grouped by `key`; only groups of two or more.
template <class Key>
std::map<std::string, std::vector<int>> sharing(const Case& c, Key keys) {
  std::map<std::string, std::vector<int>> groups;
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    if (!c.job.nodes[node].joined()) continue;
    for (const std::string& key : keys(c.job.nodes[node])) groups[key].push_back(node);
  }
  std::erase_if(groups, [](const auto& group) { return group.second.size() < 2; });
  return groups;
}

bool one_machine(const Case& c, const std::vector<int>& nodes) {
  return std::ranges::all_of(nodes, [&](int node) { return c.job.nodes[node].facts.network_id == c.job.nodes[nodes[0]].facts.network_id; });
}

}  // namespace

void same_machine(Case& c) {
  for (const auto& [id, nodes] : sharing(c, [](const NodeRecord& node) { return std::vector{node.facts.network_id}; })) {
    Claim claim{Severity::warning, "<hosts> are names for the same machine", nodes, {}, {}, "if that is not meant, check what the names resolve to here: getent hosts <host>"};
    for (const int node : nodes) {
      const NodeRecord& record = c.job.nodes[node];
      claim.seen.push_back({fmt::format("it calls itself {}, and is reached {}", record.facts.hostname,
                                        record.login.local ? "without ssh" : "at " + record.login.address), node});
    }
    c.claim(claim);
  }
}

void duplicate_hostname(Case& c) {
  for (const auto& [hostname, nodes] : sharing(c, [](const NodeRecord& node) { return std::vector{node.facts.hostname}; })) {
    if (one_machine(c, nodes)) continue;
    // One that is listed under this name has every right to it.
    Claim claim{Severity::warning, "<hosts> and another node give the same host name", {}, {}, {},
                "minimpi goes by the hostfile, but programs may not; there: hostnamectl set-hostname <host>"};
    for (const int node : nodes) {
      if (c.name(node) != lower_case(hostname)) claim.nodes.push_back(node);
      claim.seen.push_back({fmt::format("{} calls itself {}", c.name(node), hostname)});
    }
    c.claim(claim);
  }
}

void name_resolves_wrong(Case& c) {
  std::map<std::string, int> owners;
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) owners[c.name(node)] = node;
  for (const int node : c.open_nodes()) {
    for (const LookUp& answer : c.job.nodes[node].look_ups) {
      const auto listed = owners.find(answer.name);
      const NodeRecord& owner = c.job.nodes[listed == owners.end() ? node : listed->second];
      if (!owner.inventory || c.job.nodes.size() == 1 || answer.name == "localhost" || is_address_literal(answer.name)) continue;
      const auto owned = [&](const std::string& address) { return find_interface(owner, &InterfaceAddress::address, address) != nullptr; };
      if (std::ranges::any_of(answer.addresses, owned)) continue;
      const std::string right = owner.inventory->interfaces.empty() ? "ADDRESS" : owner.inventory->interfaces[0].address;
      c.claim_node(node, {Severity::note, "names resolve wrongly on <hosts>, which minimpi does not mind but other MPIs do", {}, {},
                          {{answer.addresses.empty() ? answer.name + " does not resolve"
                                                     : fmt::format("{} resolves to {}, but is at {}", answer.name, join(answer.addresses, ", "), right)}},
                          fmt::format("in /etc/hosts there, the line for {0} should be: {1} {0}", answer.name, right)});
    }
  }
}

void duplicate_address(Case& c) {
  const auto addresses = [](const NodeRecord& node) {
    std::set<std::string> all;
    if (node.inventory) {
      for (const InterfaceAddress& own : node.inventory->interfaces) all.insert(own.address);
    }
    return all;
  };
  for (const auto& [address, nodes] : sharing(c, addresses)) {
    if (one_machine(c, nodes)) continue;
    const std::string& interface = find_interface(c.job.nodes[nodes[0]], &InterfaceAddress::address, address)->interface;
    c.claim({Severity::note, "<hosts> have the same address, so minimpi does not use it", nodes, {}, {{address + " is on " + interface}},
             "tell other MPIs which interface to use"});
  }
}

void address_unreachable(Case& c) {
  const auto claim = [&](int caller, const std::string& address, const std::string& text) {
    for (const int node : c.open_nodes()) {
      const auto* own = find_interface(c.job.nodes[node], &InterfaceAddress::address, address);
      if (own == nullptr || node == caller) continue;
      c.claim({Severity::note, "an address of <hosts> cannot be called, so TCP uses another, or the other direction", {node}, {},
               {{fmt::format("{} ({}), from {}: {}", address, own->interface, c.name(caller), text)}},
               "other MPIs will need that interface left out, or the firewall or NAT there opened"});
      return;
    }
  };
  for_detours(c, "connect", [&](int node, const Failure& failure) {
    claim(node, std::string(split_once(failure.detail, ' ').first), failure.error == EINPROGRESS ? "no answer" : error_text(failure.error));
  });
  for (const auto& [pair, path] : c.paths()) {
    for (const Probe* probe : path.probes) {
      const bool failed = probe->purpose == ProbePurpose::as_job && health_of(*probe) == Health::dead;
      if (path.health != Health::good || !failed || probe->answerer_route.network != NetworkKind::tcp) continue;
      claim(probe->caller, probe->answerer_route.addresses.at(0), "nothing gets through");
    }
  }
}

void address_translated(Case& c) {
  for (const int node : c.open_nodes()) {
    const NodeRecord& record = c.job.nodes[node];
    const std::string& seen_as = record.facts.ssh_client;
    if (record.login.local || record.login.address.empty() || !is_address_literal(seen_as)) continue;
    if (std::ranges::count(c.job.own_addresses, seen_as) > 0 || seen_as.starts_with("127.") || seen_as == "::1") continue;
    c.claim_node(node, {Severity::note, "there is NAT between this machine and <hosts>", {}, {},
                        {{"our login seems to come from " + seen_as + ", which is not an address of this machine"}},
                        "minirun needs only ssh, but launchers that are called back will not work from here"});
  }
}

void mtu_differs(Case& c) {
  if (!c.job.agreement) return;
  std::map<int, std::vector<int>> nodes_by_mtu;
  for (int node = 0; node < std::ssize(c.job.agreement->routes); ++node) {
    const Route& route = c.job.agreement->routes[node];
    if (route.addresses.empty()) continue;
    const auto* own = find_interface(c.job.nodes[node], &InterfaceAddress::address, SocketAddress(route.addresses[0]).text());
    if (own != nullptr) nodes_by_mtu[own->mtu].push_back(node);
  }
  if (nodes_by_mtu.size() < 2) return;
  const auto usual = std::ranges::max_element(nodes_by_mtu, {}, [](const auto& group) { return group.second.size(); });
  Claim claim{Severity::note, "the MTU of <hosts> is not the others', so the job uses the smallest", {}, {}, {}, "give every node the same: ip link set INTERFACE mtu N"};
  for (const auto& [mtu, nodes] : nodes_by_mtu) {
    if (mtu != usual->first) claim.nodes.insert(claim.nodes.end(), nodes.begin(), nodes.end());
    claim.seen.push_back({fmt::format("{}: MTU {}", name_nodes(c.job, nodes), mtu)});
  }
  c.claim(claim);
}

void single_copy_denied(Case& c) {
  for_detours(c, "process_vm_readv", [&](int node, const Failure& failure) {
    const int scope = c.job.nodes[node].facts.ptrace_scope;
    c.claim_node(node, {Severity::note, "ranks on <hosts> may not read each other's memory, so large messages are copied twice", {}, {}, {{failure.text()}},
                        scope > 1 ? "there: sysctl kernel.yama.ptrace_scope=1" : "allow process_vm_readv in the seccomp profile, and keep a node's ranks in one PID namespace"});
  });
}

void ranks_unbound(Case& c) {
  for_detours(c, "hwloc", [&](int node, const Failure& failure) {
    c.claim_node(node, {Severity::warning, "ranks on <hosts> could not be bound to processors", {}, {}, {{failure.text()}},
                        "see whether lstopo hangs there; --bind-to none skips this step"});
  });
}

void provider_warnings(Case& c) {
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    for (const std::string& warning : c.job.nodes[node].provider_warnings) {
      c.claim_node(node, {Severity::note, "libibverbs warns on <hosts>; that is harmless unless it is about the adapter in use", {}, {}, {{warning}},
                          "remove what does not belong in /etc/libibverbs.d there"});
    }
  }
}

void no_rdma(Case& c) {
  const auto& agreement = c.job.agreement;
  if (!agreement || c.job.settings.transport != TransportChoice::automatic) return;
  if (std::ranges::count(agreement->routes, NetworkKind::tcp, &Route::network) == 0) return;
  Claim claim{Severity::note, "no node has an RDMA device, so minimpi uses TCP (--transport tcp silences this)"};
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    const auto& inventory = c.job.nodes[node].inventory;
    if (inventory && !inventory->idle_adapters.empty()) claim.seen.push_back({"there is an InfiniBand adapter, but no driver has claimed it", node});
  }
  c.claim(claim);
}

void not_checked(Case& c) {
  if (c.job.mode != Mode::doctor) return;
  Claim claim{Severity::warning, "some things could not be checked", {}, {}, {}, "mend what is reported, or raise --timeout, and run doctor again"};
  if (!c.job.unchecked.empty()) {
    claim.seen.push_back({fmt::format("{} while {}", c.job.signal != 0 ? "interrupted" : "time ran out", c.job.unchecked)});
  }
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    const bool routed = c.job.agreement && node < std::ssize(c.job.agreement->routes) && c.job.agreement->routes[node].network != NetworkKind::none;
    if (!c.job.nodes[node].inventory) {
      claim.seen.push_back({"its devices and paths", node});
    } else if (!routed && c.job.nodes.size() > 1) {
      claim.seen.push_back({"its paths", node});
    }
  }
  for (const auto& [pair, path] : c.paths()) {
    if (path.health == Health::unknown) claim.seen.push_back({"the path to " + c.name(pair.second), pair.first});
  }
  if (!claim.seen.empty()) c.claim(claim);
}

}  // namespace minimpi::rules
