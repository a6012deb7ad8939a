#include "launcher/diagnosis/next_steps.hpp"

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

std::vector<int> ranks_worth_a_stack(const Snapshot& job, const std::vector<Finding>& findings) {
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
