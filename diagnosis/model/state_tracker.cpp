#include "diagnosis/model/state_tracker.hpp"

#include <map>
#include <utility>

#include "common/codec.hpp"

namespace minimpi {

namespace {

// Of a rank that its agent has yet to speak of.
constexpr uint64_t kBlankOutline = 2;

// Nothing is known of it but what its outline says.
bool is_plain(const RankRecord& rank) {
  return rank.state.outline != 0 && !rank.stack && !rank.kept_stack && !rank.is_wanted_in_full &&
         rank.stack_order == OrderState::none && rank.profile.samples == 0;
}

auto likeness_of(const RankRecord& rank) {
  return std::tuple(rank.state.outline, rank.dozing, rank.open_streams,
                    order_of_magnitude(rank.still_for), order_of_magnitude(rank.idle_for),
                    order_of_magnitude(rank.ended_for), order_of_magnitude(rank.stopped_for));
}

}  // namespace

void StateTracker::add_fold(RankRecord record, std::span<const int> ranks) {
  const bool folds = snapshot_.settings.folds(static_cast<int>(memory_.size()));
  if (folds) record.state.outline = kBlankOutline;
  if (folds && ranks.size() > 1) record.alike = runs_of(ranks);
  for (const int rank : folds ? ranks.first(1) : ranks) {
    record.state.rank = rank;
    snapshot_.ranks.add(record);
  }
}

void StateTracker::add_ranks(const std::vector<int>& node_of_rank) {
  memory_.resize(node_of_rank.size());
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    ever_on_[node_of_rank[rank]].push_back(rank);
  }
  for (const auto& [node, ranks] : ever_on_) add_fold({node}, ranks);
  snapshot_.stalled_for = 0;
}

void StateTracker::expect_ranks(int count) {
  // Taking a rank out of a record costs as much as the record has ranks.
  constexpr int kMostInOneRecord = 128;
  snapshot_.ranks = {};
  snapshot_.stalled_for = 0;
  memory_.assign(count, {});
  ever_on_.clear();
  for (NodeRecord& node : snapshot_.nodes) node.profile = {};
  unseen_ = count;
  for (int first = 0; first < count; first += kMostInOneRecord) {
    const MemberRun run{first, 1, std::min(kMostInOneRecord, count - first)};
    add_fold({.unseen = true}, ranks_in({&run, 1}));
  }
}

void StateTracker::on_rank_found(int rank, int node, int pid) {
  RankRecord& record = snapshot_.ranks.single_out(rank);
  unseen_ -= record.unseen;
  record = {node, {.rank = rank, .phase = Phase::load, .process = {pid}}};
  memory_[rank].found_as = ++serial_;
  std::vector<int>& there = ever_on_[node];
  const auto place = std::ranges::lower_bound(there, rank);
  if (place == there.end() || *place != rank) there.insert(place, rank);
  if (!snapshot_.is_folded()) return;
  record.state.outline = kBlankOutline;
  record.state.process.pid = kSomeProcess;
}

void StateTracker::fold(int node) { merge_alike(snapshot_.ranks.split_off(ranks_on(node))); }

void StateTracker::forget(RankRecord& record) {
  if (!record.unseen) unseen_ += record.count();
  record = {.state = {.rank = record.state.rank},
            .unseen = true,
            .unseen_since = snapshot_.elapsed,
            .alike = record.alike};
}

void StateTracker::forget_leavers() {
  if (!std::exchange(has_leavers_, false)) return;
  for (RankRecord& rank : snapshot_.ranks) {
    if (rank.state.phase == Phase::finished || rank.state.ended()) forget(rank);
  }
}

bool StateTracker::is_on(int node, int rank) const {
  return snapshot_.ranks.has(rank) && !snapshot_.ranks[rank].unseen &&
         snapshot_.ranks[rank].node == node;
}

std::vector<int> StateTracker::ranks_on(int node) const {
  const auto found = ever_on_.find(node);
  std::vector<int> ranks = found != ever_on_.end() ? found->second : std::vector<int>();
  std::erase_if(ranks, [&](int rank) { return !is_on(node, rank); });
  return ranks;
}

void StateTracker::check_owner(int node, int rank) const {
  if (!snapshot_.ranks.has(rank) || snapshot_.ranks[rank].node != node) {
    throw ProtocolError("an agent spoke for a rank that is not its own");
  }
}

bool StateTracker::on_message(int node, FromAgent& message) {
  NodeRecord& record = snapshot_.nodes[node];
  return std::visit(
      Overloaded{[&](NodeFacts& /*facts*/) {
                   on_joined(node);
                   return snapshot_.mode != Mode::run;
                 },
                 [&](Status& status) {
                   on_status(node, status);
                   return exited_ >= snapshot_.ranks.count();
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
                   return note_answer(node, &NodeRecord::survey);
                 },
                 [&](LookUpResult& result) {
                   record.look_ups = result.answers;
                   return note_answer(node, &NodeRecord::look_up);
                 },
                 [&](ProgramCheck& check) {
                   record.program_check = std::move(check);
                   return note_answer(node, &NodeRecord::program_order);
                 },
                 [&](Found& found) {
                   const bool is_stale = snapshot_.has_launcher() && !record.is_searched();
                   record.search_age = 0;
                   record.launcher_sockets = found.launcher_sockets;
                   note_launch_processes(record, found);
                   const bool is_last = note_answer(node, &NodeRecord::search);
                   // An answer that was held up may be from before the ranks came.
                   if (is_stale) record.search = OrderState::none;
                   return is_last;
                 },
                 [](auto& /*other*/) { return false; }},
      message);
}

// True if it was the last. Nodes answer roughly in order, so the next few soon show that it was
// not.
bool StateTracker::note_answer(int node, OrderState NodeRecord::*order) {
  snapshot_.nodes[node].*order = OrderState::answered;
  const size_t nodes = snapshot_.nodes.size();
  for (size_t step = 1; step < nodes; ++step) {
    if (snapshot_.nodes[(node + step) % nodes].*order == OrderState::pending) return false;
  }
  return true;
}

void StateTracker::note_launch_processes(NodeRecord& node, Found& found) const {
  std::vector<LaunchProcess> present = std::move(found.launch_processes);
  const auto unmarked = std::erase_if(
      present, [](const LaunchProcess& each) { return each.role == LaunchRole::task; });
  node.tasks = static_cast<int>(found.processes.size() + unmarked) + found.skipped;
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
  for (RankRecord* rank : snapshot_.ranks.split_off(ranks_on(node))) {
    if (rank->state.phase == Phase::login) rank->state.phase = Phase::agent;
  }
}

void StateTracker::on_status(int node, Status& status) {
  for (RankNews& news : status.news) on_news(node, status.serial, news);
  // Others of the node may have come to the same state before, as when ranks exit one by one.
  const auto has_outline = [](const RankNews& news) {
    return news.state && news.state->outline != 0;
  };
  if (std::ranges::any_of(status.news, has_outline)) fold(node);
}

void StateTracker::on_news(int node, uint32_t serial, RankNews& news) {
  std::vector<int> ranks = ranks_in(news.ranks);
  if (snapshot_.mode == Mode::watch) {
    std::erase_if(ranks,
                  [&](int rank) { return !is_on(node, rank) || serial < memory_[rank].found_as; });
  }
  for (const int rank : ranks) check_owner(node, rank);
  if (news.state) {
    has_changed_ = true;
    std::erase_if(news.state->links,
                  [&](const LinkReport& link) { return !snapshot_.ranks.has(link.peer); });
  }
  const std::vector<RankRecord*> records = snapshot_.ranks.split_off(ranks);
  for (RankRecord* record : records) hear(*record, news);
  const bool is_runnable = !records.empty() && records[0]->state.process.runnable();
  for (const int rank : ranks) {
    if (news.signs.attended) memory_[rank].attended_at = snapshot_.elapsed;
    if (news.signs.worked || is_runnable) memory_[rank].stirred_at = snapshot_.elapsed;
  }
  if (records.size() > 1) merge_alike(records);
}

void StateTracker::hear(RankRecord& record, const RankNews& news) {
  const Signs& signs = news.signs;
  const RankState& before = record.state;
  const RankState& state = news.state ? *news.state : before;
  // A wrapper may run an MPI program just for its version, and the rank is then yet to come.
  if (snapshot_.has_launcher() && state.departed && state.phase <= Phase::reach_init &&
      !state.crash) {
    return forget(record);
  }

  const bool starting = state.phase != before.phase || state.pmi.requests != before.pmi.requests;
  const bool resumed = before.process.state != state.process.state &&
                       (before.stopped() || before.process.state == "D");
  const bool reconnected = state.links.size() < before.links.size();
  const bool got_on = starting || signs.got_on || resumed || reconnected;
  if (signs.got_on && before.has_left_init()) {
    snapshot_.longest_wait = std::max(snapshot_.longest_wait, record.waited_for());
  }
  if (got_on || signs.stirred || state.waiting != before.waiting) record.still_for = 0;
  if (starting) on_start_up_progress();
  if (signs.worked) record.idle_for = 0;
  if (signs.got_on) record.is_wanted_in_full = false;

  // A sleeping process that wakes to poll is charged a clock tick now and then, so one isolated
  // sign of work does not show that it is busy.
  if (before.is_making_calls()) {
    record.dozing = !state.process.runnable();  // its work was not being followed
  } else if (signs.worked || state.process.runnable()) {
    record.dozing = state.process.pid == before.process.pid && !before.process.runnable() &&
                    snapshot_.elapsed - memory_[before.rank].stirred_at > kHeartbeat;
  }
  if (news.state) take_state(record, state);
  if (record.state.position) record.state.position->held_for = news.held_for;
  if (got_on) note_progress(record);
}

void StateTracker::take_state(RankRecord& record, const RankState& state) {
  exited_ += (state.exit.has_value() - record.state.exit.has_value()) * record.count();
  has_leavers_ |= state.phase == Phase::finished || state.ended();
  const int first = record.state.rank;
  std::string wait_channel = std::move(record.state.process.wait_channel);
  record.state = state;
  record.state.rank = first;
  if (record.dozing && state.process.runnable()) {
    record.state.process.wait_channel = std::move(wait_channel);
  }
  if (state.outline == 0) return;
  record.last_output.clear();
  record.complaints.clear();
  record.first_complaint.clear();
}

// Of two times, the record keeps the one from which less follows.
void StateTracker::merge_alike(std::vector<RankRecord*> records) {
  std::erase_if(records, [](const RankRecord* each) { return !is_plain(*each); });
  std::map<decltype(likeness_of(RankRecord())), RankRecord*> kept;
  for (RankRecord* record : records) {
    RankRecord& into = *kept.try_emplace(likeness_of(*record), record).first->second;
    if (&into == record) continue;
    for (const auto time : {&RankRecord::still_for, &RankRecord::idle_for, &RankRecord::ended_for,
                            &RankRecord::stopped_for, &RankRecord::watched_for}) {
      into.*time = std::min(into.*time, record->*time);
    }
    into.progressed_at = std::max(into.progressed_at, record->progressed_at);
    snapshot_.ranks.merge(into, *record);
  }
}

void StateTracker::on_profiles(int node, Profiles& profiles) {
  if (profiles.of_node && is_on(node, profiles.of_node->rank)) {
    snapshot_.nodes[node].profile = std::move(*profiles.of_node);
    for (RankRecord* rank : snapshot_.ranks.split_off(ranks_on(node))) rank->profile = {};
  }
  for (Profile& profile : profiles.ranks) {
    if (!is_on(node, profile.rank)) continue;
    RankRecord& record = snapshot_.ranks.single_out(profile.rank);
    record.profile = std::move(profile);
  }
}

void StateTracker::open_streams(int count) {
  for (Memory& rank : memory_) rank.open_streams = count;
  for (RankRecord& rank : snapshot_.ranks) rank.open_streams = count;
}

void StateTracker::on_stream_closed(int rank) {
  int& open = memory_[rank].open_streams;
  open = std::max(open - 1, 0);
  if (snapshot_.ranks[rank].alike.empty()) snapshot_.ranks[rank].open_streams = open;
}

// A record of several ranks is brought up to date only once it matters. Streams close a moment
// before or after an exit, and ranks whose streams stay open are then no longer like the rest.
void StateTracker::count_open_streams(RankRecord& record) {
  std::vector<int> closed = record.ranks();
  std::erase_if(closed, [&](int rank) { return memory_[rank].open_streams > 0; });
  if (std::ssize(closed) == record.count() || (!closed.empty() && record.ended_for > kHeartbeat)) {
    snapshot_.ranks.split_off(closed)[0]->open_streams = 0;
  }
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

void StateTracker::on_stack_ordered(int rank) {
  RankRecord& record = snapshot_.ranks.single_out(rank);
  record.stack_order = OrderState::pending;
  record.stack_age = 0;
}

// False once the process has been forgotten, or another has taken its number.
bool StateTracker::has_ordered_stack(int node, int rank) const {
  return snapshot_.ranks.has(rank) && snapshot_.ranks[rank].node == node &&
         snapshot_.ranks[rank].stack_order != OrderState::none;
}

void StateTracker::keep_stack(int node, const StackTaken& taken) {
  if (!is_on(node, taken.rank) || taken.stack.frames.empty()) return;
  RankRecord* record = &snapshot_.ranks.single_out(taken.rank);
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
  check_owner(node, taken.rank);
  RankRecord& record = snapshot_.ranks.single_out(taken.rank);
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
  std::vector<RankRecord*> closing;
  for (RankRecord& rank : snapshot_.ranks) {
    advance_rank(rank, step);
    if (rank.state.exit && rank.open_streams > 0) closing.push_back(&rank);
  }
  for (RankRecord* rank : closing) count_open_streams(*rank);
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
  if (rank.dozing && state.process.runnable() &&
      snapshot_.elapsed - memory_[state.rank].stirred_at > kHeartbeat) {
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
         (state.waiting || snapshot_.elapsed - memory_[rank].attended_at < kHeartbeat);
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
