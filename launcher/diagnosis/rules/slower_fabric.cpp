// A job that runs, but over a lesser network or fewer rails than most of its nodes are cabled for.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/port_state.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

const RdmaPort* find_port(const NodeRecord& node, const std::string& device, int number) {
  for (const RdmaPort& port : node.ports()) {
    if (port.device == device && port.number == number) return &port;
  }
  return nullptr;
}

// Null if the user has chosen it.
const RdmaPort* port_in_use(const Snapshot& job, int node) {
  const Route& route = job.agreement->routes[node];
  if (route.network != NetworkKind::verbs || !job.nodes[node].device.empty()) return nullptr;
  return find_port(job.nodes[node], route.port.device, route.port.port);
}

bool has_chosen_its_ports(const Snapshot& job) {
  return job.agreement && job.settings.device.empty() && !job.settings.port &&
         job.mode != Mode::watch;
}

Severity severity_of_loss(const Snapshot& job) {
  return job.mode == Mode::doctor ? Severity::error : Severity::warning;
}

// A port with no cable may never have been meant to have one, and does not know its rate.
const RdmaPort* better_port(const NodeRecord& node, const RdmaPort& used) {
  const RdmaPort* best = &used;
  for (const RdmaPort& port : node.ports()) {
    if (port.physical_state == "LinkUp" && !port.lacks_rc() && port.rating() > best->rating()) {
      best = &port;
    }
  }
  return best == &used ? nullptr : best;
}

// What keeps a node off the network of `theirs`, which is another node's port.
std::pair<std::string, std::string> evidence_and_fix(const NodeRecord& node,
                                                     const RdmaPort& theirs) {
  const RdmaPort* own = find_port(node, theirs.device, theirs.number);
  if (own == nullptr) {
    return {fmt::format("its kernel has no {} port {}", theirs.device, theirs.number),
            "load the adapter's driver there"};
  }
  if (own->failure) return {own->failure->text(), "see what the driver says: ssh <host> dmesg"};
  if (own->usable()) {
    return {fmt::format("{} port {} runs at {} Gb/s", own->device, own->number, own->gigabits),
            link_fix(*own)};
  }
  return {state_of(*own), awaits_subnet_manager(*own) ? subnet_manager_fix(*own) : link_fix(*own)};
}

constexpr std::string_view kRailDead = "{} carries no RDMA on <hosts>, so no node uses that rail";

void claim_failed_checks(Case& c) {
  const Agreement& agreement = *c.job.agreement;
  for (int rail = 0; rail < agreement.rails(); ++rail) {
    const std::vector<int> nodes = agreement.rail_choice.suspects_on(rail);
    // If the job has had to take it all the same, the rules on paths speak.
    if (nodes.empty() || std::ranges::count(agreement.rail_choice.rail_of_rank, rail) > 0) continue;
    Claim claim{.severity = Severity::warning,
                .summary = fmt::format(kRailDead, agreement.rail(rail)[nodes[0]].port.device),
                .nodes = nodes};
    std::set<NodePair> pairs;
    for (const DeadPath& path : agreement.rail_choice.dead) {
      if (path.rail == rail) pairs.insert(std::minmax(path.node, path.partner));
    }
    for (const auto& [one, other] : pairs) {
      claim.seen.push_back({fmt::format(
          "in start-up, {} and {} could not reach each other on it, but could on another",
          c.name(one), c.name(other))});
    }
    claim.fix = fmt::format("for the cause: minirun doctor -hosts {},{}",
                            c.name(pairs.begin()->first), c.name(pairs.begin()->second));
    c.claim(claim);
  }
}

// Ports that would be a rail, since at least half of the nodes have them up and as fast as the
// first.
void claim_incomplete_rails(Case& c) {
  struct Spare {
    const RdmaPort* port = nullptr;
    size_t nodes = 0;
  };
  const Agreement& agreement = *c.job.agreement;
  std::map<std::pair<std::string, int>, Spare> spares;
  std::vector<int> nodes;
  for (int node = 0; node < std::ssize(agreement.routes); ++node) {
    const RdmaPort* used = port_in_use(c.job, node);
    if (used == nullptr) continue;
    nodes.push_back(node);
    const std::vector<PortChoice> rails = agreement.rails_of(node);
    for (const RdmaPort& port : c.job.nodes[node].ports()) {
      const auto is_it = [&](const PortChoice& rail) {
        return rail.device == port.device && rail.port == port.number;
      };
      if (&port == used || !port.usable() || port.rating() != used->rating() ||
          std::ranges::any_of(rails, is_it)) {
        continue;
      }
      Spare& spare = spares[{port.device, port.number}];
      spare = {&port, spare.nodes + 1};
    }
  }
  for (const auto& [name, spare] : spares) {
    for (const int node : nodes) {
      const RdmaPort* own = find_port(c.job.nodes[node], name.first, name.second);
      // Nodes may well differ in how many adapters they have.
      if (2 * spare.nodes < nodes.size() || own == nullptr ||
          (own->usable() && own->gigabits >= spare.port->gigabits)) {
        continue;
      }
      const auto [evidence, fix] = evidence_and_fix(c.job.nodes[node], *spare.port);
      c.claim({.severity = severity_of_loss(c.job),
               .summary =
                   own->usable()
                       ? fmt::format("{} is slow on <hosts>, so no node uses that rail", name.first)
                       : fmt::format(kRailDead, name.first),
               .nodes = {node},
               .seen = {{evidence, node}},
               .fix = fix});
    }
  }
}

}  // namespace

void rail_dead(Case& c) {
  if (c.job.agreement) claim_failed_checks(c);
  if (has_chosen_its_ports(c.job)) claim_incomplete_rails(c);
}

void slower_fabric(Case& c) {
  const Snapshot& job = c.job;
  if (!has_chosen_its_ports(job)) return;
  const RdmaPort* best = nullptr;
  const RdmaPort* used = nullptr;
  size_t cabled = 0;
  std::vector<int> lacking;
  size_t counted = 0;
  for (int node = 0; node < std::ssize(job.agreement->routes); ++node) {
    const RdmaPort* own = port_in_use(job, node);
    if (own == nullptr) continue;
    ++counted;
    const RdmaPort* better = better_port(job.nodes[node], *own);
    if (better == nullptr || !better->usable()) lacking.push_back(node);
    if (better == nullptr) continue;
    ++cabled;
    best = better;
    used = own;
  }
  // If the better ports all work, they were passed over because they do not reach each other.
  if (best == nullptr || 2 * cabled < counted || lacking.empty()) return;

  const auto speed = [](const RdmaPort& port) {
    return fmt::format("{} ({}, {} Gb/s)", port.device, name_of(port.fabric), port.gigabits);
  };
  for (const int node : lacking) {
    const auto [evidence, fix] = evidence_and_fix(job.nodes[node], *best);
    c.claim(
        {.severity = severity_of_loss(job),
         .summary =
             fmt::format("<hosts> cannot use {}, so all nodes use {}", speed(*best), speed(*used)),
         .nodes = {node},
         .seen = {{evidence, node}},
         .fix = fmt::format("{}; or, if this is meant, run with --device {}", fix, used->device)});
  }
}

}  // namespace minimpi::rules
