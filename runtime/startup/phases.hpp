// MPI_Init and MPI_Finalize, phase by phase. No wait here has a deadline of its own: the board says
// which phase a rank is in, and the head, which can see everyone, keeps the time.
#pragma once

#include "runtime/messaging/engine.hpp"

namespace minimpi {

void start_up(Bootstrap& bootstrap, Engine& engine);
void shut_down(Bootstrap& bootstrap, Engine& engine);

}  // namespace minimpi
