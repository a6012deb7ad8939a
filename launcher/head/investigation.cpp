#include "launcher/head/investigation.hpp"

#include "launcher/diagnosis/policy.hpp"
#include "launcher/probes/sshd_probe.hpp"
#include "transport/tcp/connector.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostAddresses = 3;
constexpr size_t kMostAlternatives = 3;
constexpr size_t kMostExamined = 64;
constexpr size_t kMostVaried = 8;
constexpr size_t kMostKnocks = 64;
constexpr int kWitnesses = 2;
constexpr size_t kMostNames = 16;
constexpr int kSmallMtu = 512;
constexpr int kProbeAckTimeout = 16;  // gives up after 1.9 s

std::vector<std::string> addresses_of(const NodeRecord& node) {
  std::vector<std::string> addresses;
  for (const InterfaceAddress& own : node.inventory->interfaces) addresses.push_back(own.address);
  return addresses;
}

std::vector<std::string> best_few(const std::vector<std::string>& theirs,
                                  const NodeRecord& caller) {
  std::vector<std::string> addresses = addresses_to_call(theirs, caller.inventory->interfaces);
  addresses.resize(std::min(addresses.size(), kMostAddresses));
  return addresses;
}

}  // namespace

bool Investigation::pipe_seems_stuck(int node) const {
  const NodeRecord& record = snapshot_.nodes[node];
  if (record.lost() || record.login.stage < LoginStage::connected ||
      !is_address_literal(record.login.address)) {
    return false;
  }
  return control_stalled_for(record) >= kSuspectPipeAfter;
}

void Investigation::watch() {
  for (int node = 0; node < std::ssize(snapshot_.nodes) && knocked_.size() < kMostKnocks; ++node) {
    if (snapshot_.initialized || !pipe_seems_stuck(node) || !knocked_.insert(node).second) continue;
    LoginState& login = snapshot_.nodes[node].login;
    login.interface = interface_towards(login.address);
    workers_.compute(
        kStragglerTime, [login] { return measure_path_to_sshd(login.address, login.port); },
        [this, node](const std::optional<SshdProbe>& sshd_probe) {
          snapshot_.nodes[node].login.sshd_probe = sshd_probe;
        });
  }
  workers_.watch();
  // An end that is gone will never report.
  for (Probe& probe : snapshot_.probes) {
    if (!snapshot_.nodes[probe.caller].answering()) probe.at_caller.finished = true;
    if (!snapshot_.nodes[probe.answerer].answering()) probe.at_answerer.finished = true;
  }
}

void Investigation::on_message(int node, const FromAgent& message) {
  const auto probe_of = [&](int id) {
    const int64_t index = int64_t{id} - first_id_;
    return index >= 0 && index < std::ssize(snapshot_.probes) ? &snapshot_.probes[index] : nullptr;
  };
  std::visit(Overloaded{[&](const ProbeNote& note) {
                          if (const Probe* probe = probe_of(note.id)) {
                            cluster_.send(probe->caller + probe->answerer - node, note);
                          }
                        },
                        [&](const ProbeResult& result) {
                          if (Probe* probe = probe_of(result.id)) {
                            (node == probe->caller ? probe->at_caller : probe->at_answerer) =
                                result.end;
                          }
                        },
                        [&](const LookUpResult& result) {
                          snapshot_.nodes[node].look_ups = result.answers;
                          looking_up_.erase(node);
                        },
                        [&](const SurveyResult& result) {
                          NodeRecord& record = snapshot_.nodes[node];
                          record.inventory = result.inventory;
                          record.survey_hung = !result.inventory;
                          if (result.single_copy) record.fallbacks.push_back(*result.single_copy);
                        },
                        [](const auto& /*not_ours*/) {}},
             message);
}

void Investigation::survey(int node) {
  if (surveys_ordered_.insert(node).second) cluster_.send(node, SurveyOrder{snapshot_.settings});
}

size_t Investigation::unfinished_surveys() const {
  return std::ranges::count_if(surveys_ordered_, [&](int node) {
    return snapshot_.nodes[node].answering() && !snapshot_.nodes[node].surveyed();
  });
}

void Investigation::forget_probes() {
  first_id_ += static_cast<int>(snapshot_.probes.size());
  snapshot_.probes.clear();
  examined_.clear();
}

void Investigation::start(Probe probe) {
  const int id = first_id_ + static_cast<int>(snapshot_.probes.size());
  for (const bool calls : {true, false}) {
    ProbeOrder order{
        .id = id,
        .calls = calls,
        .timed = probe.purpose == ProbePurpose::speed,
        .route = calls ? probe.caller_route : probe.answerer_route,
        .peer_addresses = (calls ? probe.answerer_route : probe.caller_route).addresses,
        .settings = snapshot_.settings,
        .secret = secret_};
    if (calls) order.settings.first_tcp_port = order.settings.last_tcp_port = 0;
    order.route.port.ack_timeout = kProbeAckTimeout;
    if (calls && order.route.network == NetworkKind::tcp) {
      order.peer_ssh_port = snapshot_.nodes[probe.answerer].login.port;
    }
    cluster_.send(calls ? probe.caller : probe.answerer, order);
  }
  snapshot_.probes.push_back(std::move(probe));
}

void Investigation::try_tcp(int caller, int answerer, const std::string& address,
                            ProbePurpose purpose) {
  start({purpose, caller, answerer, {NetworkKind::tcp}, {NetworkKind::tcp, {}, {address}}});
}

void Investigation::try_path(const std::vector<Route>& routes, NodePair pair) {
  if (routes[pair.first].network == NetworkKind::verbs) {
    return start(
        {ProbePurpose::as_job, pair.first, pair.second, routes[pair.first], routes[pair.second]});
  }
  for (const auto& [caller, answerer] : {pair, NodePair(pair.second, pair.first)}) {
    for (const std::string& address :
         best_few(routes[answerer].addresses, snapshot_.nodes[caller])) {
      try_tcp(caller, answerer, address, ProbePurpose::as_job);
    }
  }
}

void Investigation::try_paths(const std::vector<Route>& routes) {
  for (const NodePair& pair : pairs_to_check(routes)) try_path(routes, pair);
}

void Investigation::time_path(NodePair pair) {
  const auto works = std::ranges::find_if(snapshot_.probes, [&](const Probe& probe) {
    return probe.pair() == pair && probe.purpose == ProbePurpose::as_job &&
           health_of(probe) == Health::good;
  });
  if (works == snapshot_.probes.end()) return;
  start({ProbePurpose::speed, works->caller, works->answerer, works->caller_route,
         works->answerer_route});
}

void Investigation::vary(const std::vector<Route>& routes, NodePair pair) {
  const auto [a, b] = pair;
  if (routes[a].network == NetworkKind::tcp) {
    for (const auto& [caller, answerer] : {pair, NodePair(b, a)}) {
      std::vector<std::string> others = addresses_of(snapshot_.nodes[answerer]);
      std::erase_if(others, [&, to = answerer](const std::string& address) {
        return std::ranges::count(routes[to].addresses, address) > 0;
      });
      if (others.empty()) continue;
      for (const std::string& address : best_few(others, snapshot_.nodes[caller])) {
        try_tcp(caller, answerer, address, ProbePurpose::alternative);
      }
    }
    return;
  }

  // TCP over the same wire, where the port has an IP address.
  const std::vector<std::string> all = addresses_of(snapshot_.nodes[b]);
  const std::string own = SocketAddress(routes[b].port.address).text();
  try_tcp(a, b, std::ranges::count(all, own) > 0 ? own : best_few(all, snapshot_.nodes[a])[0],
          ProbePurpose::tcp_instead);

  if (routes[a].port.mtu > kSmallMtu && routes[a].port.fabric != Fabric::iwarp) {
    Probe smaller{ProbePurpose::small_mtu, a, b, routes[a], routes[b]};
    smaller.caller_route.port.mtu = smaller.answerer_route.port.mtu = kSmallMtu;
    start(smaller);
  }
  size_t tried = 0;
  for (const auto& [at_a, at_b] :
       alternative_routes(*snapshot_.nodes[a].inventory, *snapshot_.nodes[b].inventory)) {
    const bool same = at_a.port.address == routes[a].port.address &&
                      at_a.port.device == routes[a].port.device &&
                      at_a.port.gid_index == routes[a].port.gid_index &&
                      at_b.port.address == routes[b].port.address;
    if (!same && tried++ < kMostAlternatives) start({ProbePurpose::alternative, a, b, at_a, at_b});
  }
}

void Investigation::examine(const std::vector<Route>& routes, const std::set<NodePair>& suspects) {
  if (suspects.empty()) return;
  std::set<int> involved;
  std::set<int> varied;
  for (const NodePair& pair : suspects) {
    try_path(routes, pair);
    involved.insert({pair.first, pair.second});
    // Once per node is enough to tell the cause, and more would only slow it down.
    if (varied.size() >= 2 * kMostVaried || varied.contains(pair.first) ||
        varied.contains(pair.second)) {
      continue;
    }
    varied.insert({pair.first, pair.second});
    vary(routes, pair);
  }

  // Witnesses take turns, and come from among the suspects only if there are too few others.
  std::vector<int> witnesses;
  for (const bool suspected : {false, true}) {
    if (witnesses.size() >= kWitnesses) break;
    for (int node = 0; node < std::ssize(routes); ++node) {
      const bool able =
          routes[node].network != NetworkKind::none && snapshot_.nodes[node].answering();
      if (able && involved.contains(node) == suspected) witnesses.push_back(node);
    }
  }
  std::set<NodePair> asked = suspects;
  size_t turn = 0;
  for (const int node : involved) {
    int found = 0;
    for (size_t left = witnesses.size(); left > 0 && found < kWitnesses; --left) {
      const int witness = witnesses[turn++ % witnesses.size()];
      if (witness == node || !asked.insert(std::minmax(node, witness)).second) continue;
      try_path(routes, std::minmax(node, witness));
      ++found;
    }
  }
}

void Investigation::follow_suspicions() {
  if (snapshot_.has_outsiders()) return follow_outsiders();
  if (!snapshot_.agreement || snapshot_.agreement->routes.empty()) return;
  const std::set<NodePair> suspects = suspect_pairs(snapshot_);
  // A delay has ended or begun, and results from before it say nothing of the next.
  if (suspects.empty() != examined_.empty()) forget_probes();
  std::set<NodePair> fresh;
  for (const NodePair& pair : suspects) {
    if (examined_.size() < kMostExamined && examined_.insert(pair).second) fresh.insert(pair);
  }
  examine(snapshot_.agreement->routes, fresh);
}

void Investigation::look_up_names() {
  for (int node = 0; node < std::ssize(snapshot_.nodes); ++node) {
    const NodeRecord& record = snapshot_.nodes[node];
    if (!record.answering()) continue;
    std::set<std::string> names{record.name, record.facts.hostname};
    for (size_t other = 0; other < std::min(snapshot_.nodes.size(), kMostNames); ++other) {
      names.insert(snapshot_.nodes[other].name);
    }
    cluster_.send(node, LookUpOrder{{names.begin(), names.end()}});
    looking_up_.insert(node);
  }
}

void Investigation::look_for_fallbacks() {
  if (snapshot_.nodes.size() == 1 || !snapshot_.agreement) return;
  look_up_names();
  const std::vector<Route>& routes = snapshot_.agreement->routes;
  const int count = static_cast<int>(routes.size());
  std::set<NodePair> ring;
  for (int node = 0; node < count && routes[node].network == NetworkKind::tcp; ++node) {
    ring.insert(std::minmax(node, (node + 1) % count));
  }
  for (const NodePair& pair : ring) try_path(routes, pair);
}

size_t Investigation::unfinished() const {
  return std::ranges::count(snapshot_.probes, false, &Probe::finished) + unfinished_surveys() +
         std::ranges::count_if(looking_up_,
                               [&](int node) { return snapshot_.nodes[node].answering(); });
}

}  // namespace minimpi
