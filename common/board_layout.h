// The board: a memory file in which one process says where it is, with plain stores. minimpi's
// library writes it, and so does the recorder, for any other MPI. An agent reads it without the
// process's help, so one that spins, is stopped or has died is still described.
//
// This header is C, and is all that a writer and a reader share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BOARD_FILE_NAME "minimpi-board"
#define BOARD_MAGIC UINT64_C(0x6472616f62696d6d)
// Rises with any change to the layout. Only the header is the same in every version.
#define BOARD_VERSION 4

// In a field of a call that has no such thing. A wildcard is BOARD_ANY.
#define BOARD_NONE INT32_MIN
#define BOARD_ANY (-1)

enum {
  kBoardThreads = 64,
  kBoardModules = 16,
  kBoardFrames = 32,
  kBoardRequests = 4096,
  kBoardCommunicators = 512,
  kBoardRuns = 8,
  kBoardHistory = 4,
  kBoardAccounts = 8192,
  kBoardLanes = 16,
  kBoardUnreceived = 9,
  kBoardLocks = 16,
};

struct board_header {
  uint64_t magic;
  uint32_t version;
  uint32_t size;          // of struct board
  uint32_t traffic_size;  // of all that follows it
  int32_t pid;            // of the writer: a forked child has the file too, but is not the rank
};

enum board_phase {
  kBoardLoaded,
  kBoardInit,  // for a library whose next four cannot be told apart
  kBoardOpenDevices,
  kBoardExchange,
  kBoardConnect,
  kBoardVerify,
  kBoardReady,
  kBoardFinalize,
  kBoardFinished,
  kBoardPhases
};

enum board_direction { kBoardNoDirection, kBoardSending, kBoardReceiving, kBoardCollective };

// Each field is a whole word, so that copying it never waits for two stores to merge.
struct board_call {
  char name[24];         // without "MPI_"
  int64_t peer;          // a rank of the world
  int64_t tag;           // for kBoardCollective, which of its communicator's it is, from 1
  int64_t communicator;  // a number on which all its members agree; the world's is 0
  int64_t bytes;         // what is sent, or the room to receive it
  int64_t direction;
  int64_t root;     // a rank of the world
  uint64_t caller;  // the return address
};

enum board_awaits { kBoardAwaitsCall, kBoardAwaitsAll, kBoardAwaitsAny };

struct __attribute__((aligned(128))) board_thread {
  uint64_t sequence;       // a seqlock on `call`
  struct board_call call;  // the latest
  uint32_t waiting;        // it is inside that call
  int32_t tid;
  uint32_t polling;      // it is inside that call, which does not wait
  uint32_t empty_polls;  // counts those that have found nothing
  // The rest is the recorder's, and is under the traffic's seqlock.
  uint32_t awaits;              // what `call` describes, or requests
  uint32_t untracked;           // how many of those requests the recorder knows nothing of
  struct board_call also_send;  // of an MPI_Sendrecv
  int32_t script_line;          // that made the call, if Python did; otherwise 0
  char script[64];              // its file, without the directory
};

// A loaded file, by which a reader turns an address into a source line.
struct board_module {
  uint64_t start;
  uint64_t size;
  uint64_t bias;
  char path[384];
};

enum board_ending { kBoardAlive, kBoardCrashed, kBoardCaught, kBoardExited };

// The stack at a fatal signal, at one that the program's handler may survive, or at an exit from
// inside an MPI call.
struct board_crash {
  uint32_t ending;
  int32_t signal;
  uint64_t address;
  uint64_t progress;  // the board's, at that moment
  uint64_t frame_count;
  uint64_t frames[kBoardFrames];
  uint64_t stack_used;  // if the fault was in the main thread's stack; otherwise 0
};

struct board {
  struct board_header header;
  uint32_t phase;
  uint32_t attention;            // counts the times that it has looked for new connections
  double entered[kBoardPhases];  // seconds, by the node's monotonic clock
  uint64_t progress;             // counts its calls, but for polls that find nothing
  int32_t rank, ranks;           // from kBoardReady on
  uint32_t thread_count;         // minimpi's library has one
  uint32_t module_count;
  uint32_t ended_by_program;  // it has called MPI_Abort, or exit from outside MPI
  struct board_thread threads[kBoardThreads];
  struct board_module modules[kBoardModules];
  struct board_crash crash;
  // Of Python's, if nothing has caught it: its type, and then a line "LINE FILE" for each frame of
  // its traceback, outermost first.
  char exception[2048];
  uint64_t progress_at_exception;
};

struct board_request {
  struct board_call call;  // that made it
  uint16_t pending;
  // Not 0 once a test has found it incomplete, and changed by each that does. The exception is a
  // long list that is tested again and again, whose requests keep `awaited_by` between the tests.
  uint16_t polled;
  uint32_t awaited_by;  // a thread's index, plus 1
};

// The world's ranks first, first + stride, and so on.
struct board_run {
  int32_t first, stride, count;
};

struct board_collective {
  char name[24];
  int64_t root;
};

// Or a window or a file, each of which has collectives of its own.
struct board_communicator {
  int64_t id;
  uint64_t collectives;                           // how many this rank has entered
  struct board_collective latest[kBoardHistory];  // each at its number, modulo the size
  uint32_t run_count;
  struct board_run members[kBoardRuns];
};

// The ledger counts sends started and receives completed. A message's key is its communicator plus
// its tag, and its account is that of its peer and its key's lane. So the ledger does not grow with
// the number of tags, and yet if the two ends of an account differ by one message, the difference
// of their sums is that message's key.
struct board_account {
  uint32_t name;  // 1 + peer * kBoardLanes + lane; 0 if it is unused
  uint32_t sent, received;
  uint64_t sent_keys, received_keys;
};

static inline uint64_t board_key(int64_t communicator, int64_t tag) {
  return (uint64_t)communicator + (uint64_t)tag;
}

// The table that has had no room.
enum board_table {
  kBoardNoTable,
  kBoardOfThreads,
  kBoardOfRequests,
  kBoardOfCommunicators,
  kBoardOfAccounts,
  kBoardOfCallbacks,
  kBoardTables
};

// On a window. MPI may put off taking it until the first access.
struct board_lock {
  int64_t window;
  int32_t target;  // a rank of the world, or BOARD_ANY for all
  uint32_t exclusive;
  uint64_t caller;
};

// The latest collective that has returned an error.
struct board_failure {
  struct board_call call;
  uint64_t progress;  // the board's, at that moment
  int32_t members;
};

struct board_traffic {
  uint64_t sequence;       // a seqlock on all of this, and on the threads
  uint32_t incomplete;     // something went unrecorded, so that nothing can be proved
  uint32_t overflow;       // a board_table, if that is why
  uint32_t closed;         // in MPI_Finalize, and past the program's last chance to send
  uint32_t multithreaded;  // another thread may call MPI while one waits
  uint32_t library_thread_count;
  int32_t library_threads[kBoardThreads];  // those that MPI_Init started
  uint32_t request_count;
  uint32_t communicator_count;
  uint32_t lock_count;
  struct board_lock locks[kBoardLocks];
  struct board_failure failure;
  struct board_communicator communicators[kBoardCommunicators];
  struct board_request requests[kBoardRequests];
  struct board_account ledger[kBoardAccounts];
};

// A message that has arrived, and that no receive has taken.
struct board_message {
  int32_t sender, tag;
  uint64_t bytes;
  int64_t communicator;
  char collective[24];  // the function that sent it, if one did
  char communicator_name[128];
};

// The recorder keeps its traffic up to date, and sees only calls. minimpi's library writes its own
// only while it is idle, and leaves the sequence odd at all other times. Its ledger counts packets,
// in lane 0, so it is exact: nothing but a packet can end its wait. This follows its traffic.
struct board_exact {
  // The packets that it has sent less those that it has received, each weighted by a hash of its
  // link. Over the whole job this is 0 only if it is on every link.
  uint64_t balance;
  char communicator_name[128];     // of its call's
  char communicator_members[128];  // "ranks 0-3"
  uint32_t unreceived_count;
  struct board_message unreceived[kBoardUnreceived];  // the likeliest to matter
};

typedef uint64_t __attribute__((may_alias)) board_word;
enum { kBoardCallWords = sizeof(struct board_call) / sizeof(board_word) };

// The writer of a seqlock never waits.
__attribute__((always_inline)) static inline void board_store_call(struct board_thread* thread,
                                                                   const void* call) {
  const uint64_t before = __atomic_load_n(&thread->sequence, __ATOMIC_RELAXED);
  __atomic_store_n(&thread->sequence, before + 1, __ATOMIC_RELAXED);
#pragma GCC unroll 16
  for (int i = 0; i < kBoardCallWords; ++i) {
    uint64_t word;
    __builtin_memcpy(&word, (const char*)call + i * sizeof word, sizeof word);
    __atomic_store_n((board_word*)&thread->call + i, word, __ATOMIC_RELEASE);
  }
  __atomic_store_n(&thread->sequence, before + 2, __ATOMIC_RELEASE);
}

// False if the writer keeps writing, or has stopped halfway.
static inline bool board_load_call(const struct board_thread* thread, struct board_call* call) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const uint64_t before = __atomic_load_n(&thread->sequence, __ATOMIC_ACQUIRE);
    for (int i = 0; i < kBoardCallWords; ++i) {
      ((board_word*)call)[i] =
          __atomic_load_n((const board_word*)&thread->call + i, __ATOMIC_ACQUIRE);
    }
    if (before % 2 == 0 && __atomic_load_n(&thread->sequence, __ATOMIC_RELAXED) == before) {
      return true;
    }
  }
  return false;
}

// For writers: board_writer.c, board_crash.c and board_python.c.

// A file with room for a board, sealed against shrinking, or -1 and errno.
int board_make_file(bool for_recorder);
// Maps such a file, which must then stay open for agents to find. Without one, the board is private
// memory. Null if there is not even that.
struct board* board_open(int file, bool for_recorder);
void board_enter(struct board* board, enum board_phase phase);
// The module that holds `address`, added if it is new. Null if there is none, or no room.
const struct board_module* board_note_module(struct board* board, uint64_t address);

// Records the next crash. A signal that has a handler is left alone, unless `before_others` and
// that handler is one that only reports crashes. At most twice in a process.
void board_catch_crashes(struct board* board, bool before_others);
void board_record_exit(struct board* board);
// If this process is Python's. `look_up` is dlsym, whose errors the caller must clear.
void board_catch_exceptions(struct board* board, void* (*look_up)(void*, const char*));

#ifdef __cplusplus
}
#endif
