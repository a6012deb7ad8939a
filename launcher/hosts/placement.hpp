// Deals ranks out to hosts as Hydra does: each entry takes its slots, and then it starts again
// from the top.
#pragma once

#include <unordered_map>
#include <vector>

#include "launcher/hosts/host.hpp"

namespace minimpi {

class Placement {
 public:
  // Later ranks go to these. `per_node` replaces their slots, and counts each host once.
  void use(const std::vector<HostEntry>& entries, std::optional<int> per_node);
  // By default, one rank per slot. Returns how many. Throws UsageError past max_slots.
  int add_ranks(std::optional<int> count);

  // Only those that have ranks, in the order of their first.
  [[nodiscard]] const std::vector<Host>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<int>& node_of_rank() const { return node_of_rank_; }

 private:
  struct Load {
    Host host;
    int node = -1;
    int ranks = 0;
    std::optional<int> most;
  };
  struct Turn {
    Load* load;
    int slots;
  };

  std::unordered_map<std::string, Load> loads_;
  std::vector<Turn> turns_;
  size_t turn_ = 0;
  int taken_ = 0;  // of this turn's slots
  std::vector<Host> nodes_;
  std::vector<int> node_of_rank_;
};

}  // namespace minimpi
