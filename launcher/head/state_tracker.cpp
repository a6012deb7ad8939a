#include "launcher/head/state_tracker.hpp"

#include <map>
#include <utility>

#include "common/codec.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

constexpr size_t kLastOutput = 1024;

void extract_provider_warnings(std::string& text, std::vector<std::string>& warnings) {
  constexpr std::string_view kPrefix = "libibverbs: Warning: ";
  constexpr size_t kMostWarnings = 64;
  for (size_t start = 0; (start = text.find(kPrefix, start)) != std::string::npos;) {
    const size_t end = text.find('\n', start);
    if (end == std::string::npos || warnings.size() == kMostWarnings) return;
    const std::string warning = text.substr(start + kPrefix.size(), end - start - kPrefix.size());
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    text.erase(start, end + 1 - start);
  }
}

// The first error is the one that matters, and the last output is seldom that.
void collect_complaints(std::string_view text, std::vector<std::string>& complaints) {
  constexpr size_t kMostComplaints = 6;
  const auto complains = [](std::string_view part) {
    return std::ranges::any_of(
        std::array{"UCX  ERROR", "Fatal error in ", "called MPI_Abort", "Assertion "},
        [&](std::string_view words) {
          return memmem(part.data(), part.size(), words.data(), words.size()) != nullptr;
        });
  };
  if (complaints.size() == kMostComplaints || !complains(text)) return;
  for (std::string_view line : split(text, "\r\n")) {
    if (!complains(line) || complaints.size() == kMostComplaints) continue;
    // Times, pids and rank numbers in front would keep equal complaints apart.
    for (const std::string_view start : {"UCX  ERROR", "Fatal error in "}) {
      if (contains(line, start)) line.remove_prefix(line.find(start));
    }
    line = line.substr(0, 300);
    if (std::ranges::count(complaints, line) == 0) complaints.emplace_back(line);
  }
}

}  // namespace

StateTracker::StateTracker(Snapshot& snapshot, const std::vector<int>& node_of_rank)
    : snapshot_(snapshot),
      attended_at_(node_of_rank.size(), -kForever),
      stirred_at_(node_of_rank.size()) {
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    snapshot.ranks.push_back({node_of_rank[rank], {.rank = rank}});
  }
}

RankRecord& StateTracker::record_of(int node, int rank) {
  if (rank < 0 || rank >= std::ssize(snapshot_.ranks) || snapshot_.ranks[rank].node != node) {
    throw ProtocolError("an agent spoke for a rank that is not its own");
  }
  return snapshot_.ranks[rank];
}

void StateTracker::on_status(int node, Status& status) {
  for (RankState& state : status.ranks) {
    RankRecord& record = record_of(node, state.rank);
    const RankState& before = record.state;
    if (state.phase != before.phase) on_progress();
    if (state.outside && before.outside &&
        state.outside->pmi.requests != before.outside->pmi.requests) {
      on_progress();
    }
    if (before.process.state == "T" && !state.stopped() && !state.ended()) record.stack.reset();
    if (state.attention != before.attention) attended_at_[state.rank] = snapshot_.elapsed;
    note_work(record, state.process);
    std::erase_if(state.links, [&](const LinkReport& link) {
      return link.peer < 0 || link.peer >= std::ssize(snapshot_.ranks);
    });
    record.state = std::move(state);
  }
}

void StateTracker::note_work(RankRecord& record, ProcessState& now) {
  const ProcessState& before = record.state.process;
  const bool worked = now.cpu_seconds != before.cpu_seconds || now.bytes_read != before.bytes_read;
  if (worked) record.idle_for = 0;
  if (!worked && !now.runnable()) return;

  // A sleeper that polls collects a clock tick in the end, and taking its stack wakes it.
  const Seconds last = std::exchange(stirred_at_[record.state.rank], snapshot_.elapsed);
  record.dozing =
      now.pid == before.pid && !before.runnable() && snapshot_.elapsed - last > kHeartbeat;
  if (record.dozing && now.runnable()) now.wait_channel = before.wait_channel;
}

void StateTracker::on_output(int node, StreamData& output, const Secret& secret) {
  RankRecord& record = record_of(node, output.rank);
  if (!record.state.is_mpi || snapshot_.swapped_in) {
    collect_complaints(output.bytes, record.complaints);
  }
  std::string& kept = record.last_output;
  if (output.stream == Stream::err) {
    extract_provider_warnings(output.bytes, snapshot_.nodes[node].provider_warnings);
  }
  // A rank may well print its environment. No cut may leave a part of the secret unrecognised.
  kept.append(output.bytes,
              output.bytes.size() - std::min(output.bytes.size(), kLastOutput + secret.size()));
  const auto hide = [&](std::string& text) {
    text = replace_all(std::move(text), {secret.data(), secret.size()},
                       std::string(secret.size(), '*'));
  };
  hide(kept);
  std::ranges::for_each(record.complaints, hide);
  kept.erase(0, kept.size() - std::min(kept.size(), kLastOutput));
}

void StateTracker::advance_to(Seconds time) {
  const Seconds step = time - std::exchange(snapshot_.elapsed, time);
  snapshot_.stalled_for += step;
  for (RankRecord& rank : snapshot_.ranks) {
    rank.idle_for += step;
    // One that is starved of processors looks the same every time, and so is not heard of again.
    if (rank.state.process.runnable() && time - stirred_at_[rank.state.rank] > kHeartbeat) {
      rank.dozing = false;
    }
    rank.stopped_for = rank.state.stopped() ? rank.stopped_for + step : 0;
    rank.ended_for = rank.state.ended() ? rank.ended_for + step : 0;
  }
  time_links(step);
}

bool StateTracker::attentive(int rank) const {
  const RankState& state = snapshot_.ranks[rank].state;
  return !state.stopped() && snapshot_.node_of(rank).silent_for < 2 * kHeartbeat &&
         (state.waiting || snapshot_.elapsed - attended_at_[rank] < kHeartbeat);
}

void StateTracker::time_links(Seconds step) {
  std::map<std::pair<int, int>, PendingLink> before;
  for (const PendingLink& link : snapshot_.pending_links) before[{link.lower, link.higher}] = link;
  std::map<std::pair<int, int>, bool> given_up;
  for (const RankRecord& rank : snapshot_.ranks) {
    for (const LinkReport& link : rank.state.links) {
      given_up[std::minmax(rank.state.rank, link.peer)] |= link.state >= LinkState::closed;
    }
  }
  snapshot_.pending_links.clear();
  for (const auto& [ends, failed] : given_up) {
    const PendingLink& old = before[ends];
    const bool attended = attentive(ends.first) && attentive(ends.second);
    snapshot_.pending_links.push_back({ends.first, ends.second,
                                       attended ? old.attended_for + step : 0,
                                       failed ? old.failed_for + step : 0});
  }
}

}  // namespace minimpi
