#include "launcher/head/job.hpp"

#include <csignal>

#include "launcher/diagnosis/diagnose.hpp"
#include "launcher/diagnosis/policy.hpp"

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
  Snapshot snapshot{.settings = spec.settings, .programs = spec.programs};
  for (Program& program : snapshot.programs) program.environment.clear();
  return snapshot;
}

// Some rank on a node that was reached has yet to show whether it can load the program.
bool still_loading(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [&](const RankRecord& rank) {
    const NodeRecord& node = job.nodes[rank.node];
    return node.joined() && !node.lost() && !rank.state.ended() && rank.state.phase < Phase::reach_init;
  });
}

}  // namespace

Job::Job(const JobSpec& spec)
    : spec_(spec),
      snapshot_(snapshot_of(spec)),
      loop_(signals_to_handle(), [this](int signal) { on_signal(signal); }),
      console_(loop_, spec.label_output),
      cluster_(spec.nodes, snapshot_, loop_, [this](int node, FromAgent& message) { on_message(node, message); }),
      chronicle_(snapshot_, spec.node_of_rank),
      rounds_(cluster_, snapshot_),
      streams_(cluster_, console_, loop_),
      announcer_(spec.settings.verbose) {}

Snapshot Job::run() {
  supervise();
  if (snapshot_.failed) {
    gather_evidence();
    wait_for_stragglers();
  } else if (snapshot_.signal != 0) {
    obey_signal();
  }
  stop();
  return std::move(snapshot_);
}

void Job::supervise() {
  bool agreement_shown = !spec_.settings.verbose;
  const auto over = [&] { return snapshot_.signal != 0 || snapshot_.all_exited(); };
  do {
    run_until(over, kJudgeEvery);
    if (std::exchange(status_wanted_, false)) {
      inspect();
      console_.say(format_whereabouts(snapshot_));
    }
    const std::vector<Finding> findings = diagnose(snapshot_);
    snapshot_.failed = has_error(findings);
    if (snapshot_.agreement && !std::exchange(agreement_shown, true)) console_.say(format_agreement(snapshot_));
    if (!snapshot_.failed) console_.say(announcer_.interim(findings));
  } while (!over() && !snapshot_.failed);
}

void Job::gather_evidence() {
  run_until([&] { return !cluster_.logging_in(kStragglerTime) && !still_loading(snapshot_); }, kSettleTime);
  inspect();
  console_.say(announcer_.closing(diagnose(snapshot_)));
}

void Job::wait_for_stragglers() {
  if (!cluster_.logging_in(kStragglerTime) || spec_.settings.interactive_login) return;
  run_until([&] { return !cluster_.logging_in(kStragglerTime) || ending_signals_ > 0; });
  gather_evidence();
}

void Job::obey_signal() {
  inspect();
  const bool starting = std::ranges::any_of(snapshot_.ranks, [](const RankRecord& rank) {
    return rank.state.phase < (rank.state.is_mpi ? Phase::ready : Phase::load);
  });
  // Someone who gives up on a start-up wants to know where it was.
  if (starting && snapshot_.signal != SIGPIPE) console_.say(format_whereabouts(snapshot_));
  chronicle_.freeze();
  cluster_.broadcast(SignalRanks{snapshot_.signal});
  cluster_.broadcast(SignalRanks{SIGCONT});
  run_until([&] { return ending_signals_ > 1 || chronicle_.none_running(); }, spec_.settings.kill_delay);
}

void Job::stop() {
  chronicle_.freeze();
  streams_.close_input();
  cluster_.stop({snapshot_.all_exited()});
  // The time limit is for silence: a node may have much output still to send.
  heard_at_ = loop_.time();
  run_until([&] { return !cluster_.clearing() || loop_.time() - heard_at_ > kTimeToClear; });
  run_until([&] { return !cluster_.closing(); }, kTimeToLogOut);

  console_.say(announcer_.closing(diagnose(snapshot_)));
  console_.flush();
  // The reader may take as long as it likes, unless someone has asked us to go.
  run_until([&] { return console_.drained() || ending_signals_ > 0; });
  run_until([&] { return console_.drained(); }, kTimeToLogOut);
}

void Job::run_until(const std::function<bool()>& done, Seconds limit) {
  const Seconds deadline = loop_.time() + limit;
  while (!done() && loop_.time() < deadline) {
    cluster_.watch();
    streams_.watch();
    console_.watch();
    loop_.turn(std::min(deadline - loop_.time(), kJudgeEvery));
    chronicle_.advance_to(loop_.time());
    if (const int error = console_.take_write_error()) on_write_error(error);
  }
}

void Job::inspect() {
  for (int node = 0; node < std::ssize(snapshot_.nodes); ++node) {
    const NodeRecord& record = snapshot_.nodes[node];
    if (record.joined() && !record.lost() && record.silent_for < kWarnAfter) awaiting_inspection_.insert(node);
  }
  cluster_.broadcast(Inspect{});
  run_until([&] { return awaiting_inspection_.empty(); }, kInspectionTime);
  awaiting_inspection_.clear();
}

void Job::on_message(int node, FromAgent& message) {
  heard_at_ = loop_.time();
  std::visit(Overloaded{
                 [&](NodeFacts& /*facts*/) { launch_on(node); },
                 [&](Status& status) { chronicle_.on_status(node, status); },
                 [&](Gathered& gathered) {
                   chronicle_.on_progress();
                   // A job that has failed must not get as far as the program's own code.
                   if (!snapshot_.failed || gathered.round == Round::finalize) rounds_.on_gathered(node, gathered);
                 },
                 [&](Relay& relay) {
                   if (relay.to >= 0 && relay.to < std::ssize(snapshot_.ranks)) cluster_.send(snapshot_.ranks[relay.to].node, relay);
                 },
                 [&](StreamData& output) {
                   chronicle_.on_output(node, output);
                   streams_.on_output(node, output);
                 },
                 [&](StreamCredit& credit) { streams_.allow_input(credit.bytes); },
                 [&](Inspected& /*done*/) { awaiting_inspection_.erase(node); },
                 [](auto& /*noted_by_the_session*/) {},
             },
             message);
}

void Job::launch_on(int node) {
  if (snapshot_.signal != 0) return;
  chronicle_.on_progress();
  int& on_machine = ranks_on_machine_[snapshot_.nodes[node].facts.boot_id];
  Launch launch{secret_, {spec_.settings, spec_.node_of_rank}, spec_.programs, spec_.inherited_environment, node, on_machine};
  on_machine += static_cast<int>(std::ranges::count(spec_.node_of_rank, node));
  if (!spec_.nodes[node].user.empty()) {
    std::erase_if(launch.environment, [](const std::string& variable) {
      return variable.starts_with("HOME=") || variable.starts_with("USER=") || variable.starts_with("LOGNAME=");
    });
  }
  launch.environment.insert(launch.environment.end(), spec_.environment.begin(), spec_.environment.end());
  cluster_.send(node, launch);
  if (node == 0) streams_.allow_input(kStreamWindow);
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
  if (snapshot_.signal != 0) return;
  if (error != EPIPE) console_.say("minirun: cannot write the job's output: " + error_text(error) + "\n");
  on_signal(SIGPIPE);
}

void Job::suspend() {
  cluster_.broadcast(SignalRanks{SIGSTOP});
  raise(SIGSTOP);
  cluster_.broadcast(SignalRanks{SIGCONT});
}

}  // namespace minimpi
