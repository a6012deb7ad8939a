/* Size, memory and processor time, between the first rank and the last. */
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define LAST (ranks - 1)

static void over_two_gibibytes(void) {
  const int count = (1 << 28) + 3;
  long* data = malloc(count * sizeof *data);
  CHECK(data != NULL);
  MPI_Status status;
  if (rank == 0) {
    for (long i = 0; i < count; ++i) data[i] = i;
    MPI_Send(data, count, MPI_LONG, LAST, 0, WORLD);
  } else if (rank == LAST) {
    MPI_Recv(data, count, MPI_LONG, 0, 0, WORLD, &status);
    CHECK(count_of(&status, MPI_LONG) == count && count_of(&status, MPI_BYTE) == MPI_UNDEFINED);
    for (long i = 0; i < count; ++i) CHECK(data[i] == i);
  }
  free(data);
}

static struct rusage usage(void) {
  struct rusage own;
  getrusage(RUSAGE_SELF, &own);
  return own;
}

static long peak_kibibytes(void) { return usage().ru_maxrss; }

static void compute_for(double seconds) {
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < seconds;) continue;
}

/* The receiver is inside MPI, and so takes in all that it is allowed to, but matches none of it. */
static void flood_with(int size, int messages) {
  unsigned char* bytes = filled(size, 0);
  for (int i = 0; rank == 0 && i < messages; ++i) MPI_Send(bytes, size, MPI_BYTE, LAST, 0, WORLD);
  if (rank == LAST) {
    const long before = peak_kibibytes();
    MPI_Request marker = MPI_REQUEST_NULL;
    MPI_Irecv(NULL, 0, MPI_BYTE, rank, 1, WORLD, &marker);
    int done = 0;
    for (const double start = MPI_Wtime(); MPI_Wtime() - start < 1;) {
      MPI_Test(&marker, &done, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_BYTE, rank, 1, WORLD);
    MPI_Wait(&marker, MPI_STATUS_IGNORE);
    for (int i = 0; i < messages; ++i) {
      MPI_Recv(bytes, size, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    CHECK(holds(bytes, 0, size, 0) && peak_kibibytes() - before < 12L << 10);
  }
  free(bytes);
}

static void flood(void) {
  flood_with(8000, 6000);
  MPI_Barrier(WORLD);
  flood_with(0, 250000);
}

static void waiting_is_free(void) {
  MPI_Barrier(WORLD);
  if (rank == 0) sleep(2);
  const clock_t before = clock();
  MPI_Barrier(WORLD);
  CHECK(clock() - before < CLOCKS_PER_SEC / 5);
}

/* Pauses close to the moment of falling asleep. A lost wake-up would hang, as no sleep is bounded.
 */
static void wake_ups(void) {
  for (int i = 0; i < 600 && (rank == 0 || rank == LAST); ++i) {
    const int peer = LAST - rank;
    if ((rank == 0) == i % 2) {
      compute_for(0.00098 + i % 100 * 1e-6);
      MPI_Send(&i, 1, MPI_INT, peer, 0, WORLD);
    } else {
      int value = -1;
      MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK(value == i);
    }
  }
}

/* After enough traffic, writers stop fencing; and a meeting has its own way of waking. */
static void wake_ups_when_busy(void) {
  for (int i = 0; i < 200; ++i) {
    for (int j = 0; j < 1100; ++j) MPI_Barrier(WORLD);
    if (rank == i % ranks) compute_for(0.00095 + i * 2e-6);
  }
}

/* The waits are too short for a rank to sleep through, unless it has a quota to save. */
static void short_waits_are_slept(void) {
  enum { kWaits = 200 };
  const long before = usage().ru_nvcsw;
  for (int i = 0; i < kWaits; ++i) {
    if (rank == 0) usleep(500);
    MPI_Barrier(WORLD);
  }
  CHECK(usage().ru_nvcsw - before > kWaits / 2);
}

/* Receives of every shape, and messages, each waiting in their thousands. */
static void deep_queues(void) {
  enum { kDepth = 10000 };
  static int values[kDepth];
  static MPI_Request requests[kDepth];
  static MPI_Status statuses[kDepth];
  for (int receives_first = 0; receives_first < 2; ++receives_first) {
    if (rank == 0 && receives_first) MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < kDepth; ++i) {
      values[i] = i;
      MPI_Isend(&values[i], 1, MPI_INT, LAST, i / 2, WORLD, &requests[i]);
    }
    if (rank != 0 && !receives_first) MPI_Barrier(WORLD);
    /* The first of each tag's two messages from the last tag back, and then all that is left. */
    for (int i = 0; rank == LAST && i < kDepth; ++i) {
      const int tag = i < kDepth / 2 ? kDepth / 2 - 1 - i : MPI_ANY_TAG;
      MPI_Irecv(&values[i], 1, MPI_INT, i % 3 ? 0 : MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
    }
    if ((rank == 0) != receives_first) MPI_Barrier(WORLD);
    if (rank == 0 || rank == LAST) MPI_Waitall(kDepth, requests, statuses);
    for (int i = 0; rank == LAST && i < kDepth; ++i) {
      CHECK(values[i] == (i < kDepth / 2 ? kDepth - 2 - 2 * i : 2 * i + 1 - kDepth));
    }
  }
}

RUN_CASES(CASE(flood), CASE(waiting_is_free), CASE(wake_ups), CASE(wake_ups_when_busy),
          CASE(short_waits_are_slept), CASE(deep_queues), CASE(over_two_gibibytes))
