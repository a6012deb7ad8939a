// A process's files, which in a container are not those that we have at the same paths.
#pragma once

#include <sys/types.h>

#include <string>

namespace minimpi {

class ProcessRoot {
 public:
  // Our own.
  ProcessRoot() = default;
  // Our own too, if the process has gone. It never waits for a file system.
  explicit ProcessRoot(pid_t pid);

  // The process's own path for one that /proc lists.
  [[nodiscard]] std::string inside(const std::string& listed) const;
  // By which we can open a path of the process's.
  [[nodiscard]] std::string reach(const std::string& path) const { return way_in_ + path; }
  // By which we can open a file that /proc lists as mapped. This may hang.
  [[nodiscard]] std::string reach_mapped(const std::string& listed) const;
  // Without links, which may lead from its root and not from ours. This may hang.
  [[nodiscard]] std::string resolve(const std::string& path) const;
  // It has another root directory, and not only other mounts. This may hang.
  [[nodiscard]] bool is_container() const;

 private:
  std::string way_in_;
  std::string listed_as_;  // after a chroot, /proc puts this before each path
};

}  // namespace minimpi
