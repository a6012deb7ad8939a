#include "launcher/head/supervisor.hpp"

#include <csignal>

#include "common/environment.hpp"
#include "diagnosis/policy/diagnose.hpp"
#include "diagnosis/policy/stack_plan.hpp"
#include "launcher/probes/route.hpp"
#include "launcher/probes/sshd_probe.hpp"
#include "launcher/spawn/process.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostNames = 16;
constexpr size_t kMostLauncherPorts = 256;
constexpr Seconds kUnnoticeable = 0.002;
constexpr double kGatheringPerOverhead = 20;

Seconds cpu_time() { return now(CLOCK_THREAD_CPUTIME_ID); }

std::vector<int> honouring_nohup(std::vector<int> signals) {
  if (ignores_hang_ups()) std::erase(signals, SIGHUP);
  return signals;
}

Search search_of(const Snapshot& job, bool examines_launcher) {
  const bool attached = job.mode == Mode::attach;
  const bool by_name = attached && !job.programs.empty();
  Search search{by_name ? job.programs[0].arguments.at(0) : "", job.sought, attached};
  if (attached) return search;
  for (const NodeRecord& node : job.nodes) {
    for (const uint16_t port : node.launcher_sockets.listening) {
      if (search.launcher_ports.size() < kMostLauncherPorts) search.launcher_ports.push_back(port);
    }
  }
  search.examines_launcher = examines_launcher;
  // While more are being found, those that are missing are most likely just not there yet.
  search.skips_followed = job.is_folded() && (!job.lacks_ranks() || job.stalled_for < kHeartbeat);
  search.enclosing_step = variable_or_empty("SLURM_STEP_ID");
  return search;
}

// A latecomer that turns up now must not change the reason why the job was stopped.
bool supersedes(const Snapshot& later, const Snapshot& record) {
  const std::vector<Finding> before = diagnose(record);
  if (!has_error(before)) return true;
  const std::vector<Finding> findings = diagnose(later);
  const bool still_holds = std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.severity == Severity::error && finding.code == before.front().code;
  });
  // Then the failure cannot turn out to have been mere slowness.
  const bool something_has_ended =
      std::ranges::any_of(record.nodes, &NodeRecord::lost) || record.any_rank(&RankState::ended);
  return still_holds || (has_error(findings) && something_has_ended);
}

}  // namespace

Supervisor::Supervisor(const JobSpec& spec, Snapshot start, const std::vector<int>& signals,
                       Owner& owner)
    : snapshot(std::move(start)),
      loop(honouring_nohup(signals),
           [this](int signal) {
             owner_.on_signal(signal);
             news_ = true;
           }),
      workers(loop),
      cluster(spec, snapshot, loop, workers,
              [this](int node, FromAgent& message) { on_message(node, message); }),
      tracker(snapshot),
      owner_(owner),
      spec_(spec) {}

Actions Supervisor::supervise() {
  for (;;) {
    const Seconds began_at = cpu_time();
    Actions actions = step();
    if (actions.stop) return actions;
    // However urgent the news, a pass leaves the agents as long as it has taken itself.
    const Seconds not_before = loop.time() + 2 * (cpu_time() - began_at - kUnnoticeable);
    const Seconds due_at = std::max(loop.time() + kJudgeEvery, not_before);
    const bool is_steady = !snapshot.ranks.empty() && !snapshot.any_rank([](const RankState& rank) {
      return !rank.is_making_calls();
    });
    bool has_changed = !is_steady;
    news_ = actions.agreement.has_value();
    const bool had_ended = snapshot.ended();
    tracker.take_change();
    const auto is_due = [&] {
      has_changed |= tracker.take_change();
      return (has_changed && loop.time() >= due_at) ||
             ((news_ || snapshot.ended() != had_ended) && loop.time() >= not_before);
    };
    // While every rank makes calls and nothing else changes, there is only the clock to judge by.
    run_until(is_due, (is_steady ? kHeartbeat : 0) + due_at - loop.time());
  }
}

Actions Supervisor::step() {
  const Analysis analysis = Analysis::of_next_pass(snapshot);
  const Diagnosis diagnosis = diagnose(analysis);
  Actions actions = decide(analysis, diagnosis);
  owner_.amend(actions);
  carry_out(actions);
  owner_.on_decision(diagnosis.findings, actions);
  return actions;
}

void Supervisor::run_until(const std::function<bool()>& done, Seconds limit) {
  const Seconds deadline = loop.time() + limit;
  while (!done() && loop.time() < deadline) {
    const Seconds began_at = cpu_time();
    owner_.before_turn();  // first, since it may add sessions or replace them
    cluster.watch();
    workers.watch();
    // A turn goes through every node, however few have spoken. With thousands, it is better to let
    // their news gather.
    const Seconds overhead = cpu_time() - began_at;
    if (overhead > kUnnoticeable) {
      poll(nullptr, 0, poll_timeout(std::min(kGatheringPerOverhead * overhead, kJudgeEvery)));
    }
    loop.turn(std::min(deadline - loop.time(), kJudgeEvery));
    tracker.advance_to(loop.time());
  }
}

void Supervisor::inspect() {
  for (int node = 0; node < std::ssize(snapshot.nodes); ++node) {
    const NodeRecord& record = snapshot.nodes[node];
    if (record.answering() && record.unacknowledged_for < kSuspectPipeAfter) {
      awaiting_inspection_.insert(node);
    }
  }
  cluster.broadcast(Inspect{});
  run_until([&] { return awaiting_inspection_.empty(); }, kTimeToInspect);
  awaiting_inspection_.clear();
}

void Supervisor::gather_evidence(Snapshot& record, const std::function<bool()>& interrupted) {
  run_until([&] { return !has_stragglers() && !is_settling(snapshot); }, kSettleTime);
  inspect();
  while (awaits_evidence(snapshot, step()) && !interrupted()) {
    run_until([] { return false; }, kJudgeEvery);
  }
  if (supersedes(snapshot, record)) record = snapshot;

  const Analysis analysis(record);
  order_stacks(stacks_for(analysis, diagnose(analysis)));
  run_until([&] { return !awaits_stacks(snapshot) || interrupted(); });
  for (const RankRecord& latest : snapshot.ranks) {
    const int rank = latest.state.rank;
    if (!record.ranks.has(rank) || !(latest.stack || record.ranks[rank].stack)) continue;
    RankRecord& kept = record.ranks.single_out(rank);
    kept.stack = latest.stack;
    kept.stack_age = latest.stack_age;
  }
}

void Supervisor::wait_for_logouts() {
  run_until([&] { return !cluster.closing(); }, kTimeToLogOut);
}

void Supervisor::on_message(int node, FromAgent& message) {
  if (std::holds_alternative<Inspected>(message)) awaiting_inspection_.erase(node);
  // One end of a probe to the other.
  if (const auto* note = std::get_if<ProbeNote>(&message)) {
    if (const Probe* probe = tracker.find_probe(note->id)) {
      cluster.send(probe->caller + probe->answerer - node, *note);
    }
    return;
  }
  news_ |= tracker.on_message(node, message);
  owner_.on_message(node, message);
}

void Supervisor::carry_out(const Actions& actions) {
  trials_.tend(actions.trials, actions.stop || snapshot.stopping);
  if (actions.stop) return;
  if (actions.agreement) snapshot.agreement = actions.agreement;
  for (const int node : actions.surveys) {
    snapshot.nodes[node].survey = OrderState::pending;
    cluster.send(node, SurveyOrder{snapshot.settings});
  }
  const Search search =
      actions.searches.empty() ? Search{} : search_of(snapshot, actions.examines_launcher);
  for (const int node : actions.searches) {
    snapshot.nodes[node].search = OrderState::pending;
    if (search.examines_launcher) snapshot.nodes[node].examined_at = snapshot.elapsed;
    cluster.send(node, search);
  }
  for (const int node : actions.program_checks) {
    snapshot.nodes[node].program_order = OrderState::pending;
    CheckProgram order = spec_.program_check;
    order.daemon = snapshot.nodes[node].login.daemon;
    cluster.send(node, order);
  }
  for (const int node : actions.look_ups) look_up_names(node);
  for (const int node : actions.sshd_probes) probe_sshd(node);
  for (const Probe& probe : actions.probes) start_probe(probe);
  order_stacks(actions.stacks);
  ask_in_full(actions.wanted_in_full);
  if (!actions.stacks_to_keep) return;
  snapshot.stacks_kept_at = snapshot.elapsed;
  for (const TakeStack& order : *actions.stacks_to_keep) {
    cluster.send(snapshot.ranks[order.rank].node, order);
  }
}

void Supervisor::order_stacks(const std::vector<TakeStack>& orders) {
  for (const TakeStack& order : orders) {
    tracker.on_stack_ordered(order.rank);
    cluster.send(snapshot.ranks[order.rank].node, order);
  }
}

void Supervisor::ask_in_full(const std::vector<int>& ranks) {
  std::map<int, TellInFull> orders;  // by node
  for (const int rank : ranks) {
    tracker.on_wanted_in_full(rank);
    orders[snapshot.ranks[rank].node].ranks.push_back(rank);
  }
  for (const auto& [node, order] : orders) cluster.send(node, order);
}

void Supervisor::start_probe(const Probe& wanted) {
  const Probe& probe = tracker.on_probe_ordered(wanted);
  for (const bool calls : {true, false}) {
    ProbeOrder order{
        .id = probe.id,
        .calls = calls,
        .timed = probe.purpose == ProbePurpose::speed,
        .route = calls ? probe.caller_route : probe.answerer_route,
        .peer_addresses = (calls ? probe.answerer_route : probe.caller_route).addresses,
        .settings = snapshot.settings,
        .secret = probe_secret_,
        .wanted_bandwidth = probe.wanted_bandwidth};
    if (calls) order.settings.first_tcp_port = order.settings.last_tcp_port = 0;
    order.route.port.ack_timeout = kProbeAckTimeout;
    if (calls && order.route.network == NetworkKind::tcp) {
      order.peer_ssh_port = snapshot.nodes[probe.answerer].login.port;
    }
    cluster.send(calls ? probe.caller : probe.answerer, order);
  }
}

void Supervisor::probe_sshd(int node) {
  NodeRecord& record = snapshot.nodes[node];
  record.sshd_probe = OrderState::pending;
  record.login.interface = interface_towards(record.login.address);
  workers.compute(
      kStragglerTime,
      [login = record.login] { return measure_path_to_sshd(login.address, login.port); },
      [this, node](const std::optional<SshdProbe>& result) {
        snapshot.nodes[node].sshd_probe = OrderState::answered;
        snapshot.nodes[node].login.sshd_probe = result;
      });
}

void Supervisor::look_up_names(int node) {
  NodeRecord& record = snapshot.nodes[node];
  std::set<std::string> names{record.name, record.facts.hostname};
  for (size_t other = 0; other < std::min(snapshot.nodes.size(), kMostNames); ++other) {
    names.insert(snapshot.nodes[other].name);
  }
  // A launcher's daemon needs only one, and others may each take the resolver seconds.
  if (!record.login.callback.empty() && !snapshot.settings.verbose) names.clear();
  if (!record.login.callback.empty()) names.insert(record.login.callback);
  record.look_up = OrderState::pending;
  cluster.send(node, LookUpOrder{{names.begin(), names.end()}});
}

}  // namespace minimpi
