// Locks on windows. Nothing is proved from them, since MPI may take one later than it is asked to.
#include "recorder/recorder.h"

static void remove_lock(const struct board_lock* lock) {
  for (uint32_t i = traffic->lock_count; i-- > 0;) {
    struct board_lock* held = &traffic->locks[i];
    if (held->window == lock->window && held->target == lock->target) {
      *held = traffic->locks[--traffic->lock_count];
    }
  }
}

enum change_of_lock { kKeep, kTake, kGiveBack };

// Passes the call on, shown with its window and its target. A lock is listed from when it is asked
// for, so that a reader knows which kind the call waits for.
static int access_window(struct call* call, enum change_of_lock change) {
  const int target = call->function->target;
  bool locked = begin_update();
  const struct board_communicator* window = find_group(call);
  struct board_call* text = describe(call);
  if (window != NULL) {
    text->communicator = window->id;
    text->peer = target ? world_rank(window, (int)argument(call, target)) : BOARD_ANY;
  }
  const bool exclusive =
      change == kTake && target && (int)argument(call, 1) == mpi.abi.lock_exclusive;
  const struct board_lock lock = {text->communicator, (int32_t)text->peer, exclusive, text->caller};
  if (change == kTake && lock.target != BOARD_NONE && traffic->lock_count < kBoardLocks) {
    traffic->locks[traffic->lock_count++] = lock;
  }
  enter(call);
  end_update(locked);
  const int result = invoke(call);
  locked = begin_update();
  if (change == (succeeded(result) ? kGiveBack : kTake)) remove_lock(&lock);
  this_thread.has_erred = false;  // its failure loses no message
  leave(call, 0, true);
  end_update(locked);
  return result;
}

// (type, target, assertion, window), or (assertion, window) for a shared lock on all
int on_lock(struct call* call) { return access_window(call, kTake); }

int on_unlock(struct call* call) { return access_window(call, kGiveBack); }

int on_flush(struct call* call) { return access_window(call, kKeep); }
