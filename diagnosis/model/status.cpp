#include "diagnosis/model/status.hpp"

#include <climits>
#include <cmath>
#include <utility>

#include "common/codec.hpp"

namespace minimpi {
namespace {

// Long enough after an inspection for the head to have used what that showed.
constexpr Seconds kSteadyInOutlineAfter = 1.4;

// The first few of a node's ranks to be in trouble are told in full, unasked. The rest are most
// likely in the same.
constexpr int kFirstDeaths = 3;

// How many may have been told so already, for this one to be as well.
int room_for(const RankState& rank) {
  if (rank.crash || (rank.ended() && rank.phase != Phase::finished)) {
    if (rank.died_nth == 0) return 4;
    return rank.died_nth <= kFirstDeaths ? INT_MAX : 0;
  }
  const bool has_messages_left =
      rank.wait && rank.wait->closed && rank.wait->exact && !rank.wait->exact->unreceived.empty();
  const bool awaits_a_peer_in_init = inside_init(rank.phase) && rank.call && rank.call->peer;
  if (has_messages_left || awaits_a_peer_in_init || rank.stopped() || rank.singleton ||
      !rank.links.empty() || !rank.descriptors.stuck.empty() || !rank.standing.locks.empty()) {
    return 3;
  }
  return rank.fallbacks.empty() ? 0 : 1;
}

// Where it was at the latest look would be news every time, and is of no use to anyone.
void leave_out_its_place(RankState& rank) {
  rank.position = Position{.is_making_calls = true};
  rank.call.reset();
  rank.wait.reset();
  rank.waiting = false;
  rank.process.state.clear();
  rank.process.wait_channel.clear();
}

void leave_out_counters(RankState& rank) {
  rank.progress = rank.attention = 0;
  rank.activity.computed = rank.activity.moved = 0;
  rank.process.cpu_seconds = 0;
  rank.process.bytes_read = 0;
  if (!rank.ended()) rank.process.resident_bytes = 0;
  if (rank.position) rank.position->held_for = 0;
}

// A wait for a collective of the recorder's is the same at all ranks. Any other becomes a wait for
// something unknown, from which nothing follows.
void reduce_to_outline(WaitRecord& wait) {
  const auto is_common = [&](const PendingOperation& each) { return wait.is_common(each); };
  for (ThreadWait& thread : wait.threads) {
    for (PendingOperation& operation : thread.operations) {
      operation.bytes = std::min<int64_t>(operation.bytes.value_or(0), 1);
    }
    if (std::ranges::all_of(thread.operations, is_common)) continue;
    thread.operations.clear();
    thread.untracked = true;
  }
  std::erase_if(wait.communicators, [](const auto& each) { return !each.is_common(); });
  wait.posted.clear();
  wait.ledger.clear();
  wait.exact.reset();
  wait.free_thread = 0;
}

void reduce_to_outline(Standstill& standing) {
  if (standing.polling) standing.polling->operations.clear();
  if (standing.failed) standing.failed->call.bytes.reset();
  standing.locks.clear();
  std::erase_if(standing.collectives, [](const auto& each) { return !each.is_common; });
}

void reduce_to_outline(ProcessState& process) {
  constexpr int kSignificantBits = 4;
  if (process.pid != 0) process.pid = kSomeProcess;
  const int dropped = std::max<int>(std::bit_width(process.resident_bytes) - kSignificantBits, 0);
  process.resident_bytes = process.resident_bytes >> dropped << dropped;
}

void reduce_to_outline(RankState& rank) {
  rank.rank = 0;
  for (PhaseEntry& entry : rank.timeline) entry.at = 0;
  if (rank.position) rank.position->age = std::ceil(rank.position->age / kLookEvery) * kLookEvery;
  rank.looks = std::min(rank.looks, 1);
  if (rank.phase > Phase::ready && !rank.abort) rank.call.reset();  // its phase says where it is
  if (rank.call) rank.call = CallState{rank.call->name};
  if (rank.crash) rank.crash = Crash{.signal = rank.crash->signal, .frames = rank.crash->frames};
  if (rank.abort) rank.abort->failure.detail.clear();
  if (rank.abort && rank.abort->cause == AbortCause::mpi_error) rank.abort->failure = {};
  if (rank.wait) reduce_to_outline(*rank.wait);
  reduce_to_outline(rank.standing);
  reduce_to_outline(rank.process);
  if (rank.singleton) rank.singleton = {.pid = kSomeProcess, .name = rank.singleton->name};
  rank.links.clear();
  rank.fallbacks.clear();
  rank.pmi.latest.clear();
  rank.descriptors = {.device_nodes = rank.descriptors.device_nodes};
  // Slurm gives each task a cgroup of its own.
  if (rank.memory_group) rank.memory_group->path.clear();
  rank.shm_at_end.reset();
  rank.died_nth = std::min(rank.died_nth, kFirstDeaths + 1);
}

}  // namespace

int order_of_magnitude(Seconds time) { return time < 1 ? 0 : 1 + std::ilogb(time) / 2; }

void StatusWriter::start_afresh() {
  for (auto& [rank, told] : told_) {
    told.calling_since = kForever;
    if (!uses_outlines_) told.digest = 0;
  }
}

void StatusWriter::forget(int rank) {
  volunteered_ -= told_[rank].is_volunteered;
  told_.erase(rank);
}

Signs StatusWriter::take_signs(const RankState& state, Told& told) {
  const Counters now{state.progress, state.attention,
                     state.activity.computed + state.activity.moved, state.process.cpu_seconds,
                     state.process.bytes_read};
  const Counters before = std::exchange(told.counters, now);
  return {.got_on = now.progress != before.progress,
          .attended = now.attention != before.attention,
          .stirred = now.activity != before.activity,
          .worked = now.cpu_seconds != before.cpu_seconds || now.bytes_read != before.bytes_read};
}

bool StatusWriter::is_due_in_full(const RankState& state, Told& told) {
  if (!uses_outlines_) return true;
  volunteered_ -= told.is_volunteered;
  told.is_volunteered = room_for(state) > (told.is_volunteered ? 0 : volunteered_);
  volunteered_ += told.is_volunteered;
  return told.is_volunteered || told.is_asked_for;
}

void StatusWriter::add(const RankState& state, Seconds time) {
  Told& told = told_[state.rank];
  const Signs signs = take_signs(state, told);
  told.is_asked_for &= !signs.got_on;
  const bool is_calling = signs.got_on && state.is_placed_by(Source::board) &&
                          state.phase == Phase::ready && !state.ended() && !state.stopped();
  told.calling_since = is_calling ? std::min(told.calling_since, time) : kForever;
  const bool in_full = is_due_in_full(state, told);
  const bool is_steady =
      time - told.calling_since >= (in_full ? kSteadyAfter : kSteadyInOutlineAfter);
  const Seconds held_for = state.position && !is_steady ? state.position->held_for : 0;

  RankState gist = state;
  if (is_steady) leave_out_its_place(gist);
  leave_out_counters(gist);
  if (!in_full) {
    for (const int node : state.nodes_reached) reached_.note_node_reached(node);
    reached_.has_reached_every_node |= state.has_reached_every_node;
    gist.has_reached_every_node = reached_.has_reached_every_node;
    gist.nodes_reached = gist.has_reached_every_node ? std::vector<int>() : reached_.nodes_reached;
    reduce_to_outline(gist);
  }
  const uint64_t digest = std::hash<std::string>()(encode(gist)) | 1;
  const bool is_new = std::exchange(told.digest, digest) != digest;
  if (std::exchange(told.held_for, held_for) == held_for && !is_new && signs == Signs{}) return;

  const int length = in_full ? -1 - static_cast<int>(held_for / kJudgeEvery)  //
                             : order_of_magnitude(held_for);
  auto& [ranks, news] = groups_[{signs, length, is_new ? digest : 0}];
  news.signs = signs;
  news.held_for = ranks.empty() ? held_for : std::min(news.held_for, held_for);
  ranks.push_back(state.rank);
  if (!is_new) return;
  if (in_full) {
    news.state = state;
    if (is_steady) leave_out_its_place(*news.state);
  } else if (!news.state || state.progress < news.state->progress) {
    gist.outline = digest;
    gist.progress = state.progress;
    gist.timeline = state.timeline;
    news.state = std::move(gist);
  }
}

std::vector<RankNews> StatusWriter::take_news() {
  std::vector<RankNews> all;
  for (auto& [key, group] : std::exchange(groups_, {})) {
    group.news.ranks = runs_of(group.ranks);
    all.push_back(std::move(group.news));
  }
  return all;
}

}  // namespace minimpi
