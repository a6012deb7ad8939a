/* measure SECONDS KIND:SIZE...
 *
 * The same source is built against every MPI. It prints a "KIND:SIZE VALUE" line for each. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "timing.h"

#define WORLD MPI_COMM_WORLD

static int rank;
static int ranks;
static char* out;
static char* in;

static double share(double value) {
  MPI_Bcast(&value, 1, MPI_DOUBLE, 0, WORLD);
  return value;
}

static int latency(int size) {
  if (rank == 0) MPI_Send(out, size, MPI_BYTE, 1, 0, WORLD);
  MPI_Recv(in, size, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(out, size, MPI_BYTE, 0, 0, WORLD);
  return 2;
}

static void signal_from(int sender) {
  if (rank == sender) MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 0, WORLD);
  if (rank != sender) MPI_Recv(NULL, 0, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
}

static int streaming(int size) {
  MPI_Request requests[kWindow];
  MPI_Status statuses[kWindow];
  for (int i = 0; i < kWindow; ++i) {
    if (rank == 0) MPI_Isend(out, size, MPI_BYTE, 1, 1, WORLD, &requests[i]);
    if (rank != 0) MPI_Irecv(in, size, MPI_BYTE, 0, 1, WORLD, &requests[i]);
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
  MPI_Allreduce(out, in, size / (int)sizeof(double), MPI_DOUBLE, MPI_SUM, WORLD);
  return 1;
}

/* The root moves on, so that each broadcast waits for the one before. */
static int broadcast(int size) {
  for (int root = 0; root < ranks; ++root) MPI_Bcast(in, size, MPI_BYTE, root, WORLD);
  return ranks;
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
} kinds[] = {NAMED(latency), NAMED(streaming), NAMED(posted),   NAMED(unexpected),
             NAMED(barrier), NAMED(allreduce), NAMED(broadcast)};

static double measure(const char* trial, double budget) {
  if (strcmp(trial, "resident:0") == 0) return mean_resident_kibibytes();
  size_t kind = 0;
  while (strncmp(trial, kinds[kind].name, strlen(kinds[kind].name)) != 0) ++kind;
  Step* step = kinds[kind].step;
  const int size = (int)strtol(strchr(trial, ':') + 1, NULL, 10);
  const size_t room = step == posted || step == unexpected ? size * sizeof(MPI_Request) : size + 1U;
  out = memset(malloc(room), 1, room);
  in = memset(malloc(room), 2, room);
  const double time = microseconds_per_operation(step, size, budget, share);
  free(in);
  free(out);
  return time;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  for (int i = 2; i < argc; ++i) {
    const double value = measure(argv[i], strtod(argv[1], NULL));
    if (rank == 0) printf("%s %f\n", argv[i], value);
  }
  /* Some MPIs hang in MPI_Finalize, so the results go out first. */
  if (rank == 0) puts("done");
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
