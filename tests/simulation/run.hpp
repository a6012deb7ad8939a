// One simulated job, from its seed to what the head made of it.
#pragma once

#include "tests/simulation/program.hpp"

namespace minimpi::simulation {

// waiting: correct, with a wait of minutes. stalled: with a bug that cannot be proved.
MINIMPI_ENUM(Kind, correct, waiting, planted, stalled)

struct Result {
  std::string failure;  // empty if the head did right
  Bug bug = Bug::none;
  bool was_warned = false;
  std::optional<Seconds> found_after;  // the bug, since the job last moved
  Seconds lasted = 0;
};

// With `tells`, it prints the cluster, the program and all that the user would be told.
Result simulate(uint64_t seed, Kind kind, bool tells);

}  // namespace minimpi::simulation
