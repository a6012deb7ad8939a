#include "runtime/startup/deadlines.hpp"

#include <fmt/core.h>

#include "common/machine.hpp"
#include "common/text.hpp"
#include "runtime/startup/pmi_rounds.hpp"

namespace minimpi {
namespace {

// The first rank to give up ends the job, so those that know more go first.
constexpr Seconds kDeferTo = 1;

}  // namespace

void Deadlines::note(const LinkReport& report, bool of_side_channel) {
  const std::pair key(report.peer, of_side_channel);
  // The side channel matters only until it has carried its notes.
  if (report.state == LinkState::up || (of_side_channel && report.state == LinkState::closed)) {
    links_.erase(key);
  } else {
    links_[key] = {report, clock_.read()};
  }
}

std::optional<Finding> Deadlines::check(bool at_barrier) {
  const Seconds time = clock_.read();
  for (const auto& [key, link] : links_) {
    // A peer that has died is for the launcher to report, and one that we cannot call may yet call
    // us.
    if (link.report.state == LinkState::connecting || time - link.since < kWarnAfter) continue;
    const int peer = key.first;
    return Finding{
        .code = "link-failed",
        .summary = fmt::format("{} has no link to {}", name(job_.rank), name(peer)),
        .evidence = attempts(),
        .fix = "for the cause: " + doctor_command({hosts_.at(job_.node_of_rank.at(job_.rank)),
                                                   hosts_.at(job_.node_of_rank.at(peer))})};
  }
  if (board_.phase() >= Phase::ready) return std::nullopt;

  const Seconds stalled = time - progress_at_;
  const int turn = at_barrier         ? (job_.rank == 0   ? 2
                                         : job_.rank == 1 ? 3
                                                          : 4)
                   : board_.waiting() ? 1
                                      : 0;
  const Seconds limit = job_.settings.init_timeout;
  if (limit > 0 && stalled >= limit + turn * kDeferTo) {
    return stall(Severity::error, at_barrier, stalled);
  }
  if (stalled >= kWarnAfter && turn <= 3 && !std::exchange(warned_, true)) {
    print_finding(stall(Severity::warning, at_barrier, stalled));
  }
  return std::nullopt;
}

std::string Deadlines::name(int rank) const {
  return hosts_.empty() ? fmt::format("rank {} on {}", rank, own_hostname())
                        : fmt::format("rank {} on {}", rank, hosts_.at(job_.node_of_rank.at(rank)));
}

Finding Deadlines::stall(Severity severity, bool at_barrier, Seconds seconds) const {
  Finding finding{.code = "start-up-stalled", .severity = severity, .evidence = attempts()};
  const int peer = board_.call().value_or(CallRecord{}).peer;
  const std::string_view doing = info(board_.phase()).doing;
  if (at_barrier) {
    finding.summary = fmt::format("{} has waited {:.0f} s for the other ranks, {}", name(job_.rank),
                                  seconds, doing);
    finding.evidence.emplace_back(
        "it is at the launcher's barrier, which does not say who is absent");
  } else if (board_.waiting() && peer >= 0) {
    finding.summary = fmt::format("{} has waited {:.0f} s for {}, {}", name(job_.rank), seconds,
                                  name(peer), doing);
  } else {
    finding.summary =
        fmt::format("{} has been stuck for {:.0f} s {}", name(job_.rank), seconds, doing);
  }
  finding.fix = fmt::format(
      "start the job with minirun, which names the cause; or while it hangs: minirun attach -hosts "
      "{} {}",
      hosts_.empty() ? "HOSTS" : shell_quote(fold_hosts(hosts_, hosts_.size())),
      shell_quote(program_invocation_short_name));
  return finding;
}

std::vector<std::string> Deadlines::attempts() const {
  std::vector<std::string> lines;
  for (const auto& [key, link] : links_) {
    const std::string way =
        fmt::format("to {}{}", name(key.first), key.second ? ", over TCP, to set up RDMA" : "");
    for (const Failure& attempt : link.report.attempts) {
      lines.push_back(way + ": " + attempt.text());
    }
    if (link.report.attempts.empty()) {
      lines.push_back(fmt::format("{}: {}", way, name_of(link.report.state)));
    }
  }
  return lines;
}

}  // namespace minimpi
