#include "diagnosis/analysis/partial_agreement.hpp"

namespace minimpi {

PartialAgreement agree_where_possible(const Snapshot& snapshot) {
  const size_t count = snapshot.nodes.size();
  PartialAgreement partial{std::vector<Route>(count), std::vector<Obstacle>(count, Obstacle::none)};
  Settings settings = snapshot.settings;
  for (;;) {
    std::vector<int> members;
    std::vector<Party> parties;
    for (int node = 0; node < std::ssize(snapshot.nodes); ++node) {
      const NodeRecord& record = snapshot.nodes[node];
      if (!record.inventory || partial.obstacles[node] != Obstacle::none) continue;
      members.push_back(node);
      parties.push_back({&*record.inventory, record.device});
    }
    if (parties.empty()) return partial;
    // A node alone needs no network, but its own is still worth checking.
    if (parties.size() == 1) parties.push_back(parties.front());

    const Agreement agreement = agree(parties, settings);
    if (!agreement.routes.empty()) {
      partial.more_rails.resize(agreement.more_rails.size(), std::vector<Route>(count));
    }
    for (size_t i = 0; i < std::min(members.size(), agreement.routes.size()); ++i) {
      partial.routes[members[i]] = agreement.routes[i];
      for (size_t rail = 0; rail < partial.more_rails.size(); ++rail) {
        partial.more_rails[rail][members[i]] = agreement.more_rails[rail][i];
      }
    }
    if (agreement.obstacle == Obstacle::none) return partial;
    // Of two that disagree, neither is the odd one out.
    const bool mutual = agreement.obstacle == Obstacle::no_common_fabric ||
                        agreement.obstacle == Obstacle::no_common_pkey;
    const bool no_majority = mutual && 2 * agreement.lacking.size() >= members.size();
    for (int i = 0; i < std::ssize(members); ++i) {
      if (no_majority || std::ranges::binary_search(agreement.lacking, i)) {
        partial.obstacles[members[i]] = agreement.obstacle;
      }
    }
    if (agreement.obstacle != Obstacle::no_interface) settings.transport = TransportChoice::verbs;
  }
}

}  // namespace minimpi
