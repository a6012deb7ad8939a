// What /proc tells about processes, without their help.
#pragma once

#include <map>

#include "diagnosis/model/observations.hpp"

namespace minimpi {

std::optional<ProcessState> describe_process(pid_t pid);
uint64_t bytes_read_and_written(pid_t pid);
// Than a worker of ours.
bool is_traced_by_another(pid_t pid);

struct ThreadState {
  pid_t id;
  std::string state;
  Seconds cpu_seconds;  // with that of the process's children that have ended
};
std::vector<ThreadState> threads_of(pid_t pid);

// Each is empty if it cannot be read.
std::string proc_file(pid_t pid, std::string_view name);
std::string proc_link(pid_t pid, std::string_view name);
// What follows `name`, such as "TracerPid:", on its line of the status file.
std::string status_field(pid_t pid, std::string_view name);
std::vector<std::string> command_of(pid_t pid);
// The files that it has loaded code from, by its own paths, roughly in the order of loading.
std::vector<std::string> mapped_code(pid_t pid);

// What its descriptors lead to, such as "socket:[123]".
std::vector<std::string> open_files(pid_t pid);

bool descends_from(pid_t pid, pid_t ancestor);
// It, and then its descendants, parents first. Quick on a busy machine, but the kernel may miss
// some.
std::vector<pid_t> family_of(pid_t pid);

// Who started whom, as of one scan of every process.
class ProcessTree {
 public:
  ProcessTree();
  // Parents come before their children.
  [[nodiscard]] std::vector<pid_t> descendants(pid_t ancestor) const;
  [[nodiscard]] std::vector<pid_t> all() const;
  [[nodiscard]] std::vector<pid_t> children(pid_t parent) const;
  // 0 if it has none.
  [[nodiscard]] pid_t parent(pid_t child) const;

 private:
  std::multimap<pid_t, pid_t> children_;
  std::map<pid_t, pid_t> parents_;
};

// For a subreaper: kills everything below this process, and returns what would not die.
std::vector<ProcessState> kill_descendants();

int usable_processors();
NodeFacts describe_node();

}  // namespace minimpi
