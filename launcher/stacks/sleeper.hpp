// A thread that is asleep in a system call, as /proc shows it. Stopping such a thread can cut its
// call short, but its stack can be copied and unwound without touching it.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

namespace minimpi {

struct SleeperState {
  uint64_t program_counter = 0;
  uint64_t stack_pointer = 0;
  // By DWARF number: only those that /proc shows, so unwinding may end early.
  std::map<unsigned, uint64_t> registers;
  std::string stack;  // from the stack pointer up
};

// Nothing if the thread is running, or may not be read.
std::optional<SleeperState> copy_sleeper(pid_t thread);

// As ps shows it: R, S, D or T.
char scheduler_state(pid_t thread);

// Watches the thread for a moment. True if it ran its own code and never slept meanwhile.
bool runs_without_sleeping(pid_t thread);

}  // namespace minimpi
