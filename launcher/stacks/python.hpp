// The Python stacks of another process, read from its memory while it runs on. For CPython 3.9 to
// 3.14. This opens the process's files, and so may hang: it is for workers.
#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "diagnosis/model/observations.hpp"

namespace minimpi {

// By thread id as our /proc has it; innermost frame first. Empty if the process has no interpreter
// that we know, or may not be read. Frames have a function, a file and a line, which may be 0.
// Of a thread that keeps calling and returning, only the outer frames that stand still are given.
std::map<pid_t, std::vector<Frame>> python_stacks(pid_t pid);

}  // namespace minimpi
