// MPI_Init, MPI_Finalize, and a process that ends inside MPI.
#include <stdlib.h>
#include <unistd.h>

#include "recorder/recorder.h"

void note_exit(void) {
  if (this_thread.record != NULL && this_thread.record->waiting) board_record_exit(board);
}

// The child shares the board's pages, but is not the rank.
static void stop_in_child(void) {
  recording = false;
  this_thread.record = NULL;
  this_thread.starts_library_threads = false;
}

static bool open_board(const void* caller) {
  if (!recognise_library(caller) || (board = make_board()) == NULL) return false;
  __atomic_store_n(&traffic, (struct board_traffic*)(board + 1), __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&has_gap, __ATOMIC_SEQ_CST)) traffic->incomplete = true;
  const struct board_module* code = board_note_module(board, (uint64_t)mpi.comm_rank);
  if (code != NULL) mpi.code = *code;
  board_note_module(board, (uint64_t)caller);
  claim_thread();
  board_enter(board, kBoardInit);
  board_catch_crashes(board, true);
  atexit(note_exit);
  __register_atfork(NULL, NULL, stop_in_child, NULL);
  return true;
}

static int never_copy(word communicator, int key, void* state, void* value, void* copy, int* flag) {
  (void)communicator, (void)key, (void)state, (void)value, (void)copy;
  return *flag = 0;
}

// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, whose callbacks may still send. It
// takes the oldest last, and that is ours.
static int on_last_attribute(void) {
  if (!recording) return 0;
  const bool locked = begin_update();
  traffic->closed = true;
  end_update(locked);
  if (board->phase == kBoardReady) {
    // This MPI_Finalize has gone round us, as Darshan's does, so we will not see it return.
    recording = false;
    board_enter(board, kBoardFinished);
  }
  return 0;
}

// The standard ABI's drafts differ on MPI_THREAD_MULTIPLE, so this knows the lower levels instead.
static bool allows_concurrent_calls(int level) {
  return level > 2 && level != 1024 && level != 2048;
}

static void start_recording(void) {
  int level = 0;
  int key = 0;
  mpi.query_thread(&level);
  mpi.comm_rank(mpi.abi.world, &board->rank);
  mpi.comm_size(mpi.abi.world, &board->ranks);
  if (mpi.comm_create_keyval(never_copy, on_last_attribute, &key, NULL) == 0) {
    mpi.comm_set_attr(mpi.abi.self, key, NULL);
  }
  if (allows_concurrent_calls(level)) traffic->multithreaded = true;
  start_communicators(board->rank, board->ranks);
  board_catch_exceptions(board, look_up);
  recognise_python();
  board_catch_crashes(board, true);
  board->threads[0].waiting = false;
  ++board->progress;
  board_enter(board, kBoardReady);
  recording = true;
}

// A profiler's MPI_Init brings us here again by PMPI_Init, and then recording starts there.
int on_init(struct call* call) {
  unbind_weak_references();
  if (board == NULL && open_board(call->caller)) {
    call->thread = this_thread.record;
    describe(call);
    enter(call);
  }
  // Not in a profiler's MPI_Init, whose threads may send.
  const bool outer = this_thread.starts_library_threads;
  this_thread.starts_library_threads =
      board != NULL && board->phase == kBoardInit && is_in_library(call->next);
  const int result = invoke(call);
  this_thread.starts_library_threads = outer;
  int initialized = 0;
  if (board != NULL && board->phase == kBoardInit && result == 0 &&
      mpi.initialized(&initialized) == 0 && initialized) {
    start_recording();
    await_compare();
  }
  return result;
}

// A session has a level of thread support of its own, and outlives MPI_Finalize.
int on_session(struct call* call) {
  note_gap();
  return invoke(call);
}

int on_finalize(struct call* call) {
  board_enter(board, kBoardFinalize);
  const int result = on_other(call);
  recording = false;
  board_enter(board, kBoardFinished);
  return result;
}
