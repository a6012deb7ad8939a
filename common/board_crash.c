// Notes a crash on the board, where it outlives the process. Only addresses and files are recorded
// here: the agent finds the names, in safety.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "common/board_layout.h"

static const int kCrashSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static struct board* crash_board;
static struct sigaction displaced[NSIG];
// Of its own, because the crash may be a stack overflow.
static char handler_stack[128 << 10];

extern void* __libc_stack_end;  // glibc's, above main's frame

// A function may touch a little below its stack pointer, before it moves that.
static uint64_t stack_used_at_fault(uint64_t stack_pointer, uint64_t fault) {
  const uint64_t top = (uint64_t)__libc_stack_end;
  const bool in_stack = gettid() == getpid() && fault < top && fault + 65536 >= stack_pointer;
  return in_stack ? top - (fault < stack_pointer ? fault : stack_pointer) : 0;
}

static _Unwind_Reason_Code record_frame(struct _Unwind_Context* context, void* data) {
  bool* past_handler = data;
  struct board_crash* crash = &crash_board->crash;
  int interrupted = 0;
  uint64_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (!interrupted) --address;  // a return address is past its call
  if (interrupted && !*past_handler) {
    crash->stack_used = stack_used_at_fault(_Unwind_GetCFA(context), crash->address);
  }
  *past_handler |= interrupted != 0;
  if (*past_handler && board_note_module(crash_board, address) != NULL) {
    crash->frames[crash->frame_count++] = address;
  }
  return crash->frame_count < kBoardFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void record_ending(enum board_ending ending, int signal, const void* address) {
  static bool busy;
  struct board_crash* crash = &crash_board->crash;
  // A handler that raises the signal again, or exits, would replace the fault's stack with its own.
  const bool in_handler = crash->ending == kBoardCaught && crash->progress == crash_board->progress;
  if (getpid() != crash_board->header.pid || in_handler || crash->ending == kBoardCrashed ||
      __atomic_test_and_set(&busy, __ATOMIC_ACQUIRE)) {
    return;
  }
  *crash = (struct board_crash){ending, signal, (uint64_t)address, crash_board->progress};
  // The loader's lock may be held by a thread that will never release it.
  if (ending == kBoardCrashed) alarm(2);
  bool past_handler = signal == 0;
  _Unwind_Backtrace(record_frame, &past_handler);
  __atomic_clear(&busy, __ATOMIC_RELEASE);
}

static void on_crash(int signal, siginfo_t* info, void* context) {
  (void)context;
  const int saved_errno = errno;
  const bool from_fault = info != NULL && info->si_code > 0;
  const bool fatal = displaced[signal].sa_handler == SIG_DFL;
  sigaction(signal, &displaced[signal], NULL);
  record_ending(fatal ? kBoardCrashed : kBoardCaught, signal, from_fault ? info->si_addr : NULL);
  // When we return, a fault happens again. Any other signal must be sent again.
  if (fatal || info == NULL) {
    raise(signal);
  } else if (!from_fault) {
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info);
  }
  errno = saved_errno;
}

void board_catch_crashes(struct board* board, bool before_others) {
  stack_t stack;
  if (crash_board == NULL && sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = (stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
    sigaltstack(&stack, NULL);
  }
  crash_board = board;
  for (size_t i = 0; i < sizeof kCrashSignals / sizeof *kCrashSignals; ++i) {
    const int signal = kCrashSignals[i];
    struct sigaction found;
    if (sigaction(signal, NULL, &found) != 0 || found.sa_sigaction == on_crash ||
        found.sa_handler == SIG_IGN || (found.sa_handler != SIG_DFL && !before_others)) {
      continue;
    }
    displaced[signal] = found;
    const struct sigaction ours = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(signal, &ours, NULL);
  }
}

void board_record_exit(struct board* board) {
  crash_board = board;
  record_ending(kBoardExited, 0, NULL);
}
