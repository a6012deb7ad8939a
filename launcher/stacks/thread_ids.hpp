// From the ids that a process has for its own threads to those that our /proc has.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

namespace minimpi {

// What gettid gives there, perhaps in another PID namespace; or what glibc's pthread_self does.
enum class ThreadId { kernel, pthread };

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
