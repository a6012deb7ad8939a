// The requests that a wait or a test holds while it runs.
//
// A program gives a long list to MPI_Testall or MPI_Waitany again and again, with few changes. To
// find each request every time would cost several times what the MPI does. So one long list is kept
// between calls, with its requests, and the next call deals only with the handles that differ.
#include <stdlib.h>
#include <string.h>

#include "recorder/requests.h"

static struct {
  struct list list;
  struct entry entries[kBoardRequests];
  // As the last call was given them. No handle is 0, so an entry with that is looked up again.
  union {
    uint32_t narrow[kBoardRequests];
    word wide[kBoardRequests];
  } handles;
  uint16_t changed[kBoardRequests];  // the indices that the present call has looked up
  int changes;
  bool in_use;
  bool polled;  // as its requests are marked
} kept;

const struct board_thread* marks_left_by;

static uint32_t mark_of(const struct board_thread* thread) {
  return (uint32_t)(thread - board->threads) + 1;
}

// `place` is what the table has for a handle that is not null.
static void hold(struct list* list, int index, uint16_t place, uint32_t mark) {
  struct entry entry = {.untracked = place == 0};
  if (place != 0 && !on_board(place)->pending) {
    put_request(place);
  } else if (place != 0) {
    const struct request* request = &requests[place];
    // These complete whatever other ranks do.
    const bool local = request->buffered || request->cancelled;
    if (!local) on_board(place)->awaited_by = mark;
    entry = (struct entry){place, !local, local || request->with_send,
                           has_wildcard(&on_board(place)->call) || request->cancelled};
  }
  list->entries[index] = entry;
  list->untracked += entry.untracked;
  list->wanting_status += entry.wants_status;
}

static void let_go(struct list* list, int index) {
  const struct entry entry = list->entries[index];
  list->entries[index] = (struct entry){0};
  list->untracked -= entry.untracked;
  list->wanting_status -= entry.wants_status;
  if (entry.place == 0) return;
  on_board(entry.place)->awaited_by = 0;
  const bool lives_on = on_board(entry.place)->pending || requests[entry.place].persistent;
  lives_on ? put_request(entry.place) : release_request(entry.place);
}

static void note_poll(const struct list* list, int index, bool polls) {
  const uint16_t place = list->entries[index].place;
  if (place != 0) on_board(place)->polled = polls ? (on_board(place)->polled + 2) | 1 : 0;
}

static void keep_handle(int index, word handle) {
  if (mpi.abi.handle_size == sizeof(uint32_t)) {
    kept.handles.narrow[index] = (uint32_t)handle;
  } else {
    kept.handles.wide[index] = handle;
  }
}

void look_again_at(int index) { keep_handle(index, 0); }

static void shorten_kept_list(int count) {
  for (; kept.list.count > count; --kept.list.count) {
    let_go(&kept.list, kept.list.count - 1);
    look_again_at(kept.list.count - 1);
  }
}

__attribute__((noinline)) bool give_up_kept_list(void) {
  if (kept.in_use || kept.list.count == 0) return false;
  shorten_kept_list(0);
  marks_left_by = NULL;
  return true;
}

static void mark_kept_list(uint32_t mark) {
  struct board_request* first = traffic->requests;
  for (int i = 0, count = kept.list.count; i < count; ++i) {
    if (kept.entries[i].awaited) first[kept.entries[i].place - 1].awaited_by = mark;
  }
}

__attribute__((noinline)) void clear_marks(void) {
  mark_kept_list(0);
  marks_left_by = NULL;
}

// Most of the list is passed over a long stretch at a time.
static void find_changes(word given, int first, int count) {
  enum { kParts = 8 };
  const size_t size = mpi.abi.handle_size;
  const char* known = (const char*)&kept.handles;
  if (count <= kParts) {
    for (int i = first; i < first + count; ++i) {
      if (handle_at(given, i) != handle_at((word)known, i)) kept.changed[kept.changes++] = i;
    }
  } else if (memcmp((const char*)given + first * size, known + first * size, count * size) != 0) {
    const int part = (count + kParts - 1) / kParts;
    for (int done = 0; done < count; done += part) {
      find_changes(given, first + done, count - done < part ? count - done : part);
    }
  }
}

static void update_kept_list(const struct call* call, word given, int count) {
  const uint32_t mark = mark_of(call->thread);
  shorten_kept_list(count);
  kept.list.entries = kept.entries;
  kept.changes = 0;
  find_changes(given, 0, count);
  // All of them first, since a request may have moved to an earlier index.
  for (int i = 0; i < kept.changes; ++i) let_go(&kept.list, kept.changed[i]);
  if (marks_left_by != call->thread) mark_kept_list(mark);
  marks_left_by = NULL;
  kept.list.count = count;
  for (int i = 0; i < kept.changes; ++i) {
    const int index = kept.changed[i];
    const word handle = handle_at(given, index);
    const bool is_null = handle == mpi.abi.null_request;
    const uint16_t place = is_null ? 0 : take_from_table(handle);
    if (!is_null) hold(&kept.list, index, place, mark);
    if (place != 0) requests[place].inactive_at = on_board(place)->pending ? 0 : index + 1;
    // A handle that is unknown now may be given to a request that we know.
    keep_handle(index, is_null || place != 0 ? handle : 0);
  }
}

static void hold_all(const struct call* call, word given, struct list* list) {
  for (int i = 0; i < list->count; ++i) {
    const word handle = handle_at(given, i);
    list->entries[i] = (struct entry){0};
    if (handle != mpi.abi.null_request) hold(list, i, take_request(handle), mark_of(call->thread));
  }
}

__attribute__((noinline)) static struct list* open_long_list(const struct call* call, word given,
                                                             struct list* own) {
  // MPI_Waitall leaves nothing to keep.
  const bool is_last = call->function->completes == kAll && !call->function->polls;
  if (!is_last && !kept.in_use && own->count <= kBoardRequests) {
    kept.in_use = true;
    update_kept_list(call, given, own->count);
    return &kept.list;
  }
  if (marks_left_by == call->thread) clear_marks();
  if ((own->entries = malloc(own->count * sizeof *own->entries)) == NULL) return NULL;
  hold_all(call, given, own);
  return own;
}

struct list* open_list(const struct call* call, word given, struct list* own) {
  if (own->count > kLongestShortList) return open_long_list(COPY_OF(call), given, own);
  if (marks_left_by == call->thread) clear_marks();
  hold_all(call, given, own);
  return own;
}

void drop_entry(struct list* list, int index) {
  struct board_request* request = on_board(list->entries[index].place);
  request->pending = request->polled = false;
  let_go(list, index);
  if (list == &kept.list) look_again_at(index);
}

__attribute__((noinline)) static void close_kept_list(const struct call* call) {
  const bool polls = call->function->polls;
  for (int i = 0; i < kept.changes; ++i) note_poll(&kept.list, kept.changed[i], polls);
  for (int i = 0; kept.polled != polls && i < kept.list.count; ++i) note_poll(&kept.list, i, polls);
  kept.polled = polls;
  kept.in_use = false;
  marks_left_by = call->thread;
}

void close_list(const struct call* call, struct list* list) {
  if (list == &kept.list) return close_kept_list(COPY_OF(call));
  for (int i = 0; i < list->count; ++i) {
    note_poll(list, i, call->function->polls);
    let_go(list, i);
  }
  if (list->count > kLongestShortList) free(list->entries);
}
