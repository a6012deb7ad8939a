#include "tests/simulation/observer.hpp"

#include <utility>

#include "tests/simulation/records.hpp"

namespace minimpi::simulation {

Observer::Observer(const Machine& machine, int rank)
    : machine_(machine), process_(machine.processes[rank]), state_{.rank = rank} {
  const Cluster& cluster = machine.cluster;
  state_.process.pid = pid_of(rank);
  state_.has_recorder = !cluster.exact;
  state_.is_mpi = state_.talks_to_agent = cluster.exact && cluster.mode == Mode::run;
  if (!state_.is_mpi) state_.mpi = {.path = "/lib/libmpi.so"};
}

const RankState& Observer::observe() {
  const Cluster& cluster = machine_.cluster;
  if (state_.departed) return state_;
  read_board();
  if (process_.has_exited()) {
    state_.departed = cluster.mode == Mode::watch;
    if (cluster.mode == Mode::run) state_.exit = Exit{};
    return state_;
  }
  const bool spins = process_.does(Action::compute) || process_.does(Action::test_all) ||
                     (process_.waits() && !cluster.exact);
  const bool is_stopped = cluster.suffers(Mishap::stopped_rank, state_.rank, machine_.now);
  state_.process.state = is_stopped ? "T" : spins ? "R" : process_.does(Action::write) ? "D" : "S";
  state_.process.wait_channel = process_.does(Action::sleep) ? "hrtimer_nanosleep" : "";
  // A file system gets on a little with each write.
  if (process_.does(Action::write)) {
    state_.process.cpu_seconds = std::floor(machine_.now * kTick / 5);
  }
  if (spins && !is_stopped) state_.process.cpu_seconds = machine_.now * kTick;
  if (cluster.rdma && machine_.now * kTick >= kFirstLook) {
    state_.descriptors.device_nodes = {"/dev/infiniband/uverbs1"};
  }
  measure_activity();
  return state_;
}

void Observer::read_board() {
  const Cluster& cluster = machine_.cluster;
  const Thread& thread = process_.threads[!process_.threads[0].waits() && process_.waits()];
  state_.phase = process_.phase;
  state_.waiting = process_.waits();
  state_.progress = cluster.exact ? process_.calls_entered : process_.calls_left;
  if (state_.waiting) state_.call = {.name = std::string(thread.steps[0].name)};

  const Seconds step =
      std::min((machine_.now - std::exchange(read_at_, machine_.now)) * kTick, kHeartbeat);
  const std::pair<const Thread*, uint64_t> seen(&thread, thread.steps.size());
  call_unchanged_for_ = std::exchange(call_seen_, seen) == seen ? call_unchanged_for_ + step : 0;
  state_.position = Position{};
  if (state_.waiting) state_.position = {state_.call->name, Source::board, call_unchanged_for_};

  if (cluster.exact) {
    state_.wait = exact_wait(machine_, state_.rank);
  } else {
    read_recorded_wait(step);
  }
  read_standstill(step);
  for (const LedgerAccount& account : cluster.exact ? process_.packets : process_.ledger) {
    if (account.received > 0) state_.note_node_reached(cluster.node_of_rank[account.peer]);
  }
}

void Observer::read_recorded_wait(Seconds step) {
  const uint64_t sequence = process_.calls_entered + process_.calls_left + process_.polls;
  traffic_unchanged_for_ += step;
  if (std::exchange(traffic_seen_, sequence) != sequence) {
    traffic_unchanged_for_ = 0;
    state_.wait.reset();
  }
  const bool waits = state_.waiting || process_.phase >= Phase::finalize;
  if (!waits || traffic_unchanged_for_ < kReadLedgerAfter) return;
  if (!state_.wait) {
    state_.wait = recorded_wait(machine_, state_.rank);
    state_.wait->free_threads = !machine_.program[state_.rank].helpers.empty();
  }
  state_.wait->free_threads &= std::ranges::any_of(
      process_.threads, [](const Thread& each) { return !each.steps.empty() && !each.waits(); });
}

void Observer::read_standstill(Seconds step) {
  const bool has_moved = std::exchange(standing_at_, state_.progress) != state_.progress;
  unmoved_for_ = has_moved ? 0 : unmoved_for_ + step;
  state_.standing = unmoved_for_ >= kHeldAfter ? standstill(machine_, state_.rank) : Standstill{};
}

void Observer::measure_activity() {
  state_.activity.spins = process_.does(Action::test_all);
  const auto before = std::exchange(progress_seen_, state_.progress);
  if (before && before != state_.progress) return last_.reset();
  Activity& activity = state_.activity;
  Reading reading{process_.computed_for};
  const bool has_computed =
      last_ && (reading.computed_for != last_->computed_for || process_.does(Action::write));
  activity.computed += has_computed || !last_;
  if (!has_computed) {
    // The rest of a large message is in the rank's own memory, where the kernel cannot see it.
    activity.sending = std::ranges::any_of(machine_.in_flight, [&](const Packet& packet) {
      return packet.from == state_.rank && machine_.goes_by_tcp(packet) &&
             (packet.kind != Packet::data || machine_.attends(state_.rank));
    });
    reading.bytes = process_.tcp_bytes + process_.file_bytes;
    activity.moved += last_ && reading.bytes != last_->bytes;
  }
  last_ = reading;
}

}  // namespace minimpi::simulation
