// Records a crash on the board, where it outlives the process.
#pragma once

#include "common/board.hpp"

namespace minimpi {

// Leaves alone any signal that already has a handler.
void record_crashes_in(BoardSlot& slot);

}  // namespace minimpi
