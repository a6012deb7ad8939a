// The page's pictures of a job that waits. Each is empty if it would have nothing to say, and its
// size does not depend on the job's.
#pragma once

#include "diagnosis/policy/diagnose.hpp"

namespace minimpi {

// Who waits for whom.
std::string waits_html(const Snapshot& job, const Verdict& verdict);
// The stacks of all ranks and threads, merged into a tree.
std::string stacks_html(const Snapshot& job);
// Each rank's share of time in MPI.
std::string waiting_time_html(const Snapshot& job, const Verdict& verdict);

// Those that the first finding with any is about, in order.
inline std::vector<int> first_accused(const Verdict& verdict) {
  const auto found = std::ranges::find_if(
      verdict.findings, [](const Finding& finding) { return !finding.ranks.empty(); });
  return found != verdict.findings.end() ? found->ranks : std::vector<int>();
}

}  // namespace minimpi
