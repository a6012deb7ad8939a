#include "launcher/diagnosis/next_steps.hpp"

#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/outside.hpp"
#include "launcher/diagnosis/waits.hpp"

namespace minimpi {

bool still_settling(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [&](const RankRecord& rank) {
    return job.nodes[rank.node].answering() && !rank.state.ended() &&
           rank.state.phase < Phase::exchange;
  });
}

bool has_definite_failure(const Snapshot& job) {
  return std::ranges::any_of(job.nodes, &NodeRecord::lost) ||
         std::ranges::any_of(job.ranks, &RankState::ended, &RankRecord::state);
}

bool libraries_unread(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [&](const RankRecord& rank) {
    return rank.state.outside && !rank.state.outside->identified &&
           job.nodes[rank.node].answering();
  });
}

bool outsiders_are_starting(const Snapshot& job) {
  return job.has_outsiders() &&
         (job.elapsed < kWarnAfter || std::ranges::any_of(job.ranks, [](const RankRecord& rank) {
            return rank.state.phase < Phase::ready ||
                   (rank.state.outside && rank.state.outside->in_init());
          }));
}

bool outsiders_are_stalled(const Snapshot& job) {
  return job.has_outsiders() && (everyone_is_held(job) || stalled_in_init_for(job) >= kWarnAfter);
}

std::vector<int> everyone_alive(const Snapshot& job) {
  std::vector<int> ranks;
  for (const RankRecord& rank : job.ranks) {
    if (!rank.state.ended() && rank.state.process.pid != 0) ranks.push_back(rank.state.rank);
  }
  return ranks;
}

std::vector<int> sample_for_stacks(const Snapshot& job, const std::vector<int>& ranks) {
  constexpr size_t kMostStacks = 256;
  constexpr int kMostPerNode = 8;
  // Ranks that seem to be in the same place take turns with those that seem to be elsewhere.
  std::map<std::string, int> seen_at;
  std::vector<std::pair<int, int>> turns;
  for (const int rank : std::set(ranks.begin(), ranks.end())) {
    const RankState& state = job.ranks[rank].state;
    const std::string place =
        state.blocked ? std::to_string(state.blocked->offset) : whereabouts(state);
    turns.emplace_back(seen_at[place + state.process.state]++, rank);
  }
  std::ranges::sort(turns);
  std::map<int, int> taken_on_node;
  std::vector<int> sample;
  for (const auto& [turn, rank] : turns) {
    const int node = job.ranks[rank].node;
    if (job.nodes[node].answering() && sample.size() < kMostStacks &&
        ++taken_on_node[node] <= kMostPerNode) {
      sample.push_back(rank);
    }
  }
  return sample;
}

std::vector<int> ranks_worth_a_stack(const Snapshot& job, const std::vector<Finding>& findings) {
  if (deadlock_is_proven(job)) return everyone_alive(job);
  std::vector<int> ranks;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::error) continue;
    ranks.insert(ranks.end(), finding.ranks.begin(), finding.ranks.end());
    if (finding.code != "start-up-stalled" || !finding.ranks.empty()) continue;
    for (const RankRecord& rank : job.ranks) ranks.push_back(rank.state.rank);
  }
  std::erase_if(ranks, [&](int rank) {
    const RankRecord& record = job.ranks[rank];
    if (record.state.crash) return record.stack && record.stack->signal != 0;  // --trace has it
    return record.state.ended() || record.state.process.pid == 0;
  });
  return ranks;
}

std::vector<int> stopped_without_a_stack(const Snapshot& job) {
  std::vector<int> ranks;
  for (const RankRecord& rank : job.ranks) {
    const bool by_signal = rank.state.process.state == "T";
    if (by_signal && rank.stopped_for >= kWarnAfter - 1 && rank.stopped_for < kWarnAfter &&
        !rank.stack) {
      ranks.push_back(rank.state.rank);
    }
  }
  return ranks;
}

}  // namespace minimpi
