// Findings on a terminal.
#pragma once

#include <set>

#include "common/finding.hpp"
#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

inline constexpr size_t kReportLines = 50;

// At most `lines` long, whatever the job's size. Earlier findings get the room first.
std::string format_findings(const std::vector<Finding>& findings, size_t lines = kReportLines);

// Tells the user of each finding once, as a job goes on.
class Announcer {
 public:
  explicit Announcer(bool verbose) : verbose_(verbose) {}

  // While the job may yet succeed: new warnings, and word of any that no longer hold.
  std::string interim(const std::vector<Finding>& findings);
  // Whatever has not been said yet.
  std::string closing(const std::vector<Finding>& findings);

 private:
  std::vector<Finding> take_new(const std::vector<Finding>& findings, bool with_errors);

  bool verbose_;
  std::set<std::string> said_;
  std::set<std::string> standing_warnings_;
  size_t closing_lines_left_ = kReportLines;
};

// For SIGUSR1 and Ctrl-C.
std::string format_whereabouts(const Snapshot& job);
// For --verbose.
std::string format_agreement(const Snapshot& job);

}  // namespace minimpi
