/* The same source is built against every MPI. It prints "ROW MICROSECONDS" lines.
 *
 *   measure latency|streaming SECONDS SIZE...    with two ranks
 *   measure barrier SECONDS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kWindow = 32, kBatches = 5 };

static int rank;
static int peer;
static char* out;
static char* in;

/* Each of these does one step, and returns how many operations that was. */

static int latency(int size) {
  if (rank == 0) MPI_Send(out, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  MPI_Recv(in, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(out, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  return 2;
}

static int streaming(int size) {
  MPI_Request requests[kWindow];
  MPI_Status statuses[kWindow];
  for (int i = 0; i < kWindow; ++i) {
    if (rank == 0) MPI_Isend(out, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
    if (rank != 0) MPI_Irecv(in, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Waitall(kWindow, requests, statuses);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(NULL, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD);
  return kWindow;
}

static int barrier(int size) {
  (void)size;
  MPI_Barrier(MPI_COMM_WORLD);
  return 1;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* The median of several batches. Finding a batch size that lasts long enough is the warm-up. */
static double seconds_per_operation(int (*step)(int), int size, double budget) {
  double batches[kBatches];
  long steps = 1;
  step(size);
  for (int kept = 0; kept < kBatches;) {
    long operations = 0;
    const double start = MPI_Wtime();
    for (long i = 0; i < steps; ++i) operations += step(size);
    double elapsed = MPI_Wtime() - start;
    MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (kept == 0 && elapsed < budget / kBatches / 2) {
      steps *= 2;
    } else {
      batches[kept++] = elapsed / (double)operations;
    }
  }
  qsort(batches, kBatches, sizeof *batches, ascending);
  return batches[kBatches / 2];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  peer = 1 - rank;
  const double budget = strtod(argv[2], NULL);
  if (strcmp(argv[1], "barrier") == 0) {
    const double time = seconds_per_operation(barrier, 0, budget);
    if (rank == 0) printf("barrier %f\n", time * 1e6);
  }
  for (int i = 3; i < argc; ++i) {
    const int size = (int)strtol(argv[i], NULL, 10);
    out = memset(malloc(size), 1, size);
    in = memset(malloc(size), 2, size);
    const double time =
        seconds_per_operation(strcmp(argv[1], "latency") == 0 ? latency : streaming, size, budget);
    if (rank == 0) printf("%d %f\n", size, time * 1e6);
    free(in);
    free(out);
  }
  /* Some MPIs hang in MPI_Finalize, so the results go out first. */
  if (rank == 0) puts("done");
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
