#include "diagnosis/policy/diagnose.hpp"

#include "diagnosis/analysis/progress.hpp"
#include "diagnosis/policy/policy.hpp"
#include "diagnosis/rules/describe.hpp"

namespace minimpi {

Diagnosis diagnose(const Analysis& analysis) {
  Case inquiry(analysis, ruling_on);
  for (const RuleEntry& entry : all_rules()) {
    if (applies(entry, inquiry)) inquiry.run(entry);
  }
  return inquiry.conclude();
}

TrialNeed need_for_trials(const Analysis& analysis, const std::vector<Finding>& findings) {
  using enum TrialNeed;
  const Snapshot& job = analysis.job;
  // With no finding, it is only a connection to a process that has just died.
  const bool is_an_outage =
      !findings.empty() && std::ranges::any_of(job.awaited_paths, &AwaitedPath::has_worked);
  if (job.signal != 0 || job.finalized) return none;
  // hello would run outside it, with other libraries.
  if (job.any_rank(&RankState::in_container)) return none;
  // However old the job is, hello can send that message again.
  if (analysis.holdups.undelivered && analysis.faults.empty() && job.goes_on() &&
      !has_error(findings)) {
    return to_find_the_cause;
  }
  if (is_an_outage) return none;
  // The time that a job was left standing does not make its trouble any less one of start-up.
  const bool is_young = job.is_early(job.elapsed - job_still_for(job));
  const bool has_started = job.any_rank([](const RankState& rank) {
    return rank.phase >= Phase::ready && rank.is_placed_by(Source::board);
  });
  const bool goes_on = job.goes_on();
  const bool is_explained = has_error(findings) || (goes_on && !findings.empty() &&
                                                    findings[0].severity == Severity::warning);
  // The ranks of another launcher's can die before they are found.
  const bool may_be_start_up = !has_got_going(job) || (is_explained && is_young);
  if (!has_error(findings) && !(may_be_start_up && (goes_on || job.launcher_has_failed()))) {
    return none;
  }
  if (!is_explained) return goes_on ? in_case : to_find_the_cause;
  if (!is_young && has_started && !job.starting_up()) return none;

  const Finding& cause = findings[0];
  const TrialNeed need = rule_with_code(cause.code)->trials;
  // No rank has come as far as to show anything of its MPI.
  if (need == in_case && cause.ranks.empty()) return none;
  if (need != if_inside_mpi) return need;
  const RankRecord& accused = job.ranks[cause.ranks.at(0)];
  if (crashed_inside_mpi(accused) || last_whereabouts(accused).starts_with("in MPI_Init")) {
    return to_find_the_cause;
  }
  return has_started || (job.has_launcher() && accused.state.phase < Phase::init) ? none : in_case;
}

}  // namespace minimpi
