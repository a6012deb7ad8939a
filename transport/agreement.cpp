#include "transport/agreement.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace minimpi {
namespace {

constexpr int kFullMember = 0x8000;

struct Candidate {
  PortChoice choice;
  const RdmaPort* port;
  int roce_version;
  SocketAddress address;
  int prefix;  // of the network that the address is on
};

std::vector<Candidate> candidates_of(const Party& party, const Settings& settings) {
  const std::string& device = party.device.empty() ? settings.device : party.device;
  std::vector<Candidate> found;
  for (const RdmaPort& port : party.inventory->ports) {
    if (!port.usable() || (!device.empty() && port.device != device)) continue;
    if (settings.port.value_or(port.number) != port.number) continue;

    const bool by_cm = settings.connect == ConnectMethod::cm || port.fabric == Fabric::iwarp;
    const auto add = [&](const std::string& address, int gid_index, int roce_version) {
      const std::string ip = SocketAddress(address).text();
      const auto& interfaces = party.inventory->interfaces;
      const auto owner = std::ranges::find(interfaces, ip, &InterfaceAddress::address);
      found.push_back({{.device = port.device,
                        .port = port.number,
                        .fabric = port.fabric,
                        .by_cm = by_cm,
                        .gid_index = gid_index,
                        .address = address,
                        .mtu = port.mtu,
                        .read_depth = port.read_depth,
                        .traffic_class = settings.traffic_class,
                        .service_level = settings.service_level},
                       &port,
                       roce_version,
                       SocketAddress(address),
                       owner == interfaces.end() ? 64 : owner->prefix});
    };
    if (!by_cm) {
      for (const Gid& gid : port.gids) {
        if (settings.gid_index.value_or(gid.index) != gid.index) continue;
        add(gid.address, gid.index, gid.roce_version);
        if (port.fabric == Fabric::infiniband) break;  // the others are aliases
      }
    } else if (settings.connect != ConnectMethod::address) {
      for (const std::string& address : port.cm_addresses) add(address, 0, 0);
    }
  }
  return found;
}

// How likely two addresses are to reach each other, from worst to best.
enum class Reach { never, same_address, link_local, routed, same_network };

Reach reach_between(const Candidate& a, const Candidate& b) {
  const SocketAddress& left = a.address;
  const SocketAddress& right = b.address;
  const bool same_address = a.choice.address == b.choice.address;
  if (a.choice.fabric != b.choice.fabric || a.roce_version != b.roce_version ||
      left.family() != right.family()) {
    return Reach::never;
  }
  if (a.choice.fabric == Fabric::infiniband && !a.choice.by_cm) {
    // Separate subnets mostly keep the default prefix, but two ports of one never share a LID,
    // unless they are functions of one adapter. The ports that manage a node's NVSwitches do.
    const bool share_a_lid =
        a.port->lid == b.port->lid && !same_address && !a.port->needs_grh && !b.port->needs_grh;
    return left.shares_prefix(right, 64) && !share_a_lid ? Reach::same_network : Reach::never;
  }
  if (left.link_local() != right.link_local()) return Reach::never;
  if (same_address) return Reach::same_address;
  if (left.link_local()) return Reach::link_local;
  return left.shares_prefix(right, a.prefix) ? Reach::same_network : Reach::routed;
}

// How good a pair of ports is; what matters most comes first.
struct Merit {
  bool possible;
  bool configured;  // somebody has given them addresses, so they are meant to be used
  std::pair<double, Fabric> rating;
  int roce_version;
  Reach reach;
  bool ipv4;
  // Rails look alike in all of the above. These pair each with its own.
  bool same_subnet_manager;
  bool same_name;

  auto operator<=>(const Merit&) const = default;
};

Merit merit_of(const Candidate& a, const Candidate& b) {
  const Reach reach = reach_between(a, b);
  return {.possible = reach != Reach::never,
          .configured = reach >= Reach::routed,
          .rating = std::min(a.port->rating(), b.port->rating()),
          .roce_version = b.roce_version,
          .reach = reach,
          .ipv4 = b.address.family() == AF_INET,
          .same_subnet_manager = a.port->sm_lid == b.port->sm_lid,
          .same_name = a.port->device == b.port->device && a.port->number == b.port->number};
}

// Each node's best match for one candidate of one node. A set is as good as its worst member.
struct PortSet {
  std::vector<const Candidate*> members;
  std::vector<int> left_out;
  std::optional<Merit> worst;

  PortSet(const std::vector<std::vector<Candidate>>& nodes, size_t lead_node,
          const Candidate& lead) {
    for (size_t node = 0; node < nodes.size(); ++node) {
      const auto merit = [&](const Candidate& other) { return merit_of(lead, other); };
      members.push_back(node == lead_node ? &lead
                                          : &*std::ranges::max_element(nodes[node], {}, merit));
      if (node == lead_node) continue;
      const Merit best = merit(*members.back());
      if (!best.possible) left_out.push_back(static_cast<int>(node));
      worst = std::min(worst.value_or(best), best);
    }
  }
  [[nodiscard]] auto strength() const { return std::pair(-std::ssize(left_out), worst); }
};

// The best first.
std::vector<PortSet> port_sets(const std::vector<std::vector<Candidate>>& nodes) {
  const auto led_from = [&](size_t node) {
    std::vector<PortSet> sets;
    for (const Candidate& lead : nodes[node]) sets.emplace_back(nodes, node, lead);
    std::ranges::stable_sort(sets, std::greater(), &PortSet::strength);
    return sets;
  };
  std::vector<PortSet> first = led_from(0);
  if (first[0].left_out.empty()) return first;
  // The first node may be the odd one out.
  std::vector<PortSet> second = led_from(first[0].left_out.back());
  return second[0].strength() > first[0].strength() ? second : first;
}

// The port's index for a partition, preferring full membership.
std::optional<int> pkey_index(const RdmaPort& port, int partition) {
  for (const int key : {partition | kFullMember, partition}) {
    const auto found = std::ranges::find(port.pkeys, key);
    if (found != port.pkeys.end()) return found - port.pkeys.begin();
  }
  return std::nullopt;
}

// The nodes that keep a partition from joining everyone. Two limited members cannot talk.
std::vector<int> outside_partition(const PortSet& ports, int partition) {
  std::vector<int> absent;
  std::vector<int> limited;
  for (int node = 0; node < std::ssize(ports.members); ++node) {
    const RdmaPort& port = *ports.members[node]->port;
    const auto index = pkey_index(port, partition);
    if (!index) {
      absent.push_back(node);
    } else if ((port.pkeys[*index] & kFullMember) == 0) {
      limited.push_back(node);
    }
  }
  return absent.empty() && limited.size() > 1 ? limited : absent;
}

// The best partition, and the nodes that it leaves out.
std::pair<int, std::vector<int>> choose_partition(const PortSet& ports, const Settings& settings) {
  std::vector<int> keys = ports.members.front()->port->pkeys;
  keys.insert(keys.end(), ports.members.back()->port->pkeys.begin(),
              ports.members.back()->port->pkeys.end());
  if (settings.pkey) keys = {*settings.pkey};

  std::pair<int, std::vector<int>> best(0, std::vector<int>(ports.members.size()));
  std::iota(best.second.begin(), best.second.end(), 0);
  for (const int key : keys) {
    const int partition = key & ~kFullMember;
    if (partition == 0) continue;
    auto outside = outside_partition(ports, partition);
    if (outside.size() < best.second.size()) best = {partition, std::move(outside)};
  }
  return best;
}

Agreement settle_on(const PortSet& ports, const Settings& settings) {
  if (!ports.left_out.empty()) return {{}, Obstacle::no_common_fabric, ports.left_out};

  std::vector<int> lacking;
  int mtu = settings.mtu.value_or(4096);
  int read_depth = 16;
  for (int node = 0; node < std::ssize(ports.members); ++node) {
    const PortChoice& choice = ports.members[node]->choice;
    if (choice.mtu < settings.mtu.value_or(0)) lacking.push_back(node);
    mtu = std::min(mtu, choice.mtu);
    read_depth = std::min(read_depth, choice.read_depth);
  }
  if (!lacking.empty()) return {{}, Obstacle::mtu_too_large, lacking};

  // Under rdma_cm the interface that owns the address decides the partition.
  const bool keyed = !ports.members[0]->choice.by_cm;
  const auto [partition, outside] = choose_partition(ports, settings);
  if (keyed && !outside.empty()) return {{}, Obstacle::no_common_pkey, outside};

  // Such a port takes no packet without the header, so its peers must send one too.
  const bool with_grh = std::ranges::any_of(
      ports.members, [](const Candidate* member) { return member->port->needs_grh; });

  Agreement agreement;
  for (const Candidate* member : ports.members) {
    Route route{NetworkKind::verbs, member->choice, {member->choice.address}};
    route.port.mtu = mtu;
    route.port.read_depth = read_depth;
    route.port.with_grh = with_grh;
    if (keyed) {
      route.port.pkey_index = pkey_index(*member->port, partition).value_or(0);
      route.port.pkey = member->port->pkeys[route.port.pkey_index];
    }
    agreement.routes.push_back(route);
  }
  return agreement;
}

// The sets that are as good as the first, and share no port.
std::vector<std::vector<Route>> more_rails_among(const std::vector<PortSet>& sets,
                                                 const Settings& settings) {
  // By node, since one node's inventory may stand for two.
  std::set<std::pair<size_t, const RdmaPort*>> taken;
  std::vector<std::vector<Route>> rails;
  for (const PortSet& set : sets) {
    bool is_free = set.strength() == sets[0].strength();
    for (size_t node = 0; is_free && node < set.members.size(); ++node) {
      is_free = !taken.contains({node, set.members[node]->port});
    }
    std::vector<Route> routes = is_free ? settle_on(set, settings).routes : std::vector<Route>{};
    if (routes.empty()) continue;
    for (size_t node = 0; node < routes.size(); ++node) {
      taken.emplace(node, set.members[node]->port);
    }
    if (&set != sets.data()) rails.push_back(std::move(routes));
  }
  return rails;
}

Agreement agree_on_verbs(const std::vector<Party>& parties, const Settings& settings) {
  std::vector<std::vector<Candidate>> nodes;
  std::vector<int> lacking;
  for (const Party& party : parties) {
    nodes.push_back(candidates_of(party, settings));
    if (nodes.back().empty()) lacking.push_back(static_cast<int>(nodes.size()) - 1);
  }
  if (!lacking.empty()) return {{}, Obstacle::no_port, lacking};

  const std::vector<PortSet> sets = port_sets(nodes);
  Agreement agreement = settle_on(sets[0], settings);
  if (agreement.obstacle == Obstacle::none) agreement.more_rails = more_rails_among(sets, settings);
  return agreement;
}

Agreement agree_on_tcp(const std::vector<Party>& parties, const Settings& settings) {
  Agreement agreement;
  for (int node = 0; node < std::ssize(parties); ++node) {
    Route& route = agreement.routes.emplace_back(Route{NetworkKind::tcp});
    for (const InterfaceAddress& own : parties[node].inventory->interfaces) {
      if (settings.interface.empty() || own.interface == settings.interface) {
        route.addresses.push_back(own.address);
      }
    }
    if (route.addresses.empty() && !settings.interface.empty()) agreement.lacking.push_back(node);
  }
  if (agreement.lacking.empty()) return agreement;
  return {{}, Obstacle::no_interface, agreement.lacking};
}

}  // namespace

std::vector<PortChoice> Agreement::rails_of(int node) const {
  std::vector<PortChoice> ports;
  for (int number = 0; number < rails() && rails() > 1; ++number) {
    ports.push_back(rail(number).at(node).port);
  }
  return ports;
}

std::vector<RoutePair> alternative_routes(const Inventory& one, const Inventory& other,
                                          const RoutePair& in_use) {
  const PortChoice& used = in_use.first.port;
  const Settings marking{.traffic_class = used.traffic_class, .service_level = used.service_level};
  const std::vector nodes{candidates_of({&one}, marking), candidates_of({&other}, marking)};
  if (nodes[1].empty()) return {};
  std::vector<PortSet> sets;
  for (const Candidate& lead : nodes[0]) sets.emplace_back(nodes, 0, lead);
  std::ranges::stable_sort(sets,
                           [](const PortSet& a, const PortSet& b) { return a.worst > b.worst; });

  std::map<std::string, int> turns;
  std::multimap<std::pair<int, bool>, RoutePair> in_order;
  for (const PortSet& set : sets) {
    const std::vector<Route> routes = settle_on(set, {}).routes;
    if (routes.empty()) continue;
    const PortChoice& port = routes[0].port;
    if (port.device == used.device && port.gid_index == used.gid_index &&
        port.address == used.address && routes[1].port.address == in_use.second.port.address) {
      continue;
    }
    in_order.insert({{turns[port.device]++, port.device != used.device}, {routes[0], routes[1]}});
  }
  std::vector<RoutePair> pairs;
  for (const auto& [place, pair] : in_order) pairs.push_back(pair);
  return pairs;
}

Agreement agree(const std::vector<Party>& parties, const Settings& settings) {
  if (parties.size() == 1) return {.routes = {Route{}}};
  // A job never falls back to TCP from RDMA that is there, or was asked for: that would be a
  // silent slow run.
  const bool expects_rdma = std::ranges::any_of(parties, [&](const Party& party) {
    return !std::ranges::all_of(party.inventory->ports, &RdmaPort::lacks_rc) ||
           !party.device.empty() || !settings.device.empty();
  });
  const bool verbs = settings.transport == TransportChoice::verbs ||
                     (settings.transport == TransportChoice::automatic && expects_rdma);
  return verbs ? agree_on_verbs(parties, settings) : agree_on_tcp(parties, settings);
}

}  // namespace minimpi
