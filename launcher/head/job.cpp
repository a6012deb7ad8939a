#include "launcher/head/job.hpp"

#include <csignal>

#include "launcher/diagnosis/diagnose.hpp"
#include "launcher/diagnosis/next_steps.hpp"
#include "launcher/diagnosis/policy.hpp"
#include "launcher/diagnosis/waits.hpp"

namespace minimpi {
namespace {

constexpr Seconds kJudgeEvery = 0.1;
// After the first error, for others that are about to show, so that all are reported together.
constexpr Seconds kSettleTime = 0.7;
constexpr Seconds kInspectionTime = 1;
constexpr Seconds kTimeToClear = 8;
constexpr Seconds kTimeToLogOut = 1;

std::vector<int> signals_to_handle() {
  std::vector<int> signals{SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP};
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) signals.push_back(SIGHUP);  // as it is under nohup
  return signals;
}

Snapshot snapshot_of(const JobSpec& spec) {
  Snapshot snapshot{
      .settings = spec.settings, .programs = spec.programs, .swapped_in = spec.swap_in};
  for (Program& program : snapshot.programs) program.environment.clear();
  for (const std::string name : {"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    if (const std::string value = spec.variable(name); !value.empty()) {
      snapshot.variables.push_back(name + "=" += value);
    }
  }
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
      snapshot_(snapshot_of(spec)),
      loop_(signals_to_handle(), [this](int signal) { on_signal(signal); }),
      console_(loop_, spec.label_output),
      cluster_(spec, snapshot_, loop_,
               [this](int node, FromAgent& message) { on_message(node, message); }),
      tracker_(snapshot_, spec.node_of_rank),
      fences_(cluster_, snapshot_),
      streams_(cluster_, console_, loop_),
      investigation_(cluster_, snapshot_, loop_),
      announcer_(spec.settings.verbose) {}

Snapshot Job::run() {
  if (!spec_.reads_input) streams_.close_input();
  supervise();
  record_ = snapshot_;
  if (snapshot_.failed) {
    gather_evidence();
    wait_for_stragglers();
  } else if (snapshot_.signal != 0) {
    obey_signal();
  } else if (spec_.settings.verbose) {
    run_until([&] { return investigation_.unfinished() == 0 || ending_signals_ > 0; });
    record_ = snapshot_;
  }
  stop();
  return std::move(record_);
}

void Job::supervise() {
  bool agreement_shown = !spec_.settings.verbose;
  bool fallbacks_sought = !spec_.settings.verbose;
  bool outsiders_shown = false;
  const auto over = [&] {
    return snapshot_.signal != 0 || (snapshot_.all_exited() && !libraries_unread(snapshot_));
  };
  do {
    run_until(over, kJudgeEvery);
    if (std::exchange(status_wanted_, false)) {
      inspect();
      console_.say(format_whereabouts(snapshot_));
    }
    if (snapshot_.agreement && !std::exchange(agreement_shown, true)) {
      console_.say(format_agreement(snapshot_));
    }
    if (snapshot_.initialized && !std::exchange(fallbacks_sought, true)) {
      investigation_.look_for_fallbacks();
    }
    investigation_.follow_suspicions();
    take_stacks(stopped_without_a_stack(snapshot_));
    if (outsiders_are_stalled(snapshot_) != outsiders_shown) {
      outsiders_shown = !outsiders_shown;
      if (outsiders_shown) take_stacks(everyone_alive(snapshot_));
    }
    std::vector<Finding> findings = diagnose(snapshot_);
    snapshot_.failed = has_error(findings);
    // Remarks wait until start-up is over or overdue, so that a root cause would come first.
    const bool may_remark = !snapshot_.starting_up() || snapshot_.elapsed >= kWarnAfter;
    if (outsiders_are_starting(snapshot_)) {
      std::erase_if(findings,
                    [](const Finding& finding) { return finding.severity == Severity::note; });
    }
    if (!snapshot_.failed && may_remark && spec_.reports_findings) {
      console_.say(announcer_.interim(findings));
    }
  } while (!over() && !snapshot_.failed);
}

void Job::gather_evidence() {
  run_until([&] { return cluster_.logging_in(kStragglerTime) == 0 && !still_settling(snapshot_); },
            kSettleTime);
  inspect();
  // Another MPI's last words may be about the network.
  run_until([&] {
    if (!snapshot_.has_outsiders() || !has_definite_failure(snapshot_)) return true;
    investigation_.follow_suspicions();
    return (investigation_.unfinished() == 0 && !libraries_unread(snapshot_)) ||
           ending_signals_ > 0;
  });
  // A latecomer that turns up now must not change the reason why the job was stopped.
  const std::string reason = diagnose(record_).front().code;
  const std::vector<Finding> findings = diagnose(snapshot_);
  const bool still_holds = std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.severity == Severity::error && finding.code == reason;
  });
  if (still_holds || (has_error(findings) && has_definite_failure(record_))) record_ = snapshot_;
  take_stacks(ranks_worth_a_stack(record_, diagnose(record_)));
  for (size_t rank = 0; rank < record_.ranks.size(); ++rank) {
    record_.ranks[rank].stack = snapshot_.ranks[rank].stack;
  }
  announce_closing();
}

void Job::take_stacks(const std::vector<int>& ranks) {
  const bool deadlocked = !ranks.empty() && deadlock_is_proven(snapshot_);
  for (const int rank : sample_for_stacks(snapshot_, ranks)) {
    awaiting_stacks_.insert(rank);
    cluster_.send(snapshot_.ranks[rank].node, TakeStack{rank, deadlocked});
  }
  run_until([&] { return awaiting_stacks_.empty() || ending_signals_ > 0; },
            kTimeForStack + kInspectionTime);
  awaiting_stacks_.clear();
}

void Job::announce_closing() {
  if (spec_.reports_findings) console_.say(announcer_.closing(diagnose(record_)));
}

void Job::wait_for_stragglers() {
  if (cluster_.logging_in(kStragglerTime) == 0 || spec_.settings.interactive_login) return;
  run_until([&] { return cluster_.logging_in(kStragglerTime) == 0 || ending_signals_ > 0; });
  gather_evidence();
}

void Job::obey_signal() {
  inspect();
  record_ = snapshot_;
  // Someone who gives up on a start-up wants to know where it was.
  if (snapshot_.starting_up() && snapshot_.signal != SIGPIPE) {
    console_.say(format_whereabouts(snapshot_));
  }
  cluster_.broadcast(SignalRanks{snapshot_.signal});
  cluster_.broadcast(SignalRanks{SIGCONT});
  const auto runs = [&](const RankRecord& rank) {
    return !rank.state.exit && rank.state.process.pid != 0 &&
           snapshot_.nodes[rank.node].answering();
  };
  run_until([&] { return ending_signals_ > 1 || std::ranges::none_of(snapshot_.ranks, runs); },
            spec_.settings.kill_delay);
}

void Job::stop() {
  streams_.close_input();
  cluster_.stop({snapshot_.all_exited()});
  // The time limit is for silence: a node may have much output still to send.
  heard_at_ = loop_.time();
  run_until([&] { return !cluster_.clearing() || loop_.time() - heard_at_ > kTimeToClear; });
  run_until([&] { return !cluster_.closing(); }, kTimeToLogOut);

  for (size_t node = 0; node < record_.nodes.size(); ++node) {
    record_.nodes[node].survivors = snapshot_.nodes[node].survivors;
  }
  announce_closing();
  console_.flush();
  // The reader may take as long as it likes, unless someone has asked us to go.
  run_until([&] { return console_.drained() || ending_signals_ > 0; });
  run_until([&] { return console_.drained(); }, kTimeToLogOut);
  if (output_lost_ && record_.signal == 0) record_.signal = SIGPIPE;
}

void Job::run_until(const std::function<bool()>& done, Seconds limit) {
  const Seconds deadline = loop_.time() + limit;
  while (!done() && loop_.time() < deadline) {
    cluster_.watch();
    // While ssh may prompt, what is typed is not for rank 0.
    streams_.watch(!spec_.settings.interactive_login || cluster_.logging_in(kForever) == 0);
    investigation_.watch();
    console_.watch();
    loop_.turn(std::min(deadline - loop_.time(), kJudgeEvery));
    tracker_.advance_to(loop_.time());
    if (const int error = console_.take_write_error()) on_write_error(error);
  }
}

void Job::inspect() {
  for (int node = 0; node < std::ssize(snapshot_.nodes); ++node) {
    const NodeRecord& record = snapshot_.nodes[node];
    if (record.answering() && record.unacknowledged_for < kSuspectPipeAfter) {
      awaiting_inspection_.insert(node);
    }
  }
  cluster_.broadcast(Inspect{});
  run_until([&] { return awaiting_inspection_.empty(); }, kInspectionTime);
  awaiting_inspection_.clear();
}

void Job::on_message(int node, FromAgent& message) {
  heard_at_ = loop_.time();
  std::visit(Overloaded{
                 [&](NodeFacts& /*facts*/) { launch_on(node); },
                 [&](Status& status) { tracker_.on_status(node, status); },
                 [&](NodeFenceEntry& gathered) {
                   tracker_.on_progress();
                   fences_.on_gathered(node, gathered);
                 },
                 [&](PmiBarrier& barrier) { fences_.on_pmi_barrier(barrier); },
                 [&](OobMessage& oob) {
                   if (oob.to >= 0 && oob.to < std::ssize(snapshot_.ranks)) {
                     cluster_.send(snapshot_.ranks[oob.to].node, oob);
                   }
                 },
                 [&](StreamData& output) {
                   const size_t size = output.bytes.size();
                   if (spec_.capture) spec_.capture(output, loop_.time());
                   tracker_.on_output(node, output, secret_);
                   if (spec_.capture) output.bytes.clear();
                   streams_.on_output(node, output, size);
                 },
                 [&](StreamCredit& credit) { streams_.allow_input(credit.bytes); },
                 [&](Inspected& /*done*/) { awaiting_inspection_.erase(node); },
                 [&](StackTaken& taken) {
                   tracker_.on_stack(node, taken);
                   awaiting_stacks_.erase(taken.rank);
                 },
                 [&](auto& /*other*/) { investigation_.on_message(node, message); },
             },
             message);
}

void Job::launch_on(int node) {
  if (snapshot_.signal != 0) return;
  tracker_.on_progress();
  int& on_machine = ranks_on_machine_[snapshot_.nodes[node].facts.boot_id];
  const Launch launch{.secret = secret_,
                      .roster = {spec_.settings, spec_.node_of_rank},
                      .programs = spec_.programs,
                      .environment = environment_on(spec_.nodes[node], spec_),
                      .node = node,
                      .ranks_on_machine = on_machine,
                      .trace = spec_.trace,
                      .name = name_,
                      .mpi = spec_.swap_in ? spec_.swap_in->path : "",
                      .witness = spec_.witness,
                      .plain = spec_.plain,
                      .staged = spec_.archive && !snapshot_.nodes[node].login.local};
  on_machine += static_cast<int>(std::ranges::count(spec_.node_of_rank, node));
  cluster_.send(node, launch);
  if (node != 0) return;
  streams_.allow_input(kStreamWindow);
  if (!spec_.reads_input) cluster_.send(0, StreamData{Stream::in});
}

void Job::on_signal(int signal) {
  switch (signal) {
    case SIGUSR1: status_wanted_ = true; return;
    case SIGUSR2: return cluster_.broadcast(SignalRanks{signal});
    case SIGTSTP: return suspend();
    default:
      if (ending_signals_++ == 0 && !snapshot_.failed) snapshot_.signal = signal;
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
