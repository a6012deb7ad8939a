#include "launcher/head/job.hpp"

#include <csignal>

#include "common/host_range.hpp"
#include "common/policy.hpp"
#include "diagnosis/model/steering_variables.hpp"
#include "diagnosis/policy/diagnose.hpp"
#include "launcher/spawn/signals.hpp"

namespace minimpi {
namespace {

constexpr Seconds kTimeToClear = 8;
// A rank that ends later than this after a signal has not ended because of it.
constexpr Seconds kLongestSave = 600;

Snapshot snapshot_of(const JobSpec& spec) {
  Snapshot snapshot{.settings = spec.settings,
                    .mca_parameters = spec.mca_parameters,
                    .programs = spec.programs,
                    .swapped_in = spec.swap_in};
  for (Program& program : snapshot.programs) {
    program.environment = steering_variables(program.environment);
  }
  snapshot.variables = steering_variables(spec.whole_environment());
  return snapshot;
}

std::vector<std::string> environment_on(const Host& host, const JobSpec& spec) {
  std::vector<std::string> variables = spec.inherited_environment;
  if (!host.user.empty()) {
    std::erase_if(variables, [](const std::string& variable) {
      return variable.starts_with("HOME=") || variable.starts_with("USER=") ||
             variable.starts_with("LOGNAME=");
    });
  }
  variables.insert(variables.end(), spec.environment.begin(), spec.environment.end());
  return variables;
}

}  // namespace

Job::Job(const JobSpec& spec)
    : spec_(spec),
      supervisor_(spec, snapshot_of(spec), job_signals({SIGTSTP}), *this),
      console_(supervisor_.loop, spec.label_output, spec.output_files.get()),
      fences_(cluster_, snapshot_, spec.node_of_rank),
      streams_(cluster_, console_, supervisor_.loop),
      announcer_(spec.settings.verbose) {
  supervisor_.tracker.add_ranks(spec.node_of_rank);
  supervisor_.tracker.open_streams(2);
  std::vector<std::string> names;
  names.reserve(spec.nodes.size());
  for (const Host& host : spec.nodes) names.push_back(host.name);
  host_ranges_ = as_host_ranges(names);
}

Snapshot Job::run() {
  if (!spec_.reads_input) streams_.close_input();
  supervisor_.supervise();
  record_ = snapshot_;
  if (snapshot_.stopping && spec_.gathers_evidence) {
    gather_evidence();
    wait_for_stragglers();
    // A signal may come with a finding, such as that Slurm has ended the job.
    if (snapshot_.signal != 0) {
      pass_on_signal();
    } else if (std::ranges::count(diagnose(record_), "slurm-ended", &Finding::code) > 0) {
      // Slurm says so before it signals anyone, and the ranks are to have their time.
      ranks_signalled_at_ = supervisor_.loop.time();
      let_ranks_save();
    } else if (snapshot_.any_rank(&RankState::ended)) {
      let_ranks_save();
    }
  } else if (snapshot_.signal != 0 && spec_.gathers_evidence) {
    obey_signal();
  }
  stop();
  return std::move(record_);
}

void Job::before_turn() {
  if (const int error = console_.take_write_error()) on_write_error(error);
  // While ssh may prompt, what is typed is not for rank 0.
  streams_.watch(!spec_.settings.interactive_login || cluster_.logging_in(kForever) == 0);
  console_.watch();
  snapshot_.output_unread = spec_.settings.timeout > 0 && !console_.drained();
}

void Job::on_decision(const std::vector<Finding>& findings, const Actions& actions) {
  if (snapshot_.stopping) return;
  snapshot_.stopping = actions.fatal;
  if (spec_.settings.verbose && snapshot_.agreement && !std::exchange(agreement_shown_, true)) {
    console_.say(format_agreement(snapshot_));
  }
  if (spec_.reports_findings && may_announce(snapshot_, actions)) {
    console_.say(announcer_.interim(snapshot_, findings));
  }
  if (std::exchange(status_wanted_, false)) {
    supervisor_.inspect();
    console_.say(format_whereabouts(snapshot_));
  }
}

void Job::gather_evidence() {
  supervisor_.gather_evidence(record_, [&] { return ending_signals_ > 0; });
  announce_closing();
}

void Job::announce_closing() {
  if (spec_.reports_findings) console_.say(announcer_.closing(diagnose(record_)));
}

void Job::wait_for_stragglers() {
  if (!supervisor_.has_stragglers() || spec_.settings.interactive_login) return;
  supervisor_.run_until([&] { return !supervisor_.has_stragglers() || ending_signals_ > 0; });
  gather_evidence();
}

void Job::obey_signal() {
  supervisor_.inspect();
  record_ = snapshot_;
  // Someone who gives up on a start-up, or on a rank that others wait for, wants to know where it
  // was.
  const bool has_kept_stacks = std::ranges::any_of(
      snapshot_.ranks, [](const RankRecord& rank) { return !!rank.kept_stack; });
  if ((snapshot_.starting_up() || has_kept_stacks) && snapshot_.signal != SIGPIPE) {
    console_.say(format_whereabouts(snapshot_));
  }
  pass_on_signal();
}

void Job::pass_on_signal() {
  cluster_.broadcast(SignalRanks{snapshot_.signal});
  cluster_.broadcast(SignalRanks{SIGCONT});
  const auto still_runs = [&](const RankRecord& rank) { return runs(rank); };
  // The time for which agents may hold the signal is not the ranks' to lose.
  supervisor_.run_until(
      [&] { return ending_signals_ > 1 || std::ranges::none_of(snapshot_.ranks, still_runs); },
      SignalRelay::kHoldForSlurm + spec_.settings.kill_delay);
  let_ranks_save();
}

bool Job::runs(const RankRecord& rank) const {
  return !rank.state.exit && rank.state.process.pid != 0 && snapshot_.nodes[rank.node].answering();
}

// Whoever has signalled the ranks themselves, as Slurm does, will kill them when their time is up.
// We end it sooner only once some have gone, and the rest do nothing but wait in MPI.
void Job::let_ranks_save() {
  if (supervisor_.loop.time() - ranks_signalled_at_ > kLongestSave) return;
  Seconds worked_at = supervisor_.loop.time();
  const auto is_over = [&] {
    const auto still_runs = [&](const RankRecord& rank) { return runs(rank); };
    const auto works = [&](const RankRecord& rank) { return runs(rank) && !rank.state.waiting; };
    if (!snapshot_.any_rank(&RankState::ended) || std::ranges::any_of(snapshot_.ranks, works)) {
      worked_at = supervisor_.loop.time();
    }
    return ending_signals_ > 1 || std::ranges::none_of(snapshot_.ranks, still_runs) ||
           supervisor_.loop.time() - worked_at > spec_.settings.kill_delay;
  };
  const Seconds limit = spec_.settings.timeout;
  supervisor_.run_until(is_over, limit > 0 ? limit - snapshot_.elapsed : kForever);
}

void Job::stop() {
  streams_.close_input();
  cluster_.stop({snapshot_.all_exited()});
  // The time limit is for silence: a node may have much output still to send.
  heard_at_ = supervisor_.loop.time();
  supervisor_.run_until(
      [&] { return !cluster_.clearing() || supervisor_.loop.time() - heard_at_ > kTimeToClear; });
  supervisor_.wait_for_logouts();

  for (size_t node = 0; node < record_.nodes.size(); ++node) {
    record_.nodes[node].survivors = snapshot_.nodes[node].survivors;
  }
  announce_closing();
  console_.flush();
  // The reader may take as long as it likes, short of a signal or --timeout.
  const Seconds limit = spec_.settings.timeout;
  supervisor_.run_until([&] { return console_.drained() || ending_signals_ > 0; },
                        limit > 0 ? limit - snapshot_.elapsed : kForever);
  supervisor_.run_until([&] { return console_.drained(); }, kTimeToLogOut);
  if (const int error = console_.take_write_error()) {
    // The very last write failed, and the message that says so has yet to be written.
    on_write_error(error);
    supervisor_.run_until([&] { return console_.drained(); }, kTimeToLogOut);
  }
  if (output_lost_ && record_.signal == 0) record_.signal = SIGPIPE;
}

void Job::on_message(int node, FromAgent& message) {
  heard_at_ = supervisor_.loop.time();
  std::visit(Overloaded{
                 [&](NodeFacts& /*facts*/) { launch_on(node); },

                 [&](NodeFenceEntry& gathered) {
                   supervisor_.tracker.on_start_up_progress();
                   fences_.on_gathered(node, gathered);
                 },
                 [&](PmiBarrier& barrier) { fences_.on_pmi_barrier(barrier); },
                 [&](OobMessage& oob) {
                   if (snapshot_.ranks.has(oob.to)) {
                     cluster_.send(snapshot_.ranks[oob.to].node, oob);
                   }
                 },
                 [&](Status& /*status*/) { last_words_.catch_up(node); },
                 [&](StreamData& output) { on_output(node, output); },
                 [&](RanksSignalled& /*news*/) { ranks_signalled_at_ = supervisor_.loop.time(); },
                 [&](StreamCredit& credit) { streams_.allow_input(credit.bytes); },

                 [](auto& /*other*/) {},
             },
             message);
}

void Job::on_output(int node, StreamData& output) {
  supervisor_.tracker.check_owner(node, output.rank);
  const size_t size = output.bytes.size();
  if (size == 0) supervisor_.tracker.on_stream_closed(output.rank);
  if (spec_.capture) spec_.capture(output);
  last_words_.note(node, output);
  if (spec_.capture) output.bytes.clear();
  streams_.on_output(node, output, size);
  snapshot_.output_unread = spec_.settings.timeout > 0 && !console_.drained();
}

void Job::launch_on(int node) {
  if (snapshot_.signal != 0) return;
  supervisor_.tracker.on_start_up_progress();
  int& on_machine = ranks_on_machine_[snapshot_.nodes[node].facts.boot_id];
  Launch launch{.secret = secret_,
                .roster = {spec_.settings, layout_},
                .programs = spec_.programs,
                .environment = environment_on(spec_.nodes[node], spec_),
                .node = node,
                .ranks_on_machine = on_machine,
                .trace = spec_.trace,
                .name = name_,
                .mpi = spec_.swap_in ? spec_.swap_in->path : "",
                .staged = spec_.archive && !snapshot_.nodes[node].login.local,
                .hosts = host_ranges_,
                .map = spec_.map,
                .report_bindings = spec_.report_bindings};
  if (!spec_.nodes[node].device.empty()) launch.roster.settings.device = spec_.nodes[node].device;
  on_machine += fences_.ranks_on(node);
  cluster_.send(node, launch);
  if (node != 0) return;
  streams_.allow_input(kStreamWindow);
  if (!spec_.reads_input) cluster_.send(0, StreamData{Stream::in});
}

void Job::on_signal(int signal) {
  switch (signal) {
    case SIGUSR1: status_wanted_ = true; return;
    case SIGTSTP: return suspend();
    default:
      if (!is_ending(signal) && signal != SIGPIPE) return cluster_.broadcast(SignalRanks{signal});
      if (ending_signals_++ == 0 && !snapshot_.stopping) snapshot_.signal = signal;
  }
}

// Output that cannot be written ends the job, as it would end any filter.
void Job::on_write_error(int error) {
  if (std::exchange(output_lost_, true)) return;
  if (error != EPIPE) {
    console_.say("minirun: cannot write the job's output: " + error_text(error) + "\n");
  }
  on_signal(SIGPIPE);
}

void Job::suspend() {
  cluster_.broadcast(SignalRanks{SIGSTOP});
  raise(SIGSTOP);
  cluster_.broadcast(SignalRanks{SIGCONT});
}

}  // namespace minimpi
