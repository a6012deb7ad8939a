#include "common/board.hpp"

namespace minimpi {

void BoardSlot::enter(Phase next) {
  std::atomic<Seconds>& first_entered = entered[static_cast<size_t>(next)];
  if (first_entered == 0) first_entered = now();
  phase.store(next, std::memory_order_release);
}

}  // namespace minimpi
