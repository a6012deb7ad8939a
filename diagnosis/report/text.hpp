// Findings on a terminal.
#pragma once

#include <map>
#include <set>

#include "common/finding.hpp"
#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

inline constexpr size_t kReportLines = 50;

// At most `lines` long, whatever the job's size. Earlier findings get the room first.
std::string format_findings(const std::vector<Finding>& findings, size_t lines = kReportLines);

// For a finding that was told before its trials.
Finding only_what_trials_add(Finding finding);

// Tells the user of each finding once, as a job goes on.
class Announcer {
 public:
  explicit Announcer(bool verbose) : verbose_(verbose) {}

  // While the job goes on: new findings, and word of any that it has been seen to get past.
  std::string interim(const Snapshot& job, const std::vector<Finding>& findings);
  // Whatever has not been said yet.
  std::string closing(const std::vector<Finding>& findings);

 private:
  struct Standing {
    Finding finding;
    Seconds last_held_at;
  };

  std::vector<Finding> take_new(const std::vector<Finding>& findings, bool closing);

  bool verbose_;
  std::map<std::string, std::set<std::string>> said_;  // with the hosts that were named
  std::map<std::string, Standing> standing_;           // by code
  std::set<std::string> codes_told_;
  std::set<std::string> places_told_;  // of findings that have since been withdrawn
  size_t closing_lines_left_ = kReportLines;
};

// For SIGUSR1 and Ctrl-C.
std::string format_whereabouts(const Snapshot& job);
// For --verbose.
std::string format_agreement(const Snapshot& job);

}  // namespace minimpi
