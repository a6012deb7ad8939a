// Requests, from the call that makes one to the call that completes it.
#include <stdlib.h>

#include "recorder/recorder.h"

// What we keep of the board's request at the same place. Places count from 1.
struct request {
  word handle;
  const struct board_communicator* communicator;
  uint16_t next;  // in its bucket, or among the unused
  bool persistent, buffered, cancelled, with_send;
};

enum { kBucketBits = 12, kOnStack = 128 };

static struct request requests[kBoardRequests + 1];
static uint16_t buckets[1 << kBucketBits];
static uint16_t first_unused;

static struct board_request* on_board(uint16_t place) { return &traffic->requests[place - 1]; }

static uint16_t* bucket_of(word handle) {
  return &buckets[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - kBucketBits)];
}

static void put(uint16_t place) {
  uint16_t* bucket = bucket_of(requests[place].handle);
  requests[place].next = *bucket;
  *bucket = place;
}

// Handles are not unique: sends that are complete at once share one, and another thread may be
// given ours as soon as it completes. So a call takes its requests out before it starts.
static uint16_t take(word handle) {
  uint16_t* link = bucket_of(handle);
  while (*link != 0 && requests[*link].handle != handle) link = &requests[*link].next;
  const uint16_t place = *link;
  if (place != 0) *link = requests[place].next;
  return place;
}

static void release(uint16_t place) {
  on_board(place)->pending = false;
  requests[place].next = first_unused;
  first_unused = place;
}

void add_request(const struct call* call, const struct board_call* text,
                 const struct board_communicator* communicator, bool with_send) {
  if (communicator == NULL) return;
  uint16_t place = first_unused;
  if (place != 0) {
    first_unused = requests[place].next;
  } else if (traffic->request_count < kBoardRequests) {
    place = ++traffic->request_count;
  } else {
    note_overflow(kBoardOfRequests);
    return;
  }
  const bool persistent = call->function->persistent;
  requests[place] =
      (struct request){.handle = handle_at(argument(call, call->function->request), 0),
                       .communicator = communicator,
                       .persistent = persistent,
                       .buffered = call->function->buffered,
                       .with_send = with_send};
  copy_words(&on_board(place)->call, text, kBoardCallWords);
  on_board(place)->pending = !persistent;
  on_board(place)->polled = false;
  on_board(place)->awaited_by = 0;
  put(place);
}

// The requests of one MPI_Wait or MPI_Test, of any kind.
struct completion {
  int count;
  word handles;
  uint16_t* places;  // 0 for one that is null, inactive or unknown
  word statuses;
};

// True if the ledger will need a status.
static bool take_all(const struct call* call, const struct completion* list) {
  const uint32_t thread = (uint32_t)(call->thread - board->threads) + 1;
  bool wants_status = false;
  uint32_t untracked = 0;
  for (int i = 0; i < list->count; ++i) {
    const word handle = handle_at(list->handles, i);
    uint16_t place = handle == mpi.abi.null_request ? 0 : take(handle);
    if (place == 0) {
      untracked += handle != mpi.abi.null_request;
    } else if (!on_board(place)->pending) {
      put(place);
      place = 0;
    } else {
      // These complete whatever other ranks do.
      const bool local = requests[place].buffered || requests[place].cancelled;
      if (!local) on_board(place)->awaited_by = thread;
      untracked += local || requests[place].with_send;
      wants_status |= has_wildcard(&on_board(place)->call) || requests[place].cancelled;
    }
    list->places[i] = place;
  }
  call->thread->untracked = untracked;
  call->thread->awaits = call->function->completes >= kAny ? kBoardAwaitsAny : kBoardAwaitsAll;
  return wants_status;
}

static void complete(const struct completion* list, int index, int status_index) {
  if (index < 0 || index >= list->count || list->places[index] == 0) return;
  const uint16_t place = list->places[index];
  struct request* request = &requests[place];
  const word status = list->statuses + status_index * mpi.abi.status_size;
  int cancelled = false;
  if (request->cancelled) mpi.test_cancelled((const void*)status, &cancelled);
  if (!cancelled) count_receive(&on_board(place)->call, request->communicator, status);
  request->cancelled = false;
  on_board(place)->pending = false;
  if (request->persistent) return;
  release(place);
  list->places[index] = 0;
}

// True if any has completed.
static bool complete_those_done(const struct call* call, const struct completion* list) {
  const struct function* function = call->function;
  if (function->flag && !*(const int*)argument(call, function->flag)) return false;
  if (function->completes == kAny) {
    complete(list, *(const int*)argument(call, 3), 0);
  } else if (function->completes == kSome) {
    const int done = *(const int*)argument(call, 3);
    for (int i = 0; i < done; ++i) complete(list, ((const int*)argument(call, 4))[i], i);
    return done != 0;
  } else {
    for (int i = 0; i < list->count; ++i) complete(list, i, i);
  }
  return true;
}

static int give_up(struct call* call) {
  traffic->incomplete = true;
  return on_other(call);
}

// ([count,] requests, ..., statuses)
int on_completion(struct call* call) {
  const struct function* function = call->function;
  const bool one = function->completes == kOne;
  word* statuses = &call->arguments[function->arguments - 1];
  struct completion list = {one ? 1 : (int)argument(call, 1), argument(call, one ? 1 : 2)};
  if (list.count <= 0 || list.handles == 0) return on_other(call);

  uint16_t few_places[kOnStack];
  struct status few_statuses[kOnStack / 8];
  struct status* many_statuses = NULL;
  list.places = list.count <= kOnStack ? few_places : malloc(list.count * sizeof *list.places);
  if (list.places == NULL) return give_up(call);

  bool locked = begin_update();
  describe(call);
  const bool wants_status = take_all(call, &list);
  enter(call);
  call->thread->waiting = !function->polls;
  end_update(locked);
  if (wants_status && *statuses == mpi.abi.status_ignore) {
    const bool few = function->completes == kAny || list.count <= kOnStack / 8;
    if (!few) many_statuses = malloc(list.count * sizeof *many_statuses);
    if (few || many_statuses != NULL) *statuses = (word)(few ? few_statuses : many_statuses);
  }
  list.statuses = *statuses;
  const bool countable = !wants_status || list.statuses != mpi.abi.status_ignore;

  const int result = invoke(call);
  locked = begin_update();
  const bool progressed = succeeded(result) && countable && complete_those_done(call, &list);
  for (int i = 0; i < list.count; ++i) {
    if (list.places[i] == 0) continue;
    on_board(list.places[i])->awaited_by = 0;
    on_board(list.places[i])->polled = function->polls && on_board(list.places[i])->pending;
    put(list.places[i]);
  }
  call->thread->awaits = kBoardAwaitsCall;
  leave(call, result != 0 || !countable, progressed);
  end_update(locked);
  if (many_statuses != NULL) free(many_statuses);
  if (list.places != few_places) free(list.places);
  return result;
}

// ([count,] requests)
int on_start(struct call* call) {
  const bool one = call->function->completes == kOne;
  const int count = one ? 1 : (int)argument(call, 1);
  struct completion list = {count, argument(call, one ? 1 : 2)};
  uint16_t few_places[kOnStack];
  list.places = count <= kOnStack ? few_places : malloc(count * sizeof *list.places);
  if (list.places == NULL) return give_up(call);
  bool locked = begin_update();
  for (int i = 0; i < count; ++i) {
    list.places[i] = list.handles ? take(handle_at(list.handles, i)) : 0;
  }
  end_update(locked);
  const int result = invoke(call);
  locked = begin_update();
  for (int i = 0; i < count; ++i) {
    const uint16_t place = list.places[i];
    if (place == 0) continue;
    requests[place].handle = handle_at(list.handles, i);  // Open MPI may have replaced it
    on_board(place)->pending = true;
    count_send(&on_board(place)->call);
    put(place);
  }
  leave(call, result, true);
  end_update(locked);
  if (list.places != few_places) free(list.places);
  return result;
}

// (request)
int on_cancel(struct call* call) {
  const bool locked = begin_update();
  const uint16_t place = argument(call, 1) ? take(handle_at(argument(call, 1), 0)) : 0;
  // A send is in the ledger already. One that we cannot find may be in another thread's wait.
  if (place == 0 || on_board(place)->call.direction == kBoardSending) traffic->incomplete = true;
  if (place != 0) {
    requests[place].cancelled = true;
    put(place);
  }
  end_update(locked);
  return invoke(call);
}

// (request)
int on_free_request(struct call* call) {
  const bool locked = begin_update();
  const uint16_t place = argument(call, 1) ? take(handle_at(argument(call, 1), 0)) : 0;
  if (place != 0) {
    // A receive that is let go takes a message that we never hear of.
    const struct board_request* request = on_board(place);
    if (request->pending && request->call.direction == kBoardReceiving) traffic->incomplete = true;
    release(place);
  }
  end_update(locked);
  return invoke(call);
}
