// Another launcher has ended a job over the death of a rank, and names at most a process.
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/describe_resources.hpp"
#include "diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// News from different nodes may overtake each other by this much.
constexpr Seconds kAtTheSameTime = 0.2;
constexpr size_t kMostSuspects = 4;

bool has_died(const RankRecord& rank) {
  return !rank.unseen && rank.state.departed && rank.state.phase == Phase::ready;
}

// The first of each node, unless another node's was clearly earlier.
std::vector<const RankRecord*> first_to_die(const Snapshot& job) {
  std::map<int, const RankRecord*> by_node;
  Seconds earliest = 0;
  for (const RankRecord& rank : job.ranks) {
    if (!has_died(rank)) continue;
    if (rank.state.died_nth == 0) return {};
    const RankRecord*& first = by_node[rank.node];
    if (first == nullptr || rank.state.died_nth < first->state.died_nth) first = &rank;
    earliest = std::max(earliest, rank.ended_for);
  }
  std::vector<const RankRecord*> suspects;
  for (const auto& [node, rank] : by_node) {
    if (rank->ended_for > earliest - kAtTheSameTime) suspects.push_back(rank);
  }
  return suspects;
}

template <class Predicate>
void keep_if_any(std::vector<const RankRecord*>& suspects, Predicate is_likelier) {
  if (std::ranges::any_of(suspects, is_likelier)) std::erase_if(suspects, std::not_fn(is_likelier));
}

}  // namespace

void rank_died(Case& c) {
  const Snapshot& job = c.job;
  const auto has_ended_by_itself = [](const RankState& rank) {
    return rank.ended_by_program || !rank.exit_frames.empty() || rank.phase != Phase::ready;
  };
  const bool is_out_of_time = job.nears_time_limit() ||
                              (job.launch.timeout > 0 &&
                               job.elapsed - job.launch.began_at > job.launch.timeout - kHeartbeat);
  // A launcher that was killed has taken its ranks with it.
  if (c.has_cause() || !job.launcher_has_failed() || job.launcher_exit->signal != 0 ||
      job.signal != 0 || is_out_of_time || job.lacks_ranks() || job.ranks.size() < 2 ||
      job.any_rank(has_ended_by_itself)) {
    return;
  }
  const std::vector<const RankRecord*> first = first_to_die(job);
  std::vector<const RankRecord*> suspects = first;
  keep_if_any(suspects,
              [](const RankRecord* rank) { return ran_out_of_memory(rank->state).has_value(); });
  keep_if_any(suspects, [](const RankRecord* rank) { return !rank->state.waiting; });
  if (suspects.empty() || suspects.size() > kMostSuspects) return;

  const std::optional<Claim> of_memory = ran_out_of_memory(suspects[0]->state);
  Claim claim =
      of_memory.value_or(Claim{.fix = "unless the launcher or the scheduler has ended the job, see "
                                      "whether the kernel killed it for want of memory: " +
                                      on_node(job.nodes[suspects[0]->node], "dmesg")});
  claim.summary =
      suspects.size() > 1
          ? "one of <ranks> on <hosts> was the first to die"
          : fmt::format("<ranks> on <hosts> {} the first to die, with {} in memory",
                        first.size() > 1 ? "seems to have been" : "was",
                        format_bytes(suspects[0]->state.process.resident_bytes >> 20 << 20));
  for (const RankRecord* rank : first) {
    const RankState& state = rank->state;
    const bool is_suspect = std::ranges::count(suspects, rank) > 0;
    if (is_suspect) claim.ranks.push_back(state.rank);
    claim.seen.push_back(
        {.text = fmt::format(
             "the first on its node{}, last seen {}, with {} in memory",
             first.size() > 1 ? fmt::format(" and within {:g} s of the others", kAtTheSameTime)
                              : "",
             whereabouts(state), format_bytes(state.process.resident_bytes >> 20 << 20)),
         .rank = state.rank,
         .always_named = true});
    if (is_suspect) std::rotate(claim.seen.begin(), claim.seen.end() - 1, claim.seen.end());
  }
  c.claim(claim);
}

}  // namespace minimpi::rules
