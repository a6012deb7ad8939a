// From a snapshot to findings, with no other input.
#pragma once

#include "diagnosis/rules/case.hpp"

namespace minimpi {

// Puts each rule's claims to the policy.
Diagnosis diagnose(const Analysis& analysis);
// Errors first, and the root cause first among them.
inline std::vector<Finding> diagnose(const Snapshot& snapshot) {
  return diagnose(Analysis(snapshot)).findings;
}

MINIMPI_ENUM(Outcome, success, failed, interrupted, incomplete)

// doctor found no fault, but could not look everywhere.
inline constexpr int kIncompleteStatus = 75;

struct Verdict {
  Outcome outcome = Outcome::success;
  int exit_status = 0;
  std::vector<Finding> findings;
};

// For a job that is over.
Verdict judge(const Snapshot& snapshot);

// What trials could add, to a job that has stalled or ended so. Never `if_inside_mpi`.
TrialNeed need_for_trials(const Analysis& analysis, const std::vector<Finding>& findings);

inline bool has_warning_or_error(const std::vector<Finding>& findings) {
  return !findings.empty() && findings.front().severity != Severity::note;
}

inline bool has_error(const std::vector<Finding>& findings) {
  return !findings.empty() && findings.front().severity == Severity::error;
}

}  // namespace minimpi
