#include "common/board.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include "common/failure.hpp"
#include "common/limits.hpp"

namespace minimpi {

Fd make_board_file() {
  // ulimit -f applies to a memory file too.
  const Limit limit = raise_limit(RLIMIT_FSIZE);
  const int file = board_make_file(false);
  const int error = errno;
  set_limit(RLIMIT_FSIZE, limit);
  if (file < 0 && error == EFBIG) {
    fail("ftruncate", error,
         fmt::format("a rank's board, and the hard limit is {} KiB", limit.hard / 1024));
  }
  if (file < 0) fail("memfd_create", error, "a rank's board");
  return Fd(file);
}

Board& Board::create(Fd file) {
  if (!file) file = make_board_file();
  board* made = checked(board_open(file.release(), false), "mmap");
  made->thread_count = 1;
  auto& ours = *static_cast<Board*>(made);
  ours.withdraw_wait();
  return ours;
}

void Board::enter(Phase next) {
  board_enter(
      this, static_cast<board_phase>(static_cast<int>(next) - static_cast<int>(Phase::reach_init)));
}

void Board::start_recording() {
  threads->tid = static_cast<int32_t>(syscall(SYS_gettid));
  board_catch_exceptions(this, dlsym);
  dlerror();  // our failures are not the program's
}

void Board::publish_wait() {
  note_caller();
  __atomic_store_n(&traffic().sequence, traffic().sequence + 1, __ATOMIC_RELEASE);
}

void Board::withdraw_wait() {
  __atomic_store_n(&traffic().sequence, traffic().sequence | 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_RELEASE);
}

}  // namespace minimpi
