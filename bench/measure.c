/* measure SECONDS [--floors FILE] KIND:SIZE[,REMARK]...
 *
 * The same source is built against every MPI. It prints each trial's name and microseconds.
 *
 * rewritten   a buffer is written before each message, and read after it
 * strided     the data is in blocks of 64 B, 128 B apart
 * offset=N    what is received starts N bytes into a page, and what is sent at the start of one
 *
 * With --floors, two ranks map that new file, and time a cache line's passage beside every batch.
 * A trial then gets a line that ends in ",near" or ",far" for each distance that it met. */
#include <mpi.h>
#include <stdint.h>

#include "floors.h"

#define WORLD MPI_COMM_WORLD

enum { kBlock = 64, kPage = 4096 };
/* Microseconds. Between cores that share a cache a line takes less, and between others more. */
static const double kNear = 0.16;

static int rank;
static int ranks;
static char* out;
static char* in;
static MPI_Datatype type; /* a point-to-point message is `count` of these */
static int count;
static int rewritten;

static double share(double value) {
  MPI_Bcast(&value, 1, MPI_DOUBLE, 0, WORLD);
  return value;
}

static void produce(char* buffer, size_t size) {
  static int version;
  if (rewritten) memset(buffer, 1 + ++version % 2, size);
}

static void consume(const volatile char* buffer, size_t size) {
  for (size_t at = 0; rewritten && at < size; at += kBlock) (void)buffer[at];
}

static int line(int size) {
  (void)size;
  if (rank == 0) pass_turn();
  await_turn();
  if (rank != 0) pass_turn();
  return 2;
}

/* Source and destination are equally far into a page, which is memcpy's best case. */
static int copy(int size) {
  char* to = in + -(uintptr_t)in % kPage;
  for (int sender = 0; sender < 2; ++sender) {
    if (rank == sender) {
      produce(own_end->buffer, size);
      pass_turn();
    } else {
      await_turn();
      consume(memcpy(to, other_end->buffer, size), size);
    }
  }
  return 2;
}

static int latency(int size) {
  for (int sender = 0; sender < 2; ++sender) {
    if (rank == sender) {
      produce(out, size);
      MPI_Send(out, count, type, 1 - rank, 0, WORLD);
    } else {
      MPI_Recv(in, count, type, sender, 0, WORLD, MPI_STATUS_IGNORE);
      consume(in, size);
    }
  }
  return 2;
}

static void signal_from(int sender) {
  if (rank == sender) MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 0, WORLD);
  if (rank != sender) MPI_Recv(NULL, 0, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
}

static int streaming(int size) {
  (void)size;
  MPI_Request requests[kWindow];
  MPI_Status statuses[kWindow];
  for (int i = 0; i < kWindow; ++i) {
    if (rank == 0) MPI_Isend(out, count, type, 1, 1, WORLD, &requests[i]);
    if (rank != 0) MPI_Irecv(in, count, type, 0, 1, WORLD, &requests[i]);
  }
  MPI_Waitall(kWindow, requests, statuses);
  signal_from(1);
  return kWindow;
}

/* In these two, the match is always the last in its queue. */
static int posted(int depth) {
  MPI_Request* requests = (MPI_Request*)out;
  for (int i = 0; rank == 1 && i < depth; ++i) {
    MPI_Irecv(in + i, 1, MPI_BYTE, 0, 1 + i, WORLD, &requests[i]);
  }
  signal_from(1);
  for (int i = depth; i-- > 0;) {
    if (rank == 0) MPI_Send(in + i, 1, MPI_BYTE, 1, 1 + i, WORLD);
    if (rank == 1) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  return depth;
}

static int unexpected(int depth) {
  MPI_Request* requests = (MPI_Request*)out;
  for (int i = 0; rank == 0 && i < depth; ++i) {
    MPI_Isend(in + i, 1, MPI_BYTE, 1, 1 + i, WORLD, &requests[i]);
  }
  for (int i = depth; i-- > 0;) {
    if (rank == 0) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Recv(in + i, 1, MPI_BYTE, 0, 1 + i, WORLD, MPI_STATUS_IGNORE);
  }
  signal_from(1);
  return depth;
}

static int barrier(int size) {
  (void)size;
  MPI_Barrier(WORLD);
  return 1;
}

static int allreduce(int size) {
  produce(out, size);
  MPI_Allreduce(out, in, size / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, WORLD);
  consume(in, size);
  return 1;
}

/* The root moves on, so that each broadcast waits for the one before. */
static int broadcast(int size) {
  for (int root = 0; root < ranks; ++root) {
    if (rank == root) produce(in, size);
    MPI_Bcast(in, size, MPI_BYTE, root, WORLD);
    if (rank != root) consume(in, size);
  }
  return ranks;
}

/* In these two, the size is that of one rank's block. */
static int alltoall(int size) {
  produce(out, (size_t)size * ranks);
  MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, WORLD);
  consume(in, (size_t)size * ranks);
  return 1;
}

static int allgather(int size) {
  produce(out, size);
  MPI_Allgather(out, size, MPI_BYTE, in, size, MPI_BYTE, WORLD);
  consume(in, (size_t)size * ranks);
  return 1;
}

static double mean_resident_kibibytes(void) {
  MPI_Barrier(WORLD);
  FILE* status = fopen("/proc/self/status", "re");
  char line[256];
  double own = 0;
  while (fgets(line, sizeof line, status)) {
    if (strncmp(line, "VmRSS:", 6) == 0) own = strtod(line + 6, NULL);
  }
  fclose(status);
  double total = 0;
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return total / ranks;
}

#define NAMED(function) \
  { #function ":", function }
static const struct {
  const char* name;
  Step* step;
} kinds[] = {NAMED(line),      NAMED(copy),       NAMED(latency),  NAMED(streaming),
             NAMED(posted),    NAMED(unexpected), NAMED(barrier),  NAMED(allreduce),
             NAMED(broadcast), NAMED(alltoall),   NAMED(allgather)};

enum Distance { kUnknown, kClose, kFar, kDistances };
static const char* const distance_names[] = {"", ",near", ",far"};

static enum Distance distance(void) {
  if (own_end == NULL) return kUnknown;
  double times[5];
  for (int i = 0; i < 5; ++i) times[i] = microseconds_per_operation(line, 0, 50);
  return share(median(times, 5)) < kNear ? kClose : kFar;
}

/* A virtual machine's host moves the cores about. A batch during which it did so is dropped. */
static void time_batches(const char* trial, Step* step, int size, double budget) {
  const long steps = steps_per_batch(step, size, budget, share);
  double batches[kDistances][kBatches];
  size_t kept[kDistances] = {0};
  enum Distance before = distance();
  for (int batch = 0; batch < kBatches; ++batch) {
    const double time = microseconds_per_operation(step, size, steps);
    const enum Distance after = distance();
    if (after == before) batches[after][kept[after]++] = time;
    before = after;
  }
  for (int each = 0; each < kDistances && rank == 0; ++each) {
    if (kept[each] < 2) continue;
    printf("%s%s %f\n", trial, distance_names[each], median(batches[each], kept[each]));
  }
}

static char* placed(char* memory, const char* offset) {
  if (offset == NULL) return memory;
  return memory + -(uintptr_t)memory % kPage + strtol(offset, NULL, 10) % kPage;
}

static void measure(const char* trial, double budget) {
  size_t kind = 0;
  while (strncmp(trial, kinds[kind].name, strlen(kinds[kind].name)) != 0) ++kind;
  Step* step = kinds[kind].step;
  const int size = (int)strtol(strchr(trial, ':') + 1, NULL, 10);
  const int strided = strstr(trial, ",strided") != NULL;
  const char* offset = strchr(trial, '=');
  rewritten = strstr(trial, ",rewritten") != NULL;
  type = MPI_BYTE;
  count = strided ? 1 : size;
  if (strided) {
    MPI_Type_vector(size / kBlock, kBlock, 2 * kBlock, MPI_BYTE, &type);
    MPI_Type_commit(&type);
  }

  const size_t blocks = step == posted || step == unexpected    ? sizeof(MPI_Request)
                        : step == alltoall || step == allgather ? (size_t)ranks
                                                                : 1U + strided;
  const size_t room = size * blocks + (offset != NULL || step == copy ? 2 * kPage : 1);
  char* sent = memset(malloc(room), 1, room);
  char* received = memset(malloc(room), 2, room);
  out = placed(sent, offset != NULL ? "0" : NULL);
  in = placed(received, offset != NULL ? offset + 1 : NULL);
  time_batches(trial, step, size, budget);
  free(received);
  free(sent);
  if (strided) MPI_Type_free(&type);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  for (int i = 2; i < argc; ++i) {
    if (strcmp(argv[i], "--floors") == 0) {
      map_ends(argv[++i], rank);
      MPI_Barrier(WORLD);
      if (rank == 0) unlink(argv[i]);
    } else if (strncmp(argv[i], "resident:", strlen("resident:")) == 0) {
      const double kibibytes = mean_resident_kibibytes();
      if (rank == 0) printf("%s %f\n", argv[i], kibibytes);
    } else {
      measure(argv[i], strtod(argv[1], NULL));
    }
  }
  /* Some MPIs hang in MPI_Finalize, so the results go out first. */
  if (rank == 0) puts("done");
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
