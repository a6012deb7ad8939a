// All that a stuck rank shows from outside: its threads, their frames in Python, and what each is
// blocked on. For workers.
#pragma once

#include <sys/types.h>

#include <functional>

#include "diagnosis/model/stack.hpp"

namespace minimpi {

// Completes the main thread's stack. It gives that before it goes on to the other threads, in case
// they take too long, and then the whole.
void examine_rank(pid_t pid, Stack stack, const std::function<void(const Stack&)>& give);

}  // namespace minimpi
