/* growth KIND N
 *
 * Costs that must grow no faster than the job. It prints the seconds, and the mebibytes by which
 * the ranks grew: the most of any rank, or for the all-to-alls, the node's shared memory. */
#include <mpi.h>
#include <string.h>
#include <sys/resource.h>

#include "timing.h"

#define WORLD MPI_COMM_WORLD

static int rank;
static int ranks;

static void cancelled_sends(int n) {
  MPI_Request* requests = calloc(n, sizeof *requests);
  for (int i = 0; i < n && rank == 0; ++i) MPI_Issend(&rank, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
  for (int i = n; i-- > 0 && rank == 0;) MPI_Cancel(&requests[i]);
  for (int i = 0; i < n && rank == 0; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  free(requests);
}

/* Each is of the same 16 MiB. */
static void pending_strided_sends(int n) {
  enum { kBlocks = 1 << 18, kBlock = 64 };
  MPI_Datatype type;
  MPI_Type_vector(kBlocks, kBlock, 2 * kBlock, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  char* buffer = calloc(kBlocks, 2L * kBlock);
  MPI_Request* requests = calloc(n, sizeof *requests);
  for (int i = 0; i < n && rank == 0; ++i) MPI_Isend(buffer, 1, type, 1, 0, WORLD, &requests[i]);
  MPI_Barrier(WORLD);
  for (int i = 0; i < n; ++i) {
    if (rank == 0) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Recv(buffer, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  free(requests);
  free(buffer);
}

static void indexed_blocks(int n) {
  int* lengths = calloc(n, sizeof *lengths);
  int* places = calloc(n, sizeof *places);
  for (int i = 0; i < n; ++i) {
    lengths[i] = 1 + i % 2;
    places[i] = 3 * i;
  }
  MPI_Datatype type;
  MPI_Type_indexed(n, lengths, places, MPI_INT, &type);
  MPI_Type_commit(&type);
  free(lengths);
  free(places);
  int* buffer = calloc(n, 3 * sizeof *buffer);
  int* packed = calloc(n, 2 * sizeof *packed);
  int position = 0;
  MPI_Pack(buffer, 1, type, packed, n * 2 * (int)sizeof *packed, &position, WORLD);
  free(packed);
  free(buffer);
}

/* Twenty times, with 1 KiB for every rank; or if sparse, only for the next. */
static void exchange_blocks(int sparse) {
  enum { kBlock = 1024 };
  char* buffer = calloc(ranks, 2L * kBlock);
  int(*numbers)[ranks] = calloc(3, sizeof *numbers);
  for (int i = 0; i < ranks; ++i) {
    numbers[0][i] = i * kBlock;
    numbers[1][i] = !sparse || i == (rank + 1) % ranks ? kBlock : 0;
    numbers[2][i] = !sparse || rank == (i + 1) % ranks ? kBlock : 0;
  }
  for (int time = 0; time < 20; ++time) {
    MPI_Alltoallv(buffer, numbers[1], numbers[0], MPI_BYTE, buffer + (long)ranks * kBlock,
                  numbers[2], numbers[0], MPI_BYTE, WORLD);
  }
  free(numbers);
  free(buffer);
}

static double mebibytes(int shared) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  double kibibytes = (double)usage.ru_maxrss;
  FILE* memory = fopen("/proc/meminfo", "re");
  for (char line[256]; shared && fgets(line, sizeof line, memory);) {
    if (strncmp(line, "Shmem:", 6) == 0) kibibytes = strtod(line + 6, NULL);
  }
  fclose(memory);
  return kibibytes / 1024;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  const int n = (int)strtol(argv[2], NULL, 10);
  const int shared = strstr(argv[1], "alltoall") != NULL;
  MPI_Barrier(WORLD);
  double costs[2] = {-now(), -mebibytes(shared)};
  MPI_Barrier(WORLD);
  if (strcmp(argv[1], "cancelled") == 0) cancelled_sends(n);
  if (strcmp(argv[1], "strided") == 0) pending_strided_sends(n);
  if (strcmp(argv[1], "indexed") == 0 && rank == 0) indexed_blocks(n);
  if (shared) exchange_blocks(strstr(argv[1], "sparse") != NULL);
  MPI_Barrier(WORLD);
  costs[0] += now();
  costs[1] += mebibytes(shared);
  MPI_Allreduce(MPI_IN_PLACE, costs, 2, MPI_DOUBLE, MPI_MAX, WORLD);
  if (rank == 0) printf("%.2f s, %.0f MiB\n", costs[0], costs[1]);
  return MPI_Finalize();
}
