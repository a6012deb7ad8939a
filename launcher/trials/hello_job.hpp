// One trial: a job of the built-in hello.
#pragma once

#include "launcher/trials/subject.hpp"

namespace minimpi {

// How many ranks go on each of some of the job's nodes.
using TrialPlacement = std::vector<std::pair<int, int>>;

struct HelloResult {
  // `unloadable`: the program's libraries cannot be loaded without the program.
  enum class End { passed, failed, hung, unloadable, unreachable, interrupted } end;
  std::string failure;  // in a line
  Seconds seconds = 0;
};

HelloResult run_hello(const JobSpec& spec, const Snapshot& job, const Subject& subject,
                      const TrialPlacement& placement, const Changes& changes, Seconds limit);

}  // namespace minimpi
