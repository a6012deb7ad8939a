// MPI_Init, MPI_Finalize, and a process that ends inside MPI.
#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder/recorder.h"

struct thread_list {
  uint32_t count;
  int32_t tids[4 * kBoardThreads];
};

static struct thread_list threads_before_init;

static bool has(const struct thread_list* list, int32_t tid) {
  for (uint32_t i = 0; i < list->count; ++i) {
    if (list->tids[i] == tid) return true;
  }
  return false;
}

// Lists this process's threads, but for those in `except`. False if there are too many.
static bool list_threads(int32_t* tids, uint32_t* count, uint32_t room,
                         const struct thread_list* except) {
  DIR* directory = opendir("/proc/self/task");
  if (directory == NULL) return false;
  const struct dirent* entry = NULL;
  while (*count < room && (entry = readdir(directory)) != NULL) {
    const int32_t tid = (int32_t)strtol(entry->d_name, NULL, 10);
    if (tid > 0 && !has(except, tid)) tids[(*count)++] = tid;
  }
  closedir(directory);
  return entry == NULL;
}

static void note_exit(void) {
  if (this_thread.record != NULL && this_thread.record->waiting) board_record_exit(board);
}

// The child shares the board's pages, but is not the rank.
static void stop_in_child(void) {
  recording = false;
  this_thread.record = NULL;
}

static bool open_board(const void* caller) {
  if (!recognise_library(caller)) return false;
  const int file = board_make_file(true);
  if (file < 0 || (board = board_open(file, true)) == NULL) return false;
  traffic = (struct board_traffic*)(board + 1);
  const struct board_module* code = board_note_module(board, (uint64_t)mpi.comm_rank);
  if (code != NULL) mpi.code = *code;
  board_note_module(board, (uint64_t)caller);
  struct thread_list* before = &threads_before_init;
  if (!list_threads(before->tids, &before->count, 4 * kBoardThreads, before)) before->count = 0;
  claim_thread();
  board_enter(board, kBoardInit);
  if (!mpi.prints_crashes) board_catch_crashes(board, true);
  atexit(note_exit);
  pthread_atfork(NULL, NULL, stop_in_child);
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
  return 0;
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
  if (level >= mpi.abi.thread_multiple) traffic->multithreaded = true;
  if (threads_before_init.count > 0) {
    list_threads(traffic->library_threads, &traffic->library_thread_count, kBoardThreads,
                 &threads_before_init);
  }
  start_communicators(board->rank, board->ranks);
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
  const int result = invoke(call);
  int initialized = 0;
  if (board != NULL && board->phase == kBoardInit && result == 0 &&
      mpi.initialized(&initialized) == 0 && initialized) {
    start_recording();
  }
  return result;
}

int on_finalize(struct call* call) {
  board_enter(board, kBoardFinalize);
  const int result = on_other(call);
  recording = false;
  board_enter(board, kBoardFinished);
  return result;
}

// A library that gives up inside MPI_Init may leave by _exit, which runs no handler.
static void (*next_exit)(int);

__attribute__((visibility("default"))) void _exit(int status) {
  note_exit();
  if (next_exit != NULL) next_exit(status);
  for (;;) syscall(SYS_exit_group, status);
}

__attribute__((constructor)) static void on_load(void) {
  next_exit = dlsym(RTLD_NEXT, "_exit");
  unbind_weak_references();
}
