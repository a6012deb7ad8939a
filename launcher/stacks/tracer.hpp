// Stacks of living processes, by ptrace. For errands only: a tracer waits for its target.
#pragma once

#include <sys/types.h>

#include "common/channel.hpp"
#include "launcher/stacks/symbols.hpp"

namespace minimpi {

// Pauses the process's main thread for a moment, and leaves it as it was.
Stack take_stack(pid_t pid, Detail detail);

// A process can have only one tracer, so the stacks of a traced one are asked of that.
struct StackRequest {
  int pid = 0;
  Detail detail = Detail::lines;
  MINIMPI_FIELDS(pid, detail)
};

struct TracedStack {
  bool requested = false;
  Stack stack;
  MINIMPI_FIELDS(requested, stack)
};

// Follows a process and all that it starts until they end. Sends the stack of any that is about to
// crash or exits inside MPI, and answers requests. The first stack is empty, and means that tracing
// has begun or has been denied.
void trace(pid_t pid, Channel& agent);

}  // namespace minimpi
