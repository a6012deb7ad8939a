// Ranks that write no board, and do not move. Time alone ends such a job only if stacks show it in
// MPI_Init.
#include <fmt/core.h>

#include <functional>
#include "common/text.hpp"
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/describe_probes.hpp"
#include "launcher/diagnosis/outside.hpp"
#include "launcher/diagnosis/rules/rules.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi::rules {
namespace {

bool attached(const Case& c) { return c.job.mode == Mode::attach; }

template <class Predicate>
std::vector<int> living_where(const Case& c, Predicate wanted) {
  std::vector<int> found;
  for (const RankRecord& rank : c.job.ranks) {
    const bool living = !rank.unseen && !rank.state.ended() && rank.state.phase != Phase::finished;
    if (living && c.job.nodes[rank.node].answering() && wanted(rank)) {
      found.push_back(rank.state.rank);
    }
  }
  return found;
}

bool at_barrier(const RankRecord& rank) {
  return rank.state.outside && rank.state.outside->at_barrier;
}
bool in_init(const RankRecord& rank) { return rank.state.outside && rank.state.outside->in_init(); }
bool sleeps(const RankRecord& rank) { return rank.idle_for >= 2 * kHeartbeat; }

// For longer than one of our own looks takes.
bool is_stopped(const RankRecord& rank) { return rank.stopped_for >= kHeartbeat; }

bool has_no_stack(const RankRecord& rank) {
  return rank.state.outside && rank.state.outside->look && rank.state.outside->look->no_stack;
}

// Nothing if start-up is not stalled, or not known to be. `patience` multiplies --init-timeout.
std::optional<Severity> init_severity(const Case& c, double patience = 1) {
  if (c.has_error() || !c.job.has_outsiders()) return std::nullopt;
  const Seconds stalled = stalled_in_init_for(c.job);
  // attach has been told that the job hangs.
  if (attached(c) ? stalled >= kHeldAfter : c.overdue(stalled / patience)) return Severity::error;
  const bool blind = !living_where(c, [](const RankRecord& rank) {
                        return at_barrier(rank) && has_no_stack(rank);
                      }).empty();
  const Seconds warn_after = attached(c) ? kHeldAfter : kWarnAfter;
  return (blind ? c.job.stalled_for : stalled) >= warn_after ? std::optional(Severity::warning)
                                                             : std::nullopt;
}

// Under attach there is no transcript, and only a stack can tell.
bool has_not_arrived(const Case& c, const RankRecord& rank) {
  if (in_init(rank) || at_barrier(rank)) return false;
  return attached(c) ? !rank.state.waiting && !has_no_stack(rank) : rank.state.phase < Phase::ready;
}

bool experiments_are_pending(const Snapshot& job) {
  const auto lacks_survey = [](const NodeRecord& node) {
    return node.answering() && !node.surveyed();
  };
  return !std::ranges::all_of(job.probes, &Probe::finished) ||
         (wants_experiments(job) && std::ranges::any_of(job.nodes, lacks_survey));
}

Claim about_everyone(const Case& c, Severity severity, std::string summary, std::string fix) {
  Claim claim{severity, std::move(summary), {}, {}, merged_stacks(c.job), std::move(fix)};
  if (const std::string probes = summarize_probes(c.job, c.paths()); !probes.empty()) {
    claim.seen.insert(claim.seen.begin(), {probes});
  }
  return claim;
}

}  // namespace

void outsider_stopped(Case& c) {
  const auto severity = init_severity(c);
  if (!severity && (!attached(c) || c.has_error())) return;
  for (const int rank : living_where(c, is_stopped)) {
    c.claim_rank(rank, stopped_claim(c.job, rank, attached(c) ? Severity::error : *severity));
  }
}

void outsider_late(Case& c) {
  if (!init_severity(c)) return;
  std::vector<std::pair<int, Severity>> late;
  for (const int rank : living_where(c, [&](const RankRecord& record) {
         return has_not_arrived(c, record) && !is_stopped(record);
       })) {
    const RankRecord& record = c.job.ranks[rank];
    const bool busy = !c.overdue(record.idle_for + kFirstLook);
    late.emplace_back(rank, *init_severity(c, busy ? kBusyPatience : 1));
  }
  for (const auto& [rank, severity] : late) {
    c.claim_rank(rank,
                 {severity,
                  attached(c) ? "others wait in MPI_Init for <ranks> on <hosts>"
                              : "<ranks> on <hosts> did not reach MPI_Init in time",
                  {},
                  {},
                  present_state(c.job.ranks[rank]),
                  attached(c) ? "see from its stack what keeps it"
                              : "if it is only slow, raise --init-timeout (0 waits for ever)"});
  }
}

void outsider_init_stalled(Case& c) {
  const auto severity = init_severity(c);
  const auto explains_it = [&](const RankRecord& rank) {
    return is_stopped(rank) || has_not_arrived(c, rank);
  };
  if (!severity || !living_where(c, explains_it).empty()) return;
  const std::string fix =
      "minirun compare tells whether it is this MPI library, and minirun doctor whether it is the "
      "cluster";
  if (*severity == Severity::warning && experiments_are_pending(c.job)) {
    return c.claim({*severity,
                    "MPI_Init is not getting anywhere; experiments are under way",
                    {},
                    {},
                    where_everyone_is(c.job),
                    fix});
  }
  // These MPIs wait by spinning, or in the launcher's barrier. Whoever sleeps elsewhere is not
  // waiting for a peer.
  const std::vector<int> sleepers = living_where(c, [](const RankRecord& rank) {
    return in_init(rank) && sleeps(rank) && !at_barrier(rank) &&
           rank.state.outside->look->descriptors.stuck.empty() &&
           !has_soname(rank.state.outside->library.path, "libminimpi.so");
  });
  for (const int rank : sleepers) {
    std::vector<Seen> seen = present_state(c.job.ranks[rank]);
    if (const std::string probes = summarize_probes(c.job, c.paths()); !probes.empty()) {
      seen.push_back({probes});
    }
    c.claim_rank(
        rank,
        {*severity, "MPI_Init is stuck in <ranks> on <hosts>; cause unknown", {}, {}, seen, fix});
  }
  if (!sleepers.empty()) return;

  if (stalled_in_init_for(c.job) == 0) {
    return c.claim(about_everyone(
        c, *severity,
        "some ranks have long been at the launcher's barrier, of MPI_Init or MPI_Finalize; "
        "with no stacks to tell which, the job goes on",
        "allow ptrace, or set --timeout"));
  }
  // A rank may spin for the sake of its neighbour, so only the nodes are named.
  Claim claim =
      about_everyone(c, *severity, "MPI_Init is not getting anywhere; cause unknown", fix);
  if (!living_where(c, at_barrier).empty()) {
    claim.summary = "MPI_Init is stuck on <hosts>; cause unknown";
    for (const int rank : living_where(c, std::not_fn(at_barrier))) {
      claim.nodes.push_back(c.job.ranks[rank].node);
    }
  }
  c.claim(claim);
}

void mpi_stalled(Case& c) {
  if (c.has_error() || !c.job.has_outsiders() || !living_where(c, in_init).empty()) return;
  if (!everyone_is_held(c.job) || experiments_are_pending(c.job)) return;
  c.claim(about_everyone(c, attached(c) ? Severity::error : Severity::warning,
                         "every rank has stayed in one MPI call for seconds; cause unknown",
                         "unless a transfer takes that long, it is a deadlock; to have the "
                         "program's own proved, run it with --mpi minimpi"));
}

// Under minirun, a rank that keeps others waiting may simply be slow.
void rank_outside_mpi(Case& c) {
  const auto held = [](const RankRecord& rank) {
    return rank.state.outside && rank.state.outside->look &&
           rank.state.outside->look->held_for >= kHeldAfter;
  };
  if (!attached(c) || c.has_error() || living_where(c, held).empty() ||
      !living_where(c, in_init).empty()) {
    return;
  }
  for (const int rank :
       living_where(c, [&](const RankRecord& record) { return has_not_arrived(c, record); })) {
    c.claim_rank(rank, {Severity::warning,
                        "others wait in MPI calls, with <ranks> on <hosts> outside MPI",
                        {},
                        {},
                        present_state(c.job.ranks[rank]),
                        "if it is not simply slow, see from its stack what keeps it"});
  }
}

}  // namespace minimpi::rules
