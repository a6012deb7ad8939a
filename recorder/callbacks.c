// The program's callbacks: reduction operations, error handlers, and those of attributes and of
// generalized requests. One may compute for long, or send, so its thread does not wait meanwhile.
#include "recorder/recorder.h"

// Most have no argument that could tell which one is meant, so each has a function of ours.
// Fortran's attribute callbacks have the most arguments.
#define PARAMETERS word a1, word a2, word a3, word a4, word a5, word a6, word a7
typedef int callback(PARAMETERS);

enum { kCallbacks = 64 };
static callback* callbacks[kCallbacks];
static bool is_error_handler[kCallbacks];

static void show_waiting(struct board_thread* thread, bool waiting, bool closed) {
  const bool locked = begin_update();
  thread->waiting = waiting;
  traffic->closed = closed;
  end_update(locked);
}

__attribute__((noinline)) static int run_callback(PARAMETERS, int place) {
  struct board_thread* thread = this_thread.record;
  const bool waiting = thread != NULL && thread->waiting;
  const bool closed = traffic->closed;
  if (this_thread.is_librarys) note_gap();
  if (waiting) show_waiting(thread, false, false);
  const int result = callbacks[place](a1, a2, a3, a4, a5, a6, a7);
  // A child that it has forked has no record.
  if (waiting && this_thread.record != NULL) show_waiting(thread, true, closed);
  this_thread.has_erred |= is_error_handler[place];
  return result;
}

// clang-format off
#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define EACH_PLACE(F) /* in octal */ \
  EIGHT(F, 00) EIGHT(F, 01) EIGHT(F, 02) EIGHT(F, 03) EIGHT(F, 04) EIGHT(F, 05) EIGHT(F, 06) EIGHT(F, 07)
#define DEFINE(place) \
  static int callback_##place(PARAMETERS) { return run_callback(a1, a2, a3, a4, a5, a6, a7, place); }
#define NAME(place) callback_##place,
EACH_PLACE(DEFINE)
static callback* const kStandIns[kCallbacks] = {EACH_PLACE(NAME)};
// clang-format on

static callback* stand_in_for(callback* given, bool for_errors) {
  // The predefined ones are small numbers, or the library's own functions.
  if ((word)given < 4096 || is_in_library(given)) return given;
  for (int place = 0; place < kCallbacks; ++place) {
    if (callbacks[place] == NULL) callbacks[place] = given;
    if (callbacks[place] != given) continue;
    is_error_handler[place] = for_errors;
    return kStandIns[place];
  }
  note_overflow(kBoardOfCallbacks);
  return given;
}

// (callback, ...)
int on_new_callbacks(struct call* call) {
  const bool locked = begin_update();
  for (int i = 0; i < call->function->callbacks; ++i) {
    call->arguments[i] =
        (word)stand_in_for((callback*)call->arguments[i], call->function->for_errors);
  }
  end_update(locked);
  return invoke(call);
}
