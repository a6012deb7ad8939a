// Reads another process's memory directly (cross-memory attach), where the kernel allows it.
#pragma once

#include <sys/types.h>

#include "transport/link.hpp"

namespace minimpi {

// Lets peers check whom they are reading: in another PID namespace, our pid is someone else's.
struct ProcessMark {
  pid_t pid;
  uint64_t address;
  uint64_t value;

  static ProcessMark of_this_process();
};

// Each returns 0, or the errno that says why not.
int verify_process(const ProcessMark& mark);
int read_process(pid_t pid, uint64_t address, MutableBytes into);

}  // namespace minimpi
