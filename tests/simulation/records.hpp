// What an agent would copy from a rank's board. It follows launcher/agent/board_fields.cpp, the
// recorder, and runtime/messaging/wait_record.cpp, and must change when they do.
#pragma once

#include "tests/simulation/machine.hpp"

namespace minimpi::simulation {

WaitRecord recorded_wait(const Machine& machine, int rank);
Standstill standstill(const Machine& machine, int rank);
// Nothing unless the rank is idle.
std::optional<WaitRecord> exact_wait(const Machine& machine, int rank);

}  // namespace minimpi::simulation
