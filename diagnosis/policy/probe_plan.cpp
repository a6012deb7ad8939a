#include "diagnosis/policy/probe_plan.hpp"

#include "diagnosis/analysis/partial_agreement.hpp"
#include "transport/tcp/connector.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostAddresses = 3;
constexpr size_t kMostAlternatives = 3;
constexpr size_t kMostVaried = 8;
constexpr size_t kOtherPartners = 2;
constexpr int kSmallMtu = 512;
// DSCP 26 with ECN, which is where most sites put lossless traffic, and UCX's default.
constexpr int kUsualTrafficClass = 106;

std::vector<std::string> addresses_of(const NodeRecord& node) {
  std::vector<std::string> addresses;
  for (const InterfaceAddress& own : node.inventory->interfaces) addresses.push_back(own.address);
  return addresses;
}

std::vector<std::string> best_few(const std::vector<std::string>& theirs,
                                  const NodeRecord& caller) {
  if (theirs.empty()) return {};
  std::vector<std::string> addresses = addresses_to_call(theirs, caller.inventory->interfaces);
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  return addresses;
}

Probe tcp_probe(int caller, int answerer, const std::string& address, ProbePurpose purpose,
                bool only_way = false) {
  return {.purpose = purpose,
          .caller = caller,
          .answerer = answerer,
          .caller_route = {NetworkKind::tcp},
          .answerer_route = {NetworkKind::tcp, {}, {address}},
          .only_way = only_way};
}

// A running job's paths can change, so its probes are repeated. doctor and attach look once.
bool is_current(const Snapshot& job, const Probe& probe) {
  return !job.is_followed() || job.stopping || !probe.finished() || probe.age < kProbeAgainAfter;
}

// The awaited paths that have no current probe, as many as there is room for. Those that have never
// been probed come first, so that no number of slow links can keep a dead one waiting for good.
std::vector<const AwaitedPath*> paths_due(const Snapshot& job) {
  std::map<NodePair, std::vector<const Probe*>> probes;
  std::set<NodePair> under_way;
  for (const Probe& probe : job.probes) {
    if (probe.purpose == ProbePurpose::as_job) probes[probe.pair()].push_back(&probe);
    if (!probe.finished()) under_way.insert(probe.pair());
  }
  std::multimap<Seconds, const AwaitedPath*, std::greater<>> by_age;
  std::vector<const AwaitedPath*> examined_endpoints;
  for (const AwaitedPath& path : job.awaited_paths) {
    Seconds age = kForever;
    bool current = false;
    for (const Probe* probe : probes[path.pair()]) {
      if (probe->rail != path.rail) continue;
      if (!path.address.empty() && (!probe->only_way || probe->caller != path.caller ||
                                    probe->answerer_route.addresses != std::vector{path.address})) {
        continue;
      }
      age = std::min(age, probe->age);
      current |= is_current(job, *probe);
    }
    if (!current && job.nodes[path.caller].answering() && job.nodes[path.answerer].answering()) {
      by_age.emplace(age, &path);
    } else if (current && !path.address.empty()) {
      examined_endpoints.push_back(&path);
    }
  }
  // A verdict waits for every path's first probe, and so all must be done before any has expired.
  const size_t most_at_once = std::max<size_t>(64, job.nodes.size() / 2);
  std::vector<const AwaitedPath*> due;
  for (const auto& [age, path] : by_age) {
    if (due.size() + under_way.size() < most_at_once) due.push_back(path);
  }
  // A pair that comes to be awaited loses its probes, and some were there to judge these.
  if (!due.empty()) due.insert(due.end(), examined_endpoints.begin(), examined_endpoints.end());
  return due;
}

std::vector<Route> routes_of(const Snapshot& job, int rail = 0) {
  return job.agreement && !job.agreement->routes.empty() ? job.agreement->rail(rail)
                                                         : agree_where_possible(job).routes;
}

}  // namespace

ProbePlan::ProbePlan(const Snapshot& job, std::vector<Route> routes, std::vector<Probe>& planned,
                     int rail)
    : job_(job), routes_(std::move(routes)), planned_(planned), rail_(rail) {
  for (const Probe& probe : job.probes) {
    Count& count = counts_[probe.key()];
    count = {count.current + (is_current(job, probe) ? 1 : 0), true};
  }
}

bool ProbePlan::can_probe(int node) const {
  return job_.nodes[node].inventory && routes_[node].network != NetworkKind::none;
}

void ProbePlan::want(Probe probe, int times) {
  probe.rail = rail_;
  Count& count = counts_[probe.key()];
  if (count.current >= times) return;
  if (one_pair_per_node) {
    const auto is_busy = [&](int node) {
      return pair_of_node_.contains(node) && pair_of_node_[node] != probe.pair();
    };
    if (is_busy(probe.caller) || is_busy(probe.answerer)) return;
    pair_of_node_[probe.caller] = pair_of_node_[probe.answerer] = probe.pair();
  }
  probe.repeat = count.any && count.current == 0;
  ++count.current;
  planned_.push_back(std::move(probe));
}

void ProbePlan::try_path(NodePair pair, int times) {
  const auto [a, b] = pair;
  if (!can_probe(a) || !can_probe(b)) return;
  if (routes_[a].network == NetworkKind::verbs) {
    return want({ProbePurpose::as_job, a, b, routes_[a], routes_[b]}, times);
  }
  for (const auto& [caller, answerer] : {pair, NodePair(b, a)}) {
    for (const std::string& address : best_few(routes_[answerer].addresses, job_.nodes[caller])) {
      want(tcp_probe(caller, answerer, address, ProbePurpose::as_job), times);
    }
  }
}

void ProbePlan::try_tcp_beside(NodePair pair, int times) {
  if (routes_[pair.first].network != NetworkKind::verbs) return;
  for (const auto& [caller, answerer] : {pair, NodePair(pair.second, pair.first)}) {
    for (const std::string& address :
         best_few(addresses_of(job_.nodes[answerer]), job_.nodes[caller])) {
      want(tcp_probe(caller, answerer, address, ProbePurpose::tcp_instead), times);
    }
  }
}

void ProbePlan::time_path(const Path& path, int times, double wanted_bandwidth) {
  const auto works = std::ranges::find_if(path.probes, [](const Probe* probe) {
    return probe->purpose == ProbePurpose::as_job && health_of(*probe) == Health::good;
  });
  if (works == path.probes.end()) return;
  const Probe& way = **works;
  Probe timed{ProbePurpose::speed, way.caller, way.answerer, way.caller_route, way.answerer_route};
  timed.wanted_bandwidth = wanted_bandwidth;
  want(timed, times);
}

void ProbePlan::examine(const std::vector<NodePair>& suspects) {
  std::set<int> varied;
  for (const NodePair& pair : suspects) {
    if (!can_probe(pair.first) || !can_probe(pair.second)) continue;
    try_path(pair);
    const bool verbs = routes_[pair.first].network == NetworkKind::verbs;
    if (verbs) try_tcp_instead(pair);
    // Once per node is enough to tell the cause, and more would only slow it down.
    if (varied.size() >= 2 * kMostVaried || varied.contains(pair.first) ||
        varied.contains(pair.second)) {
      continue;
    }
    varied.insert({pair.first, pair.second});
    verbs ? vary_verbs(pair) : vary_tcp(pair);
  }
  try_with_other_nodes(suspects);
}

void ProbePlan::vary_tcp(NodePair pair) {
  for (const auto& [caller, answerer] : {pair, NodePair(pair.second, pair.first)}) {
    std::vector<std::string> others = addresses_of(job_.nodes[answerer]);
    std::erase_if(others, [&, to = answerer](const std::string& address) {
      return std::ranges::count(routes_[to].addresses, address) > 0;
    });
    for (const std::string& address : best_few(others, job_.nodes[caller])) {
      want(tcp_probe(caller, answerer, address, ProbePurpose::alternative));
    }
  }
}

// Over the same wire, where the port has an IP address.
void ProbePlan::try_tcp_instead(NodePair pair) {
  std::vector<std::string> addresses = addresses_of(job_.nodes[pair.second]);
  const std::string own = SocketAddress(routes_[pair.second].port.address).text();
  addresses = std::ranges::count(addresses, own) > 0 ? std::vector{own}
                                                     : best_few(addresses, job_.nodes[pair.first]);
  if (!addresses.empty()) {
    want(tcp_probe(pair.first, pair.second, addresses[0], ProbePurpose::tcp_instead));
  }
}

void ProbePlan::vary_verbs(NodePair pair) {
  const auto [a, b] = pair;
  if (routes_[a].port.mtu > kSmallMtu && routes_[a].port.fabric != Fabric::iwarp) {
    Probe smaller{ProbePurpose::small_mtu, a, b, routes_[a], routes_[b]};
    smaller.caller_route.port.mtu = smaller.answerer_route.port.mtu = kSmallMtu;
    want(smaller);
  }
  if (routes_[a].port.fabric == Fabric::roce &&
      routes_[a].port.traffic_class != kUsualTrafficClass) {
    Probe marked{ProbePurpose::marked, a, b, routes_[a], routes_[b]};
    marked.caller_route.port.traffic_class = marked.answerer_route.port.traffic_class =
        kUsualTrafficClass;
    want(marked);
  }
  std::vector<RoutePair> others = alternative_routes(
      *job_.nodes[a].inventory, *job_.nodes[b].inventory, {routes_[a], routes_[b]});
  others.resize(std::min(others.size(), kMostAlternatives));
  for (const auto& [at_a, at_b] : others) want({ProbePurpose::alternative, a, b, at_a, at_b});
}

// The other nodes take turns, and come from among the suspects only if there are too few besides.
void ProbePlan::try_with_other_nodes(const std::vector<NodePair>& suspects) {
  std::set<int> involved;
  for (const NodePair& pair : suspects) involved.insert({pair.first, pair.second});
  std::vector<int> partners;
  for (const bool suspected : {false, true}) {
    if (partners.size() >= kOtherPartners) break;
    for (int node = 0; node < std::ssize(routes_); ++node) {
      if (can_probe(node) && job_.nodes[node].answering() && involved.contains(node) == suspected) {
        partners.push_back(node);
      }
    }
  }
  // An awaited path gets a full examination in its own turn.
  std::set<NodePair> taken(suspects.begin(), suspects.end());
  for (const AwaitedPath& path : job_.awaited_paths) {
    if (path.rail == rail_) taken.insert(path.pair());
  }
  size_t turn = 0;
  for (const int node : involved) {
    size_t found = 0;
    for (size_t left = partners.size(); left > 0 && found < kOtherPartners; --left) {
      const int partner = partners[turn++ % partners.size()];
      if (partner == node || !taken.insert(std::minmax(node, partner)).second) continue;
      try_path(std::minmax(node, partner));
      ++found;
    }
  }
}

void ProbePlan::examine_endpoint(const AwaitedPath& path) {
  want(tcp_probe(path.caller, path.answerer, path.address, ProbePurpose::as_job, true));
  size_t tried = 0;
  for (const std::string& other : addresses_of(job_.nodes[path.answerer])) {
    if (other != path.address && tried++ < kMostAlternatives) {
      want(tcp_probe(path.caller, path.answerer, other, ProbePurpose::alternative));
    }
  }

  // Can other nodes of that network call either end, and can this caller call them?
  const auto address_of = [&](int node) -> const std::string* {
    if (!job_.nodes[node].answering() || !job_.nodes[node].inventory) return nullptr;
    for (const InterfaceAddress& own : job_.nodes[node].inventory->interfaces) {
      if (own.on_same_network(path.address)) return &own.address;
    }
    return nullptr;
  };
  // A pair that is awaited may not need this direction, so then its failure must not count.
  const auto try_call = [&](int caller, int answerer, const std::string& address) {
    const NodePair pair = std::minmax(caller, answerer);
    const bool awaited = std::ranges::count(job_.awaited_paths, pair, &AwaitedPath::pair) > 0;
    want(tcp_probe(caller, answerer, address,
                   awaited ? ProbePurpose::control : ProbePurpose::as_job, true));
  };
  size_t found = 0;
  for (int node = 0; node < std::ssize(job_.nodes) && found < kOtherPartners; ++node) {
    const std::string* own = address_of(node);
    if (node == path.caller || node == path.answerer || own == nullptr) continue;
    ++found;
    try_call(node, path.answerer, path.address);
    try_call(path.caller, node, *own);
    if (const std::string* callers = address_of(path.caller)) {
      want(tcp_probe(node, path.caller, *callers, ProbePurpose::control, true));
    }
  }
}

void probe_awaited_paths(const Analysis& analysis, Actions& actions) {
  const Snapshot& job = analysis.job;
  const bool unsure = analysis.needs_inventories;
  if (unsure) {
    actions.surveys = nodes_without(job, &NodeRecord::survey);
    if (std::ranges::any_of(job.nodes, &NodeRecord::awaits_survey)) return;
  }
  // With nothing to go on, the paths are tried as doctor would. That can only inform.
  if (unsure && job.awaited_paths.empty() && job.probes.empty()) {
    const std::vector<Route> routes = routes_of(job);
    ProbePlan plan(job, routes, actions.probes);
    for (const NodePair& pair : pairs_to_check(routes)) plan.try_path(pair);
  }

  const std::vector<const AwaitedPath*> due = paths_due(job);
  for (int rail = 0; rail < job.rails(); ++rail) {
    if (std::ranges::count(due, rail, &AwaitedPath::rail) == 0) continue;
    ProbePlan plan(job, routes_of(job, rail), actions.probes, rail);
    std::vector<NodePair> any_way;
    for (const AwaitedPath* path : due) {
      if (path->rail != rail) continue;
      path->address.empty() ? any_way.push_back(path->pair()) : plan.examine_endpoint(*path);
    }
    plan.examine(any_way);
  }
}

std::vector<int> nodes_without(const Snapshot& job, OrderState NodeRecord::*order) {
  std::vector<int> nodes;
  for (int node = 0; node < std::ssize(job.nodes); ++node) {
    const NodeRecord& record = job.nodes[node];
    if (record.answering() && record.*order == OrderState::none) nodes.push_back(node);
  }
  return nodes;
}

size_t unanswered_orders(const Snapshot& job, const Actions& actions) {
  const auto owes_an_answer = [](const NodeRecord& node) {
    return node.answering() &&
           (node.survey == OrderState::pending || node.look_up == OrderState::pending ||
            node.program_order == OrderState::pending);
  };
  return actions.probes.size() + actions.surveys.size() + actions.look_ups.size() +
         actions.program_checks.size() + std::ranges::count(job.probes, false, &Probe::finished) +
         std::ranges::count_if(job.nodes, owes_an_answer);
}

}  // namespace minimpi
