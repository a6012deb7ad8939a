#include "launcher/head/chronicle.hpp"

#include <map>
#include <utility>

#include "common/codec.hpp"

namespace minimpi {
namespace {

constexpr size_t kLastOutput = 1024;

}  // namespace

Chronicle::Chronicle(Snapshot& snapshot, const std::vector<int>& node_of_rank)
    : snapshot_(snapshot), attended_at_(node_of_rank.size(), -kForever) {
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    snapshot.ranks.push_back({node_of_rank[rank], {.rank = rank}});
  }
}

RankRecord& Chronicle::record_of(int node, int rank) {
  if (rank < 0 || rank >= std::ssize(snapshot_.ranks) || snapshot_.ranks[rank].node != node) {
    throw ProtocolError("an agent spoke for a rank that is not its own");
  }
  return snapshot_.ranks[rank];
}

void Chronicle::on_status(int node, Status& status) {
  for (RankState& state : status.ranks) {
    RankRecord& record = record_of(node, state.rank);
    if (state.exit) {
      running_.erase(state.rank);
    } else {
      running_.insert(state.rank);
    }
    if (frozen_) continue;
    const RankState& before = record.state;
    if (state.phase != before.phase) on_progress();
    if (state.attention != before.attention) attended_at_[state.rank] = snapshot_.elapsed;
    if (state.process.cpu_seconds != before.process.cpu_seconds ||
        state.process.bytes_read != before.process.bytes_read) {
      record.idle_for = 0;
    }
    std::erase_if(state.links, [&](const LinkReport& link) {
      return link.peer < 0 || link.peer >= std::ssize(snapshot_.ranks);
    });
    record.state = std::move(state);
  }
}

void Chronicle::on_output(int node, const StreamData& output) {
  std::string& kept = record_of(node, output.rank).last_output;
  if (frozen_) return;
  kept.append(output.bytes, output.bytes.size() - std::min(output.bytes.size(), kLastOutput));
  kept.erase(0, kept.size() - std::min(kept.size(), kLastOutput));
}

void Chronicle::advance_to(Seconds time) {
  if (frozen_) return;
  const Seconds step = time - std::exchange(snapshot_.elapsed, time);
  snapshot_.stalled_for += step;
  for (RankRecord& rank : snapshot_.ranks) {
    rank.idle_for += step;
    rank.stopped_for = rank.state.stopped() ? rank.stopped_for + step : 0;
    rank.ended_for = rank.state.ended() ? rank.ended_for + step : 0;
  }
  time_links(step);
}

bool Chronicle::attentive(int rank) const {
  const RankState& state = snapshot_.ranks[rank].state;
  return !state.stopped() && snapshot_.node_of(rank).silent_for < 2 * kHeartbeat &&
         (state.waiting || snapshot_.elapsed - attended_at_[rank] < kHeartbeat);
}

void Chronicle::time_links(Seconds step) {
  std::map<std::pair<int, int>, Seconds> pending;
  for (const RankRecord& rank : snapshot_.ranks) {
    for (const LinkReport& link : rank.state.links) pending[std::minmax(rank.state.rank, link.peer)] = 0;
  }
  for (const PendingLink& old : snapshot_.pending_links) {
    const auto still = pending.find({old.lower, old.higher});
    if (still == pending.end()) continue;
    still->second = attentive(old.lower) && attentive(old.higher) ? old.attended_for + step : 0;
  }
  snapshot_.pending_links.clear();
  for (const auto& [ends, seconds] : pending) snapshot_.pending_links.push_back({ends.first, ends.second, seconds});
}

}  // namespace minimpi
