#include "launcher/trials/hello_job.hpp"

#include "diagnosis/policy/diagnose.hpp"
#include "diagnosis/rules/describe_resources.hpp"
#include "launcher/head/job.hpp"
#include "launcher/head/stage_archive.hpp"
#include "launcher/spawn/preload.hpp"
#include "launcher/spawn/process.hpp"

namespace minimpi {
namespace {

JobSpec hello_spec(const JobSpec& spec, const Snapshot& job, const Subject& subject,
                   const TrialPlacement& placement, const Changes& changes) {
  JobSpec hello{.settings = spec.settings,
                .inherited_environment = spec.inherited_environment,
                .environment = spec.environment,
                .reports_findings = false,
                .reads_input = false,
                .swap_in = spec.swap_in};
  hello.settings.verbose = false;
  hello.settings.kill_delay = hello.settings.init_timeout = 0;
  // It has no work to lose.
  hello.settings.stop_after = 0;
  hello.settings.keep_going = false;
  for (const auto& [node, ranks] : placement) {
    hello.node_of_rank.insert(hello.node_of_rank.end(), ranks,
                              static_cast<int>(hello.nodes.size()));
    hello.nodes.push_back(spec.nodes[node]);
  }
  auto command = hello_arguments(subject, static_cast<int>(hello.node_of_rank.size()), changes);
  command.insert(command.begin(), library_directory() / kHelloFile);
  for (const auto& [node, ranks] : placement) {
    // With no directory, its agent gives it an empty one.
    hello.programs.push_back(
        {command, subject.environment_on(job.nodes[node], changes), "", ranks});
  }
  if (spec.archive) hello.archive = std::make_shared<std::string>(pack_stage_archive(hello));
  return hello;
}

// The library's own first words, or else ours.
std::string describe_failure(const Snapshot& trial, const std::vector<Finding>& findings) {
  for (const RankRecord& rank : trial.ranks) {
    if (!rank.first_complaint.empty()) return printable(rank.first_complaint);
  }
  for (const RankRecord& rank : trial.ranks) {
    for (const std::string_view line : split(rank.last_output, "\n")) {
      if (line.starts_with("hello: ")) return printable(line, 300);
    }
  }
  return has_error(findings) ? findings[0].summary : "its ranks end before their messages arrive";
}

// Only a cause that lies with the nodes, since the rest is what any failure shows.
std::optional<HelloDiagnosis> diagnosis_in(const Snapshot& trial,
                                           const std::vector<Finding>& findings,
                                           const TrialPlacement& placement) {
  constexpr size_t kMostEvidence = 6;
  if (!has_error(findings)) return std::nullopt;
  const Finding& cause = findings[0];
  if (blame_for(cause.code) != Blame::cluster && cause.code != "mpi-mismatch") return std::nullopt;
  HelloDiagnosis diagnosis{.summary = cause.summary, .evidence = cause.evidence, .fix = cause.fix};
  diagnosis.evidence.resize(std::min(cause.evidence.size(), kMostEvidence));
  for (size_t at = 0; at < placement.size(); ++at) {
    if (std::ranges::count(cause.hosts, trial.nodes[at].name) > 0) {
      diagnosis.nodes.push_back(placement[at].first);
    }
  }
  return diagnosis;
}

}  // namespace

std::vector<std::string> hello_arguments(const Subject& subject, int ranks,
                                         const Changes& changes) {
  std::vector<std::string> command{subject.located(subject.opened_as), std::to_string(ranks)};
  if (const auto& replay = subject.replay) {
    command.back() += fmt::format(":{}:{}:{}", replay->sender, replay->receiver, replay->bytes);
  }
  for (const Change& change : changes) {
    if (change.kind != ChangeKind::raise || change.is_launchers_limit()) continue;
    const auto* kind = std::ranges::find(kLimitKinds, change.name, &LimitKind::name);
    command.push_back(
        std::to_string(kind != std::end(kLimitKinds) ? kind->resource : RLIMIT_MEMLOCK));
  }
  return command;
}

HelloResult run_hello(const JobSpec& spec, const Snapshot& job, const Subject& subject,
                      const TrialPlacement& placement, const Changes& changes, Seconds limit,
                      Wanted wanted) {
  JobSpec hello = hello_spec(spec, job, subject, placement, changes);
  hello.settings.timeout = limit;
  hello.gathers_evidence = hello.settings.record = wanted == Wanted::diagnosis;
  size_t started = 0;
  size_t finished = 0;
  const Seconds began_at = now();
  std::optional<Seconds> passed_after;
  hello.capture = [&](const StreamData& output) {
    started += contains(output.bytes, kHelloStarted);
    finished += contains(output.bytes, kHelloPassed);
    if (finished == hello.node_of_rank.size() && !passed_after) passed_after = now() - began_at;
  };
  Job run(hello);
  const Snapshot trial = run.run();
  const std::vector<Finding> findings = diagnose(trial);
  const auto result = [&](HelloResult::End end) {
    return HelloResult{end, describe_failure(trial, findings), passed_after.value_or(trial.elapsed),
                       diagnosis_in(trial, findings, placement)};
  };

  using enum HelloResult::End;
  if (run.was_signalled()) return result(interrupted);
  // Some MPIs hang or crash in MPI_Finalize on a healthy cluster, which is no matter here.
  if (passed_after) return result(passed);
  const bool timed_out = trial.elapsed >= limit;
  const auto has_not_run = [&](const RankState& rank) {
    return rank.exec_failure || (timed_out && rank.phase < Phase::exec);
  };
  if (std::ranges::any_of(trial.nodes, &NodeRecord::lost) || trial.any_rank(has_not_run)) {
    return result(unreachable);
  }
  const auto was_refused = [](const RankState& rank) {
    return rank.exit && rank.exit->code == 127;
  };
  if (started == 0 && trial.any_rank(was_refused)) return result(unloadable);
  return result(timed_out ? hung : failed);
}

}  // namespace minimpi
