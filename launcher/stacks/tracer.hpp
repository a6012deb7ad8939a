// Stacks of living processes, by ptrace. For workers only: a tracer waits for its target.
#pragma once

#include <sys/types.h>

#include "common/channel.hpp"
#include "launcher/stacks/symbols.hpp"

namespace minimpi {

// Stopping a thread that is in a system call can cut the call short, even with the signal-free
// PTRACE_INTERRUPT. That is harmless only inside MPI, or if the job has failed anyway.
MINIMPI_ENUM(Interrupt, only_if_harmless, freely)

// Of the process's main thread, which is paused for a moment if it is running.
Stack take_stack(pid_t pid, Detail detail, Interrupt interrupt);

// A process can have only one tracer, so the stacks of a traced one are asked of that.
struct StackRequest {
  int pid = 0;
  Detail detail = Detail::lines;
  Interrupt interrupt = Interrupt::freely;
  MINIMPI_FIELDS(pid, detail, interrupt)
};

struct TracedStack {
  bool requested = false;
  Stack stack;
  MINIMPI_FIELDS(requested, stack)
};

// For --trace, of a process and all that it starts. Sends the stack of whatever is about to crash
// or exits inside MPI, and answers requests, until the tracees end. A first, empty answer means
// that tracing has begun or has been denied.
void trace(pid_t pid, Channel& agent);

}  // namespace minimpi
