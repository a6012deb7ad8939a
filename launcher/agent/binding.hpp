// Which processors each of a node's ranks may use.
#pragma once

#include <vector>

#include "launcher/control/messages.hpp"

namespace minimpi {

using Processors = std::vector<int>;  // as the kernel numbers them

// `taken` ranks of the job already run on this machine, under other agents.
struct BindingNeed {
  Binding policy;
  int ranks;
  int taken;
  int threads = 1;  // that each rank is going to run

  // False when the answer is sure to be "unbound", so that hwloc need not be loaded.
  [[nodiscard]] bool worth_asking(int processors) const;
};

// The most that any of the job's programs is told to run, by OMP_NUM_THREADS or its like.
int threads_per_rank(const Launch& launch);

// One set per rank, or none to leave them unbound. hwloc can hang, so call it in a worker process.
std::vector<Processors> choose_processors(const BindingNeed& need);

void bind_to(const Processors& processors);

}  // namespace minimpi
