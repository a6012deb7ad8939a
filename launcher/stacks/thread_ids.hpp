// The ids that a process has for its own threads, and those that our /proc has.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

namespace minimpi {

// From ours to the process's, which differ in a container.
class InnerIds {
 public:
  explicit InnerIds(pid_t pid);
  pid_t operator()(pid_t thread) const;

 private:
  bool differ_;
};

// What gettid gives there, perhaps in another PID namespace; or what glibc's pthread_self does.
enum class ThreadId { kernel, pthread };

// From the process's to ours.
class ThreadIds {
 public:
  ThreadIds(pid_t pid, ThreadId kind);

  // Zero if there is no such thread.
  pid_t operator()(uint64_t id) const;

 private:
  uint64_t reach_;  // a thread's key is less than this far above its id
  std::map<uint64_t, pid_t> threads_;
};

}  // namespace minimpi
