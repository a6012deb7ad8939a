#include "launcher/decision/decide.hpp"

#include "launcher/decision/examination.hpp"
#include "launcher/decision/probe_plan.hpp"
#include "launcher/decision/stack_plan.hpp"
#include "launcher/diagnosis/complaints.hpp"
#include "launcher/diagnosis/paths.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostSshdProbes = 64;

// A control pipe that stalls may be on a path that loses large packets, and no agent can help then.
void probe_stuck_pipes(const Snapshot& job, Actions& actions) {
  if (job.initialized) return;
  size_t ordered =
      job.nodes.size() - std::ranges::count(job.nodes, OrderState::none, &NodeRecord::sshd_probe);
  for (int node = 0; node < std::ssize(job.nodes) && ordered < kMostSshdProbes; ++node) {
    const NodeRecord& record = job.nodes[node];
    if (record.sshd_probe == OrderState::none && !record.lost() &&
        record.login.stage >= LoginStage::connected &&
        control_stalled_for(record) >= kSuspectPipeAfter &&
        is_address_literal(record.login.address)) {
      actions.sshd_probes.push_back(node);
      ++ordered;
    }
  }
}

// For --verbose: what a healthy job may have gone round without noticing.
void look_for_fallbacks(const Snapshot& job, Actions& actions) {
  if (!job.initialized || job.nodes.size() == 1 || !job.agreement) return;
  actions.look_ups = nodes_without(job, &NodeRecord::look_up);
  if (actions.look_ups.empty()) return;
  ProbePlan plan(job, job.agreement->routes, actions.probes);
  const int count = static_cast<int>(job.agreement->routes.size());
  for (int node = 0; node < count && job.agreement->routes[node].network == NetworkKind::tcp;
       ++node) {
    plan.try_path(std::minmax(node, (node + 1) % count));
  }
}

// Its last words may be about the network.
bool a_library_has_failed(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [](const RankRecord& rank) {
    return how_it_gave_up(rank) == AbortCause::over_pmi;
  });
}

bool libraries_unread(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [&](const RankRecord& rank) {
    return rank.state.mpi_unread && job.nodes[rank.node].answering();
  });
}

void decide_for_run(const Snapshot& job, const std::vector<Finding>& findings, Actions& actions) {
  if (job.stopping) {
    if (a_library_has_failed(job)) probe_awaited_paths(job, actions);
    return;
  }
  const auto fatal = [&](const Finding& finding) { return ends_the_job(job, finding); };
  if (std::ranges::any_of(findings, fatal) || job.signal != 0) {
    actions.stop = true;
    return;
  }
  if (job.settings.verbose) look_for_fallbacks(job, actions);
  if (!job.all_exited()) {
    probe_awaited_paths(job, actions);
    actions.stacks = stacks_for_warnings(job, findings);
  }
  const bool still_looking = job.settings.verbose && unanswered_orders(job, actions) > 0;
  actions.stop = job.ended() && !libraries_unread(job) && !still_looking;
}

}  // namespace

Actions decide(const Snapshot& job, const std::vector<Finding>& findings) {
  Actions actions;
  probe_stuck_pipes(job, actions);
  if (job.mode == Mode::run) {
    decide_for_run(job, findings, actions);
    return actions;
  }
  (job.mode == Mode::doctor ? decide_for_doctor : decide_for_attach)(job, actions);
  actions.stop = actions.doing.empty() || job.signal != 0 || job.elapsed >= job.settings.timeout;
  return actions;
}

bool ends_the_job(const Snapshot& job, const Finding& finding) {
  return job.mode == Mode::run && finding.severity == Severity::error;
}

bool is_settling(const Snapshot& job) {
  return std::ranges::any_of(job.ranks, [&](const RankRecord& rank) {
    return job.nodes[rank.node].answering() && !rank.state.ended() &&
           rank.state.phase < Phase::exchange;
  });
}

bool awaits_evidence(const Snapshot& job) {
  return libraries_unread(job) ||
         (a_library_has_failed(job) && unanswered_orders(job, decide(job, {})) > 0);
}

bool awaits_stacks(const Snapshot& job) {
  return std::ranges::count(job.ranks, OrderState::pending, &RankRecord::stack_order) > 0;
}

}  // namespace minimpi
