// What /proc tells about processes, without their help.
#pragma once

#include <map>

#include "launcher/control/observations.hpp"

namespace minimpi {

std::optional<ProcessState> describe_process(pid_t pid);

// The path of a library that it has loaded, whose name starts with `prefix`.
std::optional<std::string> mapped_library(pid_t pid, std::string_view prefix);

// Who started whom, as of one scan.
class ProcessTree {
 public:
  ProcessTree();
  // Parents come before their children.
  [[nodiscard]] std::vector<pid_t> descendants(pid_t ancestor) const;

 private:
  std::multimap<pid_t, pid_t> children_;
};

// For a subreaper: kills everything below this process, and returns what would not die.
std::vector<ProcessState> kill_descendants();

int usable_processors();
NodeFacts describe_node();

}  // namespace minimpi
