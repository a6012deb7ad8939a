#include "launcher/hosts/placement.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "common/failure.hpp"

namespace minimpi {

void Placement::use(const std::vector<HostEntry>& entries, std::optional<int> per_node) {
  turns_.clear();
  turn_ = 0;
  taken_ = 0;
  std::unordered_set<const Load*> listed;
  for (const HostEntry& entry : entries) {
    Load& load = loads_.try_emplace(entry.host.name, Load{entry.host}).first->second;
    if (load.host.user.empty()) load.host.user = entry.host.user;
    if (load.host.device.empty()) load.host.device = entry.host.device;
    if (entry.max_slots) load.most = entry.max_slots;
    if (listed.insert(&load).second || !per_node) {
      turns_.push_back({&load, per_node.value_or(entry.slots)});
    }
  }
}

int Placement::add_ranks(std::optional<int> count) {
  int64_t wanted = count.value_or(0);
  if (!count) {
    for (const Turn& turn : turns_) wanted += turn.slots;
  }
  if (std::ssize(node_of_rank_) + wanted > kMostRanks) {
    throw UsageError(fmt::format("a job may have at most {} ranks", kMostRanks));
  }
  for (int64_t placed = 0; placed < wanted;) {
    if (turns_.empty()) {
      throw UsageError(
          fmt::format("{} ranks were asked for, but max_slots leaves room for {}", wanted, placed));
    }
    const Turn& turn = turns_[turn_];
    Load& load = *turn.load;
    if (taken_ < turn.slots && load.ranks < load.most.value_or(kMostRanks)) {
      if (load.node < 0) {
        load.node = static_cast<int>(nodes_.size());
        nodes_.push_back(load.host);
      }
      node_of_rank_.push_back(load.node);
      ++load.ranks;
      ++taken_;
      ++placed;
      continue;
    }
    taken_ = 0;
    if (++turn_ == turns_.size()) {
      turn_ = 0;
      std::erase_if(turns_, [](const Turn& old) {
        return old.load->most && old.load->ranks >= *old.load->most;
      });
    }
  }
  return static_cast<int>(wanted);
}

}  // namespace minimpi
