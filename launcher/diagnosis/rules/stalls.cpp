// Nothing has failed, but nothing moves.
#include <functional>

#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/describe_probes.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// A node that is logging in, silent or not getting its orders has rules of its own.
bool has_news(const NodeRecord& node) {
  return node.answering() && node.unacknowledged_for < kSuspectPipeAfter;
}

template <class Predicate>
std::vector<int> ranks_where(const Case& c, Predicate wanted) {
  std::vector<int> found;
  for (const RankRecord& rank : c.job.ranks) {
    if (has_news(c.job.nodes[rank.node]) && !rank.state.ended() && wanted(rank.state)) {
      found.push_back(rank.state.rank);
    }
  }
  return found;
}

bool anyone(const Case& c, bool (*wanted)(const RankState&)) {
  return std::ranges::any_of(c.job.ranks, wanted, &RankRecord::state);
}

bool stalled(const Case& c) {
  const bool ours = !c.job.has_outsiders() && c.job.mode != Mode::attach;
  return ours && !c.has_error() &&
         (c.job.stalled_for >= kWarnAfter || c.overdue(c.job.stalled_for));
}

// The ranks that start-up is waiting for. A program that is not MPI can be late only to start.
std::vector<int> laggards(const Case& c) {
  const bool mpi = anyone(c, [](const RankState& rank) { return rank.is_mpi; });
  return ranks_where(c, [&](const RankState& rank) {
    return rank.phase < (mpi ? Phase::ready : Phase::load) && (!rank.waiting || rank.stopped());
  });
}

Severity severity_of_delay(const Case& c, const RankRecord& rank) {
  const bool may_be_busy = info(rank.state.phase).runs_user_code && !c.overdue(rank.idle_for);
  return c.overdue(c.job.stalled_for / (may_be_busy ? kBusyPatience : 1)) ? Severity::error
                                                                          : Severity::warning;
}

}  // namespace

void rank_stopped(Case& c) {
  if (c.has_error() || c.job.mode == Mode::attach) return;
  const bool awaited =
      anyone(c, [](const RankState& rank) { return rank.waiting && !rank.stopped(); });
  for (const int rank : ranks_where(c, std::mem_fn(&RankState::stopped))) {
    const RankRecord& record = c.job.ranks[rank];
    const bool in_start_up = record.state.phase < Phase::ready && (awaited || record.state.is_mpi);
    const bool overdue = in_start_up && c.overdue(c.job.stalled_for);
    if (!overdue && (record.stopped_for < kWarnAfter || !(awaited || in_start_up))) continue;
    c.claim_rank(rank, stopped_claim(c.job, rank, overdue ? Severity::error : Severity::warning));
  }
}

void rank_late(Case& c) {
  if (!stalled(c)) return;
  const bool awaited = anyone(c, [](const RankState& rank) { return rank.waiting; });
  for (const int rank : laggards(c)) {
    const RankRecord& record = c.job.ranks[rank];
    if (record.state.phase > Phase::reach_init || record.state.stopped()) continue;
    const Severity severity = severity_of_delay(c, record);
    // A program whose ranks all work before MPI_Init is not late.
    if (severity == Severity::warning && !awaited && record.idle_for < kWarnAfter) continue;
    c.claim_rank(rank, {severity,
                        "<ranks> on <hosts> did not reach MPI_Init in time",
                        {},
                        {},
                        present_state(record),
                        "if it is only slow, raise --init-timeout (0 waits for ever)"});
  }
}

void start_up_stalled(Case& c) {
  if (!stalled(c)) return;
  std::vector<int> suspects = laggards(c);
  const bool nobody_behind = suspects.empty() && std::ranges::all_of(c.job.nodes, has_news);
  std::erase_if(suspects, [&](int rank) {
    return !inside_init(c.state(rank).phase) || c.state(rank).stopped();
  });
  const Severity severity = c.overdue(c.job.stalled_for) ? Severity::error : Severity::warning;
  const std::string fix = "check the nodes and the paths between them with minirun doctor";
  for (const int rank : suspects) {
    c.claim_rank(rank, {severity,
                        "MPI_Init is stuck in <ranks> on <hosts>; cause unknown",
                        {},
                        {},
                        present_state(c.job.ranks[rank]),
                        fix});
  }
  if (!nobody_behind || c.job.initialized) return;

  // Everyone is waiting for someone else, so nobody is accused.
  const bool experimenting = !std::ranges::all_of(c.job.probes, &Probe::finished);
  Claim claim{severity,
              experimenting ? "MPI_Init is not getting anywhere; experiments are under way"
                            : "MPI_Init is not getting anywhere; cause unknown",
              {},
              {},
              {},
              fix};
  for (const int rank :
       ranks_where(c, [](const RankState& state) { return inside_init(state.phase); })) {
    const RankState& state = c.state(rank);
    std::string text = whereabouts(state);
    if (state.call && state.call->peer) {
      text += fmt::format(", waiting for rank {}", *state.call->peer);
    }
    claim.seen.push_back({.text = text, .rank = rank});
    if (!c.job.ranks[rank].stack) continue;
    for (Seen& seen : with_background(c.job.ranks[rank], {})) {
      claim.seen.push_back({.text = seen.text, .rank = rank});
    }
  }
  for (const PendingLink& link : c.job.pending_links) {
    std::ranges::move(link_evidence(c.job, link), std::back_inserter(claim.seen));
  }
  if (!claim.seen.empty()) c.claim(claim);
}

void timeout(Case& c) {
  const Seconds limit = c.job.settings.timeout;
  if (c.job.mode != Mode::run || limit == 0 || c.job.elapsed < limit || c.job.all_exited() ||
      c.has_error()) {
    return;
  }
  c.claim({.summary = fmt::format("the job has run for longer than --timeout, {} s", limit),
           .seen = where_everyone_is(c.job),
           .fix = "raise --timeout, or look at where the ranks were"});
}

void left_behind(Case& c) {
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    for (const ProcessState& process : c.job.nodes[node].survivors) {
      c.claim_node(
          node,
          {Severity::warning,
           "processes on <hosts> would not die",
           {},
           {},
           {{fmt::format("{} (pid {}) is in state {} {}", process.name, process.pid, process.state,
                         process.wait_channel)}},
           "they will go when the kernel lets them; look for a hung file system or driver there"});
    }
  }
}

}  // namespace minimpi::rules
