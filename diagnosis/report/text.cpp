#include "diagnosis/report/text.hpp"

#include "diagnosis/analysis/progress.hpp"
#include "diagnosis/policy/diagnose.hpp"
#include "diagnosis/rules/describe.hpp"

namespace minimpi {
namespace {

// A finding's heading, stuck and fix lines, and two of evidence.
constexpr size_t kSmallestFinding = 5;

size_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

// A warning's summary changes as its hosts arrive or its evidence comes in, which is not news.
std::string key_of(const Finding& finding) {
  return (finding.severity == Severity::error ? finding.summary : finding.code) + finding.tried;
}

Finding status_note(const Snapshot& job, const Claim& claim) {
  Finding note = render(job, "status", claim);
  note.severity = Severity::note;
  return note;
}

}  // namespace

std::string format_findings(const std::vector<Finding>& findings, size_t lines) {
  std::string text;
  for (size_t i = 0; i < findings.size(); ++i) {
    const size_t left = lines - std::min(lines, count_lines(text));
    const size_t others = findings.size() - i - 1;
    if (left <= kSmallestFinding) {
      return text + fmt::format("({} more findings in --report FILE.json)\n", others + 1);
    }
    const size_t reserved = std::min(others * kSmallestFinding, left / 2) + 1;
    text += format_finding(findings[i], std::max(left - reserved, kSmallestFinding + 1) - 3 -
                                            !findings[i].tried.empty() - !findings[i].stop.empty());
  }
  return text;
}

Finding only_what_trials_add(Finding finding) {
  finding.evidence.clear();
  finding.stuck.clear();
  if (!finding.remedy) finding.fix.clear();
  return finding;
}

std::vector<Finding> Announcer::take_new(const std::vector<Finding>& findings, bool closing) {
  std::vector<Finding> fresh;
  for (const Finding& finding : findings) {
    if ((!verbose_ && finding.only_on_request) || places_told_.contains(finding.once_for)) continue;
    // It is about the whole of the job's time.
    if (!closing && finding.code == "imbalance") continue;
    // It is loud and seldom matters, so it never comes before a root cause.
    if (!closing && finding.code == "provider-warnings") continue;
    const auto said = said_.find(key_of(finding));
    const auto is_new = [&](const std::string& host) { return !said->second.contains(host); };
    if (said == said_.end() || std::ranges::any_of(finding.hosts, is_new)) fresh.push_back(finding);
  }
  for (Finding& finding : fresh) {
    said_[key_of(finding)].insert(finding.hosts.begin(), finding.hosts.end());
    const bool was_told = !codes_told_.insert(finding.code).second;
    if (was_told && !finding.tried.empty()) finding = only_what_trials_add(finding);
  }
  return fresh;
}

std::string Announcer::interim(const Snapshot& job, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::note || places_told_.contains(finding.once_for)) continue;
    standing_[finding.code] = {finding, job.elapsed};
  }
  std::string text;
  std::erase_if(standing_, [&](const auto& entry) {
    const auto& [code, standing] = entry;
    const bool holds = std::ranges::count(findings, code, &Finding::code) > 0;
    if (holds || !has_moved_on(job, standing.finding, standing.last_held_at)) return false;
    text += fmt::format("note[{}]: no longer so; the job goes on\n", code);
    if (!standing.finding.once_for.empty()) places_told_.insert(standing.finding.once_for);
    said_.erase(code);
    said_.erase(key_of(standing.finding));
    codes_told_.erase(code);
    return true;
  });
  const std::vector<Finding> fresh = take_new(findings, false);
  return text + format_findings(fresh, has_error(fresh) ? kReportLines * 3 / 4 : kReportLines / 3);
}

std::string Announcer::closing(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    // It was told while the job went on, and all that is new is that it now ends the job.
    const auto told = standing_.find(finding.code);
    if (told == standing_.end() || finding.severity != Severity::error ||
        !said_.contains(key_of(finding)) || told->second.finding.stop == finding.stop ||
        finding.stop.empty()) {
      continue;
    }
    text += fmt::format("note[{}]: stopping the job {}\n", finding.code, finding.stop);
    standing_.erase(told);
  }
  // Some room is kept for what the slower nodes have yet to show.
  text += format_findings(take_new(findings, true), closing_lines_left_ * 3 / 4);
  closing_lines_left_ -= std::min(closing_lines_left_, count_lines(text));
  return text;
}

std::string format_whereabouts(const Snapshot& job) {
  return format_findings(
      {status_note(job, {.summary = fmt::format("where the ranks are, after {:.1f} s", job.elapsed),
                         .seen = where_everyone_is(job)})});
}

std::string format_agreement(const Snapshot& job) {
  if (!job.agreement) return {};
  Claim claim{"the job has agreed on its network"};
  for (int node = 0; node < std::ssize(job.agreement->routes); ++node) {
    for (int rail = 0; rail < job.rails(); ++rail) {
      claim.seen.push_back({describe_route(job.agreement->rail(rail)[node]), node});
    }
  }
  return format_findings({status_note(job, claim)}, kReportLines / 3);
}

}  // namespace minimpi
