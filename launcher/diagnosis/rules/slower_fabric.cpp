// A job that runs, but over a lesser network than most of its nodes are cabled for.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/port_state.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

const RdmaPort* port_in_use(const Snapshot& job, int node) {
  const Route& route = job.agreement->routes[node];
  if (route.network != NetworkKind::verbs || !job.nodes[node].device.empty()) return nullptr;
  for (const RdmaPort& port : job.nodes[node].ports()) {
    if (port.device == route.port.device && port.number == route.port.port) return &port;
  }
  return nullptr;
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
  const auto own = std::ranges::find_if(node.ports(), [&](const RdmaPort& port) {
    return port.device == theirs.device && port.number == theirs.number;
  });
  if (own == node.ports().end()) {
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

}  // namespace

void slower_fabric(Case& c) {
  const Snapshot& job = c.job;
  if (!job.agreement || !job.settings.device.empty() || job.settings.port ||
      job.mode == Mode::watch) {
    return;
  }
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
        {.severity = job.mode == Mode::doctor ? Severity::error : Severity::warning,
         .summary =
             fmt::format("<hosts> cannot use {}, so all nodes use {}", speed(*best), speed(*used)),
         .nodes = {node},
         .seen = {{evidence, node}},
         .fix = fmt::format("{}; or, if this is meant, run with --device {}", fix, used->device)});
  }
}

}  // namespace minimpi::rules
