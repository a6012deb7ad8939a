// Cross-memory attach (CMA): copies to or from another process, where the kernel allows it.
#pragma once

#include <sys/types.h>

#include "transport/link.hpp"

namespace minimpi {

// Lets peers check whom they have reached: in another PID namespace, our pid is someone else's.
struct ProcessMark {
  pid_t pid;
  uint64_t address;
  uint64_t value;

  static ProcessMark of_this_process();
};

// From an address in one process to an address in another.
struct Move {
  uint64_t source;
  uint64_t destination;
  uint64_t size;
};

// Each returns 0, or the errno that says why not.
int verify_process(const ProcessMark& mark);
int pull_from(pid_t source, Move move);
int push_to(pid_t destination, Move move);

}  // namespace minimpi
