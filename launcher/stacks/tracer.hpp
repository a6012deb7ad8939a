// Stacks of living processes, by ptrace. For errands only: a tracer waits for its target.
#pragma once

#include <functional>

#include "launcher/control/observations.hpp"

namespace minimpi {

// Pauses the process's main thread for a moment, and leaves it as it was.
Stack take_stack(pid_t pid);

// Follows a process and all that it starts until they end, and takes the stack of any that is about
// to crash. The first stack given is empty, and means that tracing has begun or has been denied.
void trace_crashes(pid_t pid, const std::function<void(const Stack&)>& on_stack);

}  // namespace minimpi
