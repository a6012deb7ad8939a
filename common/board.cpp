#include "common/board.hpp"

namespace minimpi {

void BoardSlot::enter(Phase next) {
  entered[static_cast<size_t>(next)].store(now(), std::memory_order_relaxed);
  phase.store(next, std::memory_order_release);
}

}  // namespace minimpi
