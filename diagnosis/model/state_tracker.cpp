#include "diagnosis/model/state_tracker.hpp"

#include <map>
#include <utility>

#include "common/codec.hpp"

namespace minimpi {

void StateTracker::add_ranks(const std::vector<int>& node_of_rank) {
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    snapshot_.ranks.push_back({node_of_rank[rank], {.rank = rank}});
  }
  attended_at_.resize(node_of_rank.size(), -kForever);
  stirred_at_.resize(node_of_rank.size());
  snapshot_.stalled_for = 0;
}

void StateTracker::expect_ranks(int count) {
  snapshot_.ranks.clear();
  add_ranks(std::vector<int>(count));
  for (RankRecord& rank : snapshot_.ranks) rank.unseen = true;
}

void StateTracker::on_rank_found(int rank, int node, int pid) {
  snapshot_.ranks[rank] = {node, {.rank = rank, .phase = Phase::load, .process = {pid}}};
}

void StateTracker::forget_rank(int rank) {
  snapshot_.ranks[rank] = {
      .state = {.rank = rank}, .unseen = true, .unseen_since = snapshot_.elapsed};
}

RankRecord& StateTracker::record_of(int node, int rank) {
  if (rank < 0 || rank >= std::ssize(snapshot_.ranks) || snapshot_.ranks[rank].node != node) {
    throw ProtocolError("an agent spoke for a rank that is not its own");
  }
  return snapshot_.ranks[rank];
}

bool StateTracker::on_message(int node, FromAgent& message) {
  NodeRecord& record = snapshot_.nodes[node];
  const auto all_answered = [&](OrderState NodeRecord::*order) {
    record.*order = OrderState::answered;
    return std::ranges::count(snapshot_.nodes, OrderState::pending, order) == 0;
  };
  return std::visit(
      Overloaded{[&](NodeFacts& /*facts*/) {
                   on_joined(node);
                   return snapshot_.mode != Mode::run;
                 },
                 [&](Status& status) {
                   on_status(node, status);
                   return snapshot_.all_exited();
                 },
                 [&](StackTaken& taken) {
                   on_stack(node, taken);
                   return false;
                 },
                 [&](Profiles& profiles) {
                   on_profiles(node, profiles);
                   return false;
                 },
                 [&](OutputHolders& holders) {
                   record.output_holders = std::move(holders.processes);
                   return false;
                 },
                 [&](ProbeResult& result) {
                   if (Probe* probe = find_probe(result.id)) {
                     (node == probe->caller ? probe->at_caller : probe->at_answerer) = result.end;
                   }
                   return std::ranges::all_of(snapshot_.probes, &Probe::finished);
                 },
                 [&](SurveyResult& result) {
                   record.inventory = result.inventory;
                   record.survey_hung = !result.inventory;
                   if (result.single_copy) {
                     record.fallbacks.push_back(*result.single_copy);
                   }
                   return all_answered(&NodeRecord::survey);
                 },
                 [&](LookUpResult& result) {
                   record.look_ups = result.answers;
                   return all_answered(&NodeRecord::look_up);
                 },
                 [&](ProgramCheck& check) {
                   record.program_check = std::move(check);
                   return all_answered(&NodeRecord::program_order);
                 },
                 [&](Found& found) {
                   const bool is_stale = snapshot_.has_launcher() && !record.is_searched();
                   record.search_age = 0;
                   record.launcher_sockets = found.launcher_sockets;
                   note_launch_processes(record, found);
                   const bool is_last = all_answered(&NodeRecord::search);
                   // An answer that was held up may be from before the ranks came.
                   if (is_stale) record.search = OrderState::none;
                   return is_last;
                 },
                 [](auto& /*other*/) { return false; }},
      message);
}

void StateTracker::note_launch_processes(NodeRecord& node, Found& found) const {
  std::vector<LaunchProcess> present = std::move(found.launch_processes);
  const auto unmarked = std::erase_if(
      present, [](const LaunchProcess& each) { return each.role == LaunchRole::task; });
  node.tasks = static_cast<int>(found.processes.size() + unmarked);
  node.has_tasks |= node.tasks > 0;
  bool has_stirred = node.tasks > 0 || present.size() != node.launch_processes.size();
  for (LaunchProcess& now : present) {
    now.blocked_since = snapshot_.elapsed;
    const auto before = std::ranges::find(node.launch_processes, now.process.pid,
                                          [](const auto& each) { return each.process.pid; });
    if (before == node.launch_processes.end()) {
      has_stirred = true;
      continue;
    }
    const bool has_read = now.process.bytes_read != before->process.bytes_read;
    // A launcher may poll, or try again and again, however stuck it is.
    has_stirred |= now.role == LaunchRole::other &&
                   (has_read || now.process.cpu_seconds != before->process.cpu_seconds);
    if (now.blocked_on != before->blocked_on || now.stopped() != before->stopped() ||
        (now.blocked_on == BlockedOn::file && (has_read || now.object != before->object))) {
      continue;
    }
    now.blocked_since = before->blocked_since;
    if (found.examined) continue;
    now.stack = before->stack;
    now.steps_ahead = before->steps_ahead;
  }
  node.launch_processes = std::move(present);
  if (has_stirred) node.stirred_at = snapshot_.elapsed;
}

// The agent says nothing of its ranks until it has started them all.
void StateTracker::on_joined(int node) {
  for (RankRecord& rank : snapshot_.ranks) {
    if (rank.node == node && !rank.unseen && rank.state.phase == Phase::login) {
      rank.state.phase = Phase::agent;
    }
  }
}

void StateTracker::on_status(int node, Status& status) {
  for (RankState& state : status.ranks) {
    if (snapshot_.mode == Mode::watch && !is_still_followed(node, state)) continue;
    RankRecord& record = record_of(node, state.rank);
    const RankState& before = record.state;
    std::erase_if(state.links, [&](const LinkReport& link) {
      return link.peer < 0 || link.peer >= std::ssize(snapshot_.ranks);
    });

    const bool starting = state.phase != before.phase || state.pmi.requests != before.pmi.requests;
    const bool resumed = before.process.state != state.process.state &&
                         (before.stopped() || before.process.state == "D");
    const bool reconnected = state.links.size() < before.links.size();
    const bool got_on = starting || state.progress != before.progress || resumed || reconnected;
    const bool stirred = state.activity.computed != before.activity.computed ||
                         state.activity.moved != before.activity.moved ||
                         state.waiting != before.waiting;
    if (state.progress != before.progress && before.has_left_init()) {
      snapshot_.longest_wait = std::max(snapshot_.longest_wait, record.waited_for());
    }
    if (got_on || stirred) record.still_for = 0;
    if (starting) on_start_up_progress();
    if (state.attention != before.attention) attended_at_[state.rank] = snapshot_.elapsed;
    note_work(record, state.process);
    record.state = std::move(state);
    if (got_on) note_progress(record);
  }
}

void StateTracker::on_profiles(int node, Profiles& profiles) {
  for (Profile& profile : profiles.ranks) {
    if (RankRecord* record = find_rank(node, profile.rank)) record->profile = std::move(profile);
  }
}

RankRecord* StateTracker::find_rank(int node, int rank) {
  if (rank < 0 || rank >= std::ssize(snapshot_.ranks)) return nullptr;
  RankRecord& record = snapshot_.ranks[rank];
  return !record.unseen && record.node == node ? &record : nullptr;
}

bool StateTracker::is_still_followed(int node, const RankState& state) {
  if (state.rank < 0 || state.rank >= std::ssize(snapshot_.ranks)) return false;
  const RankRecord& record = snapshot_.ranks[state.rank];
  if (record.node != node || record.state.process.pid != state.process.pid) return false;
  // A wrapper may run an MPI program just for its version, and the rank is then yet to come.
  const bool was_a_helper = state.departed && state.phase <= Phase::reach_init && !state.crash;
  if (was_a_helper) forget_rank(state.rank);
  return !was_a_helper;
}

void StateTracker::note_progress(RankRecord& record) {
  // Messages arrive within a turn, and so after the time that the snapshot has.
  record.progressed_at = std::nextafter(snapshot_.elapsed, kForever);
  if (!snapshot_.nears_time_limit() && !record.state.ended()) record.kept_stack.reset();
  // Its stack is now of the past. One that came unasked is of a crash, and one that is taken for a
  // final report is the last word.
  if (record.stack_order == OrderState::answered && snapshot_.is_followed() &&
      !snapshot_.stopping) {
    record.stack_order = OrderState::none;
    if (record.stack && record.stack->signal == 0 && !record.state.ended()) record.stack.reset();
  }
}

void StateTracker::note_work(RankRecord& record, ProcessState& now) {
  const ProcessState& before = record.state.process;
  const bool worked = now.cpu_seconds != before.cpu_seconds || now.bytes_read != before.bytes_read;
  if (worked) record.idle_for = 0;
  if (!worked && !now.runnable()) return;

  // A sleeping process that wakes to poll is charged a clock tick now and then, so one isolated
  // sign of work does not show that it is busy.
  const Seconds last = std::exchange(stirred_at_[record.state.rank], snapshot_.elapsed);
  record.dozing =
      now.pid == before.pid && !before.runnable() && snapshot_.elapsed - last > kHeartbeat;
  if (record.dozing && now.runnable()) now.wait_channel = before.wait_channel;
}

void StateTracker::on_stack_ordered(int rank) {
  snapshot_.ranks[rank].stack_order = OrderState::pending;
  snapshot_.ranks[rank].stack_age = 0;
}

// False once the process has been forgotten, or another has taken its number.
bool StateTracker::has_ordered_stack(int node, int rank) const {
  return rank >= 0 && rank < std::ssize(snapshot_.ranks) && snapshot_.ranks[rank].node == node &&
         snapshot_.ranks[rank].stack_order != OrderState::none;
}

void StateTracker::keep_stack(int node, const StackTaken& taken) {
  RankRecord* record = find_rank(node, taken.rank);
  if (record == nullptr || taken.stack.frames.empty()) return;
  // One that a finding has asked for would otherwise be taken for the latest.
  if (record->stack && record->stack->sleeps_on_a_timer() &&
      record->stack_order == OrderState::answered) {
    record->stack.reset();
    record->stack_order = OrderState::none;
  }
  record->kept_stack = taken.stack;
  record->kept_at = snapshot_.stacks_kept_at.value_or(0);
}

void StateTracker::on_stack(int node, const StackTaken& taken) {
  if (taken.to_keep) return keep_stack(node, taken);
  if (snapshot_.mode == Mode::watch && !has_ordered_stack(node, taken.rank)) return;
  RankRecord& record = record_of(node, taken.rank);
  record.stack = taken.stack;
  record.stack_age = 0;
  if (record.stack_order == OrderState::pending) record.stack_order = OrderState::answered;
}

const Probe& StateTracker::on_probe_ordered(const Probe& probe) {
  snapshot_.probes.emplace_back(probe).id = ++last_probe_id_;
  return snapshot_.probes.back();
}

Probe* StateTracker::find_probe(int id) {
  const auto found = std::ranges::lower_bound(snapshot_.probes, id, {}, &Probe::id);
  return found != snapshot_.probes.end() && found->id == id ? &*found : nullptr;
}

void StateTracker::advance_to(Seconds time) {
  const Seconds step = time - std::exchange(snapshot_.elapsed, time);
  // Whoever has stopped a rank is not to find the job ended when they let it go on.
  if (!snapshot_.any_rank(&RankState::stopped)) snapshot_.stalled_for += step;
  for (NodeRecord& node : snapshot_.nodes) node.search_age += step;
  if (auto& still_for = snapshot_.launch.relatives_still_for) *still_for += step;
  for (RankRecord& rank : snapshot_.ranks) advance_rank(rank, step);
  for (AwaitedPath& path : snapshot_.awaited_paths) path.awaited_for += step;
  for (Probe& probe : snapshot_.probes) {
    probe.age += step;
    // An end that is gone will never report.
    if (!snapshot_.nodes[probe.caller].answering()) probe.at_caller.finished = true;
    if (!snapshot_.nodes[probe.answerer].answering()) probe.at_answerer.finished = true;
  }
  time_links(step);
}

void StateTracker::advance_rank(RankRecord& rank, Seconds step) {
  RankState& state = rank.state;
  const Seconds silence = snapshot_.nodes[rank.node].silent_for;
  rank.idle_for += step;
  if (state.stopped() || state.activity.traced) {
    rank.still_for = 0;
  } else if (silence < kHeartbeat) {
    rank.still_for += step;
  }
  // A rank that is starved of processors looks the same every time, and so is not reported again.
  if (state.process.runnable() && snapshot_.elapsed - stirred_at_[state.rank] > kHeartbeat) {
    rank.dozing = false;
  }
  rank.stopped_for = state.stopped() ? rank.stopped_for + step : 0;
  rank.ended_for = state.ended() ? rank.ended_for + step : 0;
  if (state.position || state.looks > 0) rank.watched_for += step;

  // An agent reads the board at every heartbeat, and reports only what has changed.
  if (auto& position = state.position) {
    position->age = position->source == Source::board ? silence : position->age + step;
  }
  if (rank.stack || rank.stack_order != OrderState::none) rank.stack_age += step;
  if (rank.stack_order == OrderState::pending && rank.stack_age > kTimeForStack + kHeartbeat) {
    rank.stack_order = OrderState::answered;
  }
}

bool StateTracker::attentive(int rank) const {
  const RankState& state = snapshot_.ranks[rank].state;
  return !state.stopped() && snapshot_.node_of(rank).silent_for < 2 * kHeartbeat &&
         (state.waiting || snapshot_.elapsed - attended_at_[rank] < kHeartbeat);
}

void StateTracker::time_links(Seconds step) {
  struct Reported {
    bool failed = false;
    bool stalled = false;
  };
  std::map<std::pair<int, int>, Reported> reported;
  for (const RankRecord& rank : snapshot_.ranks) {
    for (const LinkReport& link : rank.state.links) {
      Reported& ends = reported[std::minmax(rank.state.rank, link.peer)];
      ends.failed |= link.state >= LinkState::closed;
      ends.stalled |= link.state == LinkState::stalled && attentive(rank.state.rank);
    }
  }
  std::map<std::pair<int, int>, PendingLink> before;
  for (const PendingLink& link : snapshot_.pending_links) before[{link.lower, link.higher}] = link;

  // A large job's links queue for the adapters and for the head. They may be probed meanwhile, but
  // are not overdue.
  const bool some_came_up =
      std::ranges::any_of(before, [&](const auto& link) { return !reported.contains(link.first); });
  for (auto& [ends, link] : before) {
    if (some_came_up) link.attended_for = std::min(link.attended_for, kSuspectLinkAfter);
  }

  snapshot_.pending_links.clear();
  for (const auto& [ends, now] : reported) {
    const PendingLink& old = before[ends];
    const bool attended = attentive(ends.first) && attentive(ends.second);
    snapshot_.pending_links.push_back({.lower = ends.first,
                                       .higher = ends.second,
                                       .attended_for = attended ? old.attended_for + step : 0,
                                       .failed_for = now.failed ? old.failed_for + step : 0,
                                       .stalled_for = now.stalled ? old.stalled_for + step : 0});
  }
}

}  // namespace minimpi
