/* What the recorder adds to an 8 B message, one way, between two ranks.
 *
 * dlsym passes over the recorder, so one process can time both ways in alternating blocks. It
 * prints nanoseconds without and with, for blocking and then for nonblocking calls. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#include "timing.h"

enum { kBlocks = 201, kRoundTrips = 1000 };

struct calls {
  __typeof__(MPI_Send)* send;
  __typeof__(MPI_Recv)* receive;
  __typeof__(MPI_Isend)* start_send;
  __typeof__(MPI_Irecv)* start_receive;
  __typeof__(MPI_Wait)* wait;
};

static int rank;

static void blocking(const struct calls* mpi, int sender) {
  double value = 0;
  if (rank == sender) mpi->send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
  if (rank != sender) {
    mpi->receive(&value, 1, MPI_DOUBLE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void nonblocking(const struct calls* mpi, int sender) {
  double value = 0;
  MPI_Request request;
  if (rank == sender) mpi->start_send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request);
  if (rank != sender) {
    mpi->start_receive(&value, 1, MPI_DOUBLE, sender, 0, MPI_COMM_WORLD, &request);
  }
  mpi->wait(&request, MPI_STATUS_IGNORE);
}

static void compare(void (*one_way)(const struct calls*, int), const struct calls ways[2]) {
  static double times[2][kBlocks];
  for (int block = 0; block < 2 * kBlocks; ++block) {
    const double start = now();
    for (int i = 0; i < 2 * kRoundTrips; ++i) one_way(&ways[block % 2], i % 2);
    times[block % 2][block / 2] = (now() - start) / (2 * kRoundTrips) * 1e9;
  }
  for (int way = 0; way < 2 && rank == 0; ++way) printf(" %.0f", median(times[way], kBlocks));
}

#define BARE(name) (__typeof__(name)*)dlsym(RTLD_DEFAULT, #name)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const struct calls ways[2] = {
      {BARE(MPI_Send), BARE(MPI_Recv), BARE(MPI_Isend), BARE(MPI_Irecv), BARE(MPI_Wait)},
      {MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Wait}};
  if (ways[0].send == ways[1].send) return fputs("the recorder is not loaded\n", stderr), 1;
  compare(blocking, ways);
  compare(nonblocking, ways);
  if (rank == 0) puts("");
  return MPI_Finalize();
}
