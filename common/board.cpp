#include "common/board.hpp"

#include "common/failure.hpp"

namespace minimpi {

Board& Board::create(Fd file) {
  board* made = checked(board_open(file ? file.release() : board_make_file(false), false), "mmap");
  made->thread_count = 1;
  return *static_cast<Board*>(made);
}

void Board::enter(Phase next) {
  board_enter(
      this, static_cast<board_phase>(static_cast<int>(next) - static_cast<int>(Phase::reach_init)));
}

}  // namespace minimpi
