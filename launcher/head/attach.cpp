#include "launcher/head/attach.hpp"

#include "launcher/diagnosis/next_steps.hpp"
#include "launcher/diagnosis/outside.hpp"

namespace minimpi {
namespace {

// Enough looks to tell a rank that is held from one that is busy, and for word of the last to
// arrive.
constexpr Seconds kTimeToWatch = 2 * kLookEvery + kHeartbeat;

}  // namespace

Attach::Attach(const JobSpec& spec, std::string program)
    : program_(std::move(program)),
      visit_(spec, Mode::attach,
             [this](int node, FromAgent& message) { on_message(node, message); }) {
  snapshot_.programs = {{{program_}}};
}

Snapshot Attach::run() {
  visit_.log_in("logging in and searching", [&](int node) { return !found_.contains(node); });
  number_ranks();
  if (snapshot_.ranks.empty()) return visit_.leave();

  const auto lacks_a_look = [&](const RankRecord& rank) {
    return !rank.unseen && !rank.state.ended() && snapshot_.nodes[rank.node].answering() &&
           !(rank.state.outside && rank.state.outside->look && rank.state.outside->identified);
  };
  run_while("taking a first look",
            [&] { return std::ranges::count_if(snapshot_.ranks, lacks_a_look); });
  const Seconds until = visit_.loop.time() + kTimeToWatch;
  run_while("watching the ranks", [&] {
    return static_cast<size_t>(std::max(std::ceil(until - visit_.loop.time()), 0.0));
  });
  run_while("trying the paths that they use", [&] {
    visit_.investigation.follow_suspicions();
    return visit_.investigation.unfinished();
  });

  for (const int rank : sample_for_stacks(snapshot_, everyone_alive(snapshot_))) {
    awaiting_stacks_.insert(rank);
    visit_.cluster.send(snapshot_.ranks[rank].node, TakeStack{rank});
  }
  const Seconds deadline = visit_.loop.time() + kTimeForStack + kHeartbeat;
  run_while("taking stacks",
            [&] { return visit_.loop.time() < deadline ? awaiting_stacks_.size() : 0; });
  return visit_.leave();
}

void Attach::number_ranks() {
  // Two names for one machine find the same processes.
  std::set<std::pair<std::string, int>> known;
  std::set<int> numbers;
  int size = 0;
  for (auto& [node, found] : found_) {
    const std::string& machine = snapshot_.nodes[node].facts.network_id;
    std::erase_if(found.processes, [&](const FoundProcess& process) {
      return !known.emplace(machine, process.pid).second;
    });
    for (const FoundProcess& process : found.processes) {
      const int rank = process.rank.value_or(-1);
      snapshot_.renumbered |= rank < 0 || rank >= kMostRanks || !numbers.insert(rank).second;
      size = std::max({size, std::min(rank, kMostRanks - 1) + 1,
                       std::min(process.size.value_or(0), kMostRanks)});
    }
  }

  std::vector<int> node_of_rank(snapshot_.renumbered ? known.size() : size);
  int next = 0;
  for (auto& [node, found] : found_) {
    for (FoundProcess& process : found.processes) {
      if (snapshot_.renumbered) process.rank = next++;
      node_of_rank[*process.rank] = node;
    }
    visit_.cluster.send(node, found);
  }
  tracker_.emplace(snapshot_, node_of_rank);
  snapshot_.elapsed = visit_.loop.time();
  for (RankRecord& rank : snapshot_.ranks) {
    rank.unseen = !snapshot_.renumbered && !numbers.contains(rank.state.rank);
  }
}

void Attach::run_while(std::string_view doing, const std::function<size_t()>& left) {
  visit_.run_while(doing, [&] {
    tracker_->advance_to(visit_.loop.time());
    return left();
  });
}

void Attach::on_message(int node, FromAgent& message) {
  std::visit(Overloaded{[&](NodeFacts& /*facts*/) { visit_.cluster.send(node, Search{program_}); },
                        [&](Found& found) { found_[node] = std::move(found); },
                        [&](Status& status) {
                          if (tracker_) tracker_->on_status(node, status);
                        },
                        [&](StackTaken& taken) {
                          if (awaiting_stacks_.erase(taken.rank) > 0) {
                            tracker_->on_stack(node, taken);
                          }
                        },
                        [](auto& /*other*/) {}},
             message);
}

}  // namespace minimpi
