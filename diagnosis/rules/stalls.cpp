// Past start-up, nothing has failed but nothing moves.
#include "common/board_layout.h"
#include "diagnosis/analysis/awaited_paths.hpp"
#include "diagnosis/analysis/progress.hpp"
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/describe_probes.hpp"
#include "diagnosis/rules/leads.hpp"
#include "diagnosis/rules/places.hpp"
#include "diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// By board_table.
constexpr std::array<std::string_view, kBoardTables> kTableContents{
    "", "threads", "requests", "communicators, windows and files", "peers and tags", "callbacks"};

std::string why_nothing_is_deduced(const WaitRecord& record) {
  if (!record.incomplete) return "it has a thread outside MPI, which may yet send";
  if (record.overflow <= 0 || record.overflow >= kBoardTables) {
    return "the record of its calls has gaps, so nothing can be deduced";
  }
  return fmt::format("it has had more {} than the recorder has room for, so nothing can be deduced",
                     kTableContents.at(record.overflow));
}

Claim of_undelivered(const Holdups::Message& message) {
  const PendingOperation& operation = message.operation;
  const char* size = operation.kind == OperationKind::send ? "of" : "of at most";
  return {
      .summary = fmt::format(
          "a message that rank {} has sent to rank {} never arrives, though its receive is posted",
          message.sender, message.receiver),
      .ranks = {message.sender, message.receiver},
      .seen = {{fmt::format(
          "it has {}{}, and both ranks are inside MPI",
          operation.tag < 0 ? "a tag that fits" : fmt::format("tag {}", operation.tag),
          operation.bytes ? fmt::format(" and a size {} {}", size, format_bytes(*operation.bytes))
                          : "")}},
      .fix =
          "the program is not at fault, but its MPI or the network: try another transport or "
          "release of that MPI"};
}

Claim of_locks(const std::vector<Holdups::AwaitedLock>& locks) {
  Claim claim{.summary = "others wait for a lock on a window, held by <ranks> on <hosts>",
              .fix = "unlock the window before any call that waits for those that need it"};
  for (const Holdups::AwaitedLock& each : locks) {
    claim.ranks.push_back(each.holder);
    claim.seen.push_back(describe_lock(each));
  }
  return claim;
}

// Then the fault is the MPI's or the cluster's, and it is chance which ranks it holds where.
bool hello_fails_too(const Snapshot& job) {
  return !job.trials.empty() && job.trials[0].outcome >= TrialOutcome::fails;
}

Claim of_places(const Snapshot& job) {
  std::vector<Place> places = places_of(job);
  std::erase_if(places, [](const Place& place) { return !place.waits(); });
  const bool polls = job.any_rank([](const RankState& rank) { return !!rank.standing.polling; });
  const auto is_in_other_call = [&](const Place& place) { return place.call != places[0].call; };
  const bool in_one_call = !places.empty() && std::ranges::none_of(places, is_in_other_call);
  Claim claim{.summary = fmt::format("every rank {} {}, and nothing moves",
                                     !polls        ? "waits in"
                                     : in_one_call ? "polls with"
                                                   : "waits or polls in",
                                     in_one_call ? places[0].call : "an MPI call"),
              .fix = polls ? "see which rank should send what is polled for"
                           : "unless MPI itself has that much work to do, see from the calls which "
                             "rank should have moved first"};
  const bool has_odd_ones = !places.empty() && places[0].count < places.back().count;
  if (!has_odd_ones || hello_fails_too(job)) return claim;
  for (const Place& place : places) {
    if (place.count > places[0].count) break;
    claim.ranks.insert(claim.ranks.end(), place.ranks.begin(), place.ranks.end());
  }
  claim.summary +=
      fmt::format("; the odd {} <ranks> on <hosts>",
                  job.ranks.count_of(claim.ranks) == 1 ? "one out is" : "ones out are");
  claim.fix = "see why that is not where the others are";
  return claim;
}

// The warning of that outage stands until the job moves.
bool is_recovering_from_outage(const Case& c) {
  return std::ranges::any_of(c.job.awaited_paths, [](const AwaitedPath& path) {
    return path.seen_down_at < path.awaited_for && path.awaited_for < explained_by_outage(path);
  });
}

}  // namespace

void rank_in_kernel(Case& c) {
  if (c.has_cause()) return;
  const auto is_kept = [&](const RankRecord& rank) {
    return !rank.state.ended() && rank.state.process.state == "D" && rank.idle_for >= kHeldAfter &&
           c.job.nodes[rank.node].answering() && c.is_due({.lasted = rank.idle_for});
  };
  Seconds shortest = kForever;
  for (const RankRecord& rank : c.job.ranks) {
    if (is_kept(rank)) shortest = std::min(shortest, rank.idle_for);
  }
  for (const RankRecord& rank : c.job.ranks) {
    if (!is_kept(rank)) continue;
    c.claim_rank(rank.state.rank,
                 {.summary = fmt::format(
                      "the kernel has kept <ranks> on <hosts> blocked for {:.0f} s", shortest),
                  .seen = present_state(rank),
                  .fix = "unless its file system is only slow, see what the kernel says: " +
                         on_node(c.job.nodes[rank.node], "dmesg"),
                  .lasted = rank.idle_for});
  }
}

void mpi_stalled(Case& c) {
  const Seconds lasted = c.analysis.everyone_held_for;
  if (c.has_cause() || c.has_explained_a_wait() || lasted < kHeldAfter ||
      c.job.any_rank(&RankState::in_init) || c.analysis.probes_are_pending ||
      !c.is_due({.lasted = lasted})) {
    return;
  }
  if (launcher_waits_for_reader(c.job) || is_recovering_from_outage(c)) return;
  // The ranks that it has spawned are judged by themselves.
  if (c.job.launch.relatives_still_for && c.job.any_rank(&RankState::is_spawning)) return;
  const Holdups& holdups = c.analysis.holdups;
  Claim claim = !holdups.locks.empty() ? of_locks(holdups.locks)
                : holdups.undelivered  ? of_undelivered(*holdups.undelivered)
                                       : of_places(c.job);
  if (holdups.locks.empty() && hello_fails_too(c.job)) claim.ranks.clear();
  std::ranges::move(merged_stacks(c.job), std::back_inserter(claim.seen));
  for (const RankRecord& rank : c.job.ranks) {
    const std::optional<WaitRecord>& record = rank.state.wait;
    if (record && (record->incomplete || record->free_threads)) {
      claim.seen.push_back(
          {.text = why_nothing_is_deduced(*record), .rank = rank.state.rank, .always_named = true});
    }
  }
  claim.seen = with_leads(c.job, with_probes(c, claim.seen));
  claim.lasted = lasted;
  claim.shows_everyone = true;
  c.claim(claim);
}

void output_held(Case& c) {
  if (c.has_cause() || !c.job.all_exited()) return;
  Seconds lasted = kForever;
  for (const RankRecord& rank : c.job.ranks) lasted = std::min(lasted, rank.ended_for);
  for (const RankRecord& rank : c.job.ranks) {
    if (rank.open_streams == 0) continue;
    Claim claim{.summary =
                    "every rank has ended, but something that <ranks> on <hosts> started "
                    "still holds its output open",
                .fix =
                    "wait for it, or end it with Ctrl-C; to not have it waited for, start it "
                    "with >/dev/null 2>&1",
                .lasted = lasted};
    for (const ProcessState& holder : c.job.nodes[rank.node].output_holders) {
      claim.seen.push_back({fmt::format("{} (pid {})", holder.name, holder.pid), rank.node});
    }
    c.claim_rank(rank.state.rank, claim);
  }
}

void timeout(Case& c) {
  if (c.job.ended() || c.has_cause() || !c.is_due({.lasted = c.job.elapsed})) return;
  std::vector<Seen> seen = where_everyone_is(c.job);
  if (c.job.output_unread) seen.insert(seen.begin(), {"the reader of its output is behind"});
  c.claim({.summary = "the job has run for longer than --timeout",
           .seen = seen,
           .fix = "raise --timeout, or look at where the ranks were",
           .lasted = c.job.elapsed,
           .shows_everyone = true});
}

void left_behind(Case& c) {
  for (int node = 0; node < std::ssize(c.job.nodes); ++node) {
    for (const ProcessState& process : c.job.nodes[node].survivors) {
      c.claim_node(node, {.summary = "processes on <hosts> would not die",
                          .seen = {{fmt::format("{} (pid {}) is in state {} {}", process.name,
                                                process.pid, process.state, process.wait_channel)}},
                          .fix = "they will go when the kernel lets them; look for a hung file "
                                 "system or driver there"});
    }
  }
}

}  // namespace minimpi::rules
