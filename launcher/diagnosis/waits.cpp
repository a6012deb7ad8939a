#include "launcher/diagnosis/waits.hpp"

namespace minimpi {

bool deadlock_is_proven(const Snapshot& job) {
  uint64_t balance = 0;
  bool work_is_left = false;
  for (const RankRecord& rank : job.ranks) {
    const RankState& state = rank.state;
    if (!state.blocked || !state.call || state.ended()) return false;
    balance += state.blocked->balance;
    work_is_left |= state.phase == Phase::ready ||
                    std::ranges::any_of(
                        state.blocked->unreceived,
                        [](const WaitingMessage& message) { return !message.collective.empty(); });
  }
  return work_is_left && balance == 0;
}

std::optional<int> awaited_rank(const Snapshot& job, int rank) {
  const RankState& state = job.ranks[rank].state;
  const int peer = state.phase == Phase::ready && state.call ? state.call->peer.value_or(-1) : -1;
  return peer >= 0 && peer < std::ssize(job.ranks) ? std::optional(peer) : std::nullopt;
}

std::vector<std::vector<int>> cycles_of_waiting(const Snapshot& job) {
  std::vector<std::vector<int>> cycles;
  std::vector<int> reached_from(job.ranks.size(), -1);
  for (int start = 0; start < std::ssize(job.ranks); ++start) {
    std::optional<int> rank = start;
    for (; rank && reached_from[*rank] < 0; rank = awaited_rank(job, *rank)) {
      reached_from[*rank] = start;
    }
    if (!rank || reached_from[*rank] != start) continue;
    std::vector<int>& cycle = cycles.emplace_back(1, *rank);
    for (int next = 0; (next = awaited_rank(job, cycle.back()).value()) != cycle.front();) {
      cycle.push_back(next);
    }
    std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
  }
  return cycles;
}

}  // namespace minimpi
