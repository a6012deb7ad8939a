/* Passes messages of 8 B and up round all the ranks, and checks every byte.
 *
 *   ring [LARGEST]    in bytes; 64 MiB by default */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t word(int sender, long size, long index) {
  return ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U + (uint64_t)size * 1000003U + (uint64_t)sender;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;
  char* rest = NULL;
  const long largest = argc > 1 ? strtol(argv[1], &rest, 0) : 64L << 20;
  if (largest < 8 || (rest != NULL && *rest != '\0')) {
    if (rank == 0) fprintf(stderr, "ring: give the largest size as a number of bytes, 8 or more\n");
    MPI_Finalize();
    return 2;
  }

  uint64_t* out = malloc(largest);
  uint64_t* in = malloc(largest);
  if (out == NULL || in == NULL) {
    perror("ring");
    exit(1);
  }
  for (long size = 8; size <= largest; size *= 2) {
    const int words = (int)(size / 8);
    for (long i = 0; i < words; ++i) out[i] = word(rank, size, i);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Irecv(in, words, MPI_UINT64_T, previous, 0, MPI_COMM_WORLD, &receive);
    MPI_Send(out, words, MPI_UINT64_T, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    for (long i = 0; i < words; ++i) {
      if (in[i] == word(previous, size, i)) continue;
      fprintf(stderr, "rank %d: byte %ld of %ld from rank %d is wrong\n", rank, i * 8, size,
              previous);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("ring of %d ranks: 8 to %ld bytes arrived intact\n", ranks, largest);
  free(in);
  free(out);
  MPI_Finalize();
  return 0;
}
