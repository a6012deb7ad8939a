// Communicators, windows and files, and their collectives. All members give one the same number
// without a message: a hash of its parent's, of the parent's count of collectives, and of its first
// member.
#include <string.h>

#include "recorder/recorder.h"

// A freed communicator's record is kept for a while, for what it says of collectives.
enum { kKeptWhenFreed = 32, kCacheSize = 64, kBeingFreed = 1 };

static word handles[kBoardCommunicators];  // of the board's records; 0 once freed
static uint16_t cache[kCacheSize];

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
  return hash ^ hash >> 29;
}

static struct board_communicator* find_handle(word handle) {
  if (handle == mpi.abi.world) return traffic->communicators;
  uint16_t* cached = &cache[mix(0, handle) % kCacheSize];
  if (handle == 0) return NULL;
  if (handles[*cached] == handle) return &traffic->communicators[*cached];
  for (uint32_t place = 0; place < traffic->communicator_count; ++place) {
    if (handles[place] == handle) return &traffic->communicators[*cached = place];
  }
  return NULL;
}

struct board_communicator* find_communicator(word given) {
  return find_handle(handle_in(given));
}

static word handle_of_kind_at(enum group_kind kind, word address) {
  return address == 0 ? 0 : kind == kFile ? *(const word*)address : handle_at(address, 0);
}

struct board_communicator* find_group(const struct call* call) {
  const struct function* function = call->function;
  const word given = argument(call, function->communicator);
  if (function->frees) return find_handle(handle_of_kind_at(function->on, given));
  return find_handle(function->on == kFile ? given : handle_in(given));
}

int64_t world_rank(const struct board_communicator* communicator, int rank) {
  for (uint32_t i = 0; rank >= 0 && i < communicator->run_count; ++i) {
    const struct board_run* run = &communicator->members[i];
    if (rank < run->count) return run->first + rank * run->stride;
    rank -= run->count;
  }
  return BOARD_NONE;
}

static void add_communicator(word handle, const struct board_communicator* record) {
  const uint32_t count = traffic->communicator_count;
  uint32_t place = count < kKeptWhenFreed ? count : 0;
  while (place < count && handles[place] != 0) ++place;
  if (place == kBoardCommunicators) {
    note_overflow(kBoardOfCommunicators);  // since the other members may have had room
    return;
  }
  if (place == count) ++traffic->communicator_count;
  // Another thread may have freed this handle, and not have said so yet.
  for (uint32_t other = 0; traffic->multithreaded && other < count; ++other) {
    if (handles[other] == handle) handles[other] = kBeingFreed;
  }
  handles[place] = handle;
  traffic->communicators[place] = *record;
}

static void forget(const struct board_communicator* record) {
  handles[record - traffic->communicators] = 0;
}

void start_communicators(int rank, int size) {
  add_communicator(mpi.abi.world,
                   &(struct board_communicator){.run_count = 1, .members = {{0, 1, size}}});
  add_communicator(
      mpi.abi.self,
      &(struct board_communicator){
          .id = (int64_t)(mix(UINT64_MAX, rank) >> 1), .run_count = 1, .members = {{rank, 1, 1}}});
}

static bool add_member(struct board_communicator* record, int rank) {
  struct board_run* run = record->run_count > 0 ? &record->members[record->run_count - 1] : NULL;
  if (run != NULL && run->count == 1) run->stride = rank - run->first;
  if (run != NULL && rank == run->first + run->count * run->stride) return ++run->count;
  if (record->run_count == kBoardRuns) return false;
  record->members[record->run_count++] = (struct board_run){rank, 1, 1};
  return true;
}

// False if they are too irregular for the board, or so many that asking would be slow: Open MPI
// searches the world for each.
static bool list_members(word handle, struct board_communicator* record) {
  enum { kAtOnce = 256, kMostComparisons = 1 << 26 };
  int size = 0;
  word group = 0;
  word world = 0;
  mpi.comm_size(handle, &size);
  if ((int64_t)size * board->ranks > kMostComparisons) return false;
  mpi.comm_group(handle, &group);
  mpi.comm_group(mpi.abi.world, &world);
  bool fits = true;
  for (int first = 0; fits && first < size; first += kAtOnce) {
    const int count = size - first < kAtOnce ? size - first : kAtOnce;
    int ranks[kAtOnce];
    int in_world[kAtOnce];
    for (int i = 0; i < count; ++i) ranks[i] = first + i;
    mpi.group_translate_ranks(group, count, ranks, world, in_world);
    for (int i = 0; fits && i < count; ++i) fits = add_member(record, in_world[i]);
  }
  mpi.group_free(&group);
  mpi.group_free(&world);
  return fits;
}

// Puts it on the board, and returns its communicator if we know that.
static const struct board_communicator* begin_collective(const struct call* call,
                                                         struct board_call* aside) {
  const struct function* function = call->function;
  bool locked = begin_update();
  struct board_communicator* communicator = find_group(call);
  struct board_call* text = describe_or(aside, call);
  if (communicator != NULL) {
    if (function->root) text->root = world_rank(communicator, (int)argument(call, function->root));
    const bool at_root = function->count_at_root && text->root == board->rank;
    if (function->count) {
      end_update(locked);  // the library is never called under our mutex
      text->bytes = bytes_at(call, at_root ? function->count_at_root : function->count);
      locked = begin_update();
    } else if (function->made || function->arguments <= 2) {
      text->bytes = 0;  // a barrier, or a new communicator
    }
    text->direction = kBoardCollective;
    text->communicator = communicator->id;
    text->tag = (int64_t)++communicator->collectives;
    struct board_collective* latest = &communicator->latest[text->tag % kBoardHistory];
    memcpy(latest->name, function->name, sizeof latest->name);
    latest->root = text->root;
  }
  enter(call);
  end_update(locked);
  return communicator;
}

static void note_failure(const struct call* call, const struct board_communicator* communicator) {
  struct board_failure* failure = &traffic->failure;
  *failure = (struct board_failure){.call = call->thread->call, .progress = board->progress};
  for (uint32_t i = 0; i < communicator->run_count; ++i) {
    failure->members += communicator->members[i].count;
  }
}

static void end_collective(const struct call* call, const struct board_communicator* communicator,
                           int result) {
  const struct function* function = call->function;
  if (!succeeded(result) && communicator != NULL && !function->request) {
    note_failure(call, communicator);
  }
  // A failure with a file or a window, as of a file that is missing, loses no message.
  const bool has_messages = function->on == kCommunicator && function->makes == kCommunicator;
  if (!has_messages) this_thread.has_erred = false;
  leave(call, has_messages ? result : 0, true);
}

int on_collective(struct call* call) {
  struct board_call aside;
  const struct board_communicator* communicator = begin_collective(call, &aside);
  const int result = invoke(call);
  const bool locked = begin_update();
  if (succeeded(result) && call->function->request) add_request(call, &aside, communicator, false);
  if (succeeded(result) && call->function->frees && communicator != NULL) forget(communicator);
  end_collective(call, communicator, result);
  end_update(locked);
  return result;
}

int on_new_group(struct call* call) {
  const struct function* function = call->function;
  const struct board_call* text = &call->thread->call;
  struct board_call aside;
  const struct board_communicator* parent = begin_collective(call, &aside);
  const int result = invoke(call);
  const word handle = succeeded(result) && parent != NULL
                          ? handle_of_kind_at(function->makes, argument(call, function->made))
                          : mpi.abi.null_communicator;
  struct board_communicator record = {0};
  bool known = handle != mpi.abi.null_communicator;
  if (known && function->inherits) {
    record.run_count = parent->run_count;
    memcpy(record.members, parent->members, sizeof record.members);
  } else if (known) {
    known = list_members(handle, &record);
  }
  // The communicators that one call makes have no member in common.
  record.id =
      (int64_t)(mix(mix(mix(2, text->communicator), text->tag), record.members[0].first) >> 1);
  const bool locked = begin_update();
  if (known) add_communicator(handle, &record);
  end_collective(call, parent, result);
  end_update(locked);
  return result;
}

// Its attributes' callbacks may still use it, and then another thread may be given its handle.
int on_free_communicator(struct call* call) {
  bool locked = begin_update();
  const struct board_communicator* communicator = find_group(call);
  end_update(locked);
  const int result = on_other(call);
  locked = begin_update();
  if (succeeded(result) && communicator != NULL) forget(communicator);
  end_update(locked);
  return result;
}
