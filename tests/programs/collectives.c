/* Collectives, for any number of ranks. */
#include <complex.h>
#include <math.h>
#include <stdbool.h>

#include "check.h"

static void broadcast_from_every_root(void) {
  for (int root = 0; root < ranks; ++root) {
    const int size = root % 3 == 0 ? 300001 : root % 3 == 1 ? 0 : 17;
    unsigned char* bytes = filled(size, rank);
    MPI_Bcast(bytes, size, MPI_BYTE, root, WORLD);
    CHECK(holds(bytes, 0, size, root) && holds(bytes, size, size + 1, rank));
    free(bytes);
  }
}

/* With root == ranks, to everyone. */
static void sum_to(int root, int count, int in_place) {
  long* mine = calloc(count, sizeof *mine);
  long* sums = calloc(count, sizeof *sums);
  const int gets_sums = root == rank || root == ranks;
  for (int i = 0; i < count; ++i) mine[i] = sums[i] = (long)i * ranks + rank;
  const void* input = in_place && gets_sums ? MPI_IN_PLACE : mine;
  if (root == ranks) {
    MPI_Allreduce(input, sums, count, MPI_LONG, MPI_SUM, WORLD);
  } else {
    MPI_Reduce(input, gets_sums ? sums : NULL, count, MPI_LONG, MPI_SUM, root, WORLD);
  }
  for (int i = 0; i < count; ++i) {
    CHECK(mine[i] == (long)i * ranks + rank);
    CHECK(!gets_sums || sums[i] == (long)i * ranks * ranks + ranks * (ranks - 1) / 2);
  }
  free(sums);
  free(mine);
}

static void sums(void) {
  for (int root = 0; root <= ranks; ++root) {
    sum_to(root, 3, 0);
    sum_to(root, 3, 1);
  }
  sum_to(ranks - 1, 40000, 0);
  sum_to(ranks, 40000, 1);
}

static void all_to_all(void) {
  int* sent = calloc(ranks, sizeof *sent);
  int* received = calloc(ranks, sizeof *received);
  for (int to = 0; to < ranks; ++to) sent[to] = rank * ranks + to;
  MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, WORLD);
  for (int from = 0; from < ranks; ++from) CHECK(received[from] == from * ranks + rank);
  free(received);
  free(sent);
}

static int reduced(int value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, WORLD);
  return value;
}

static void every_operation(void) {
  const int last = rank == ranks - 1;
  CHECK(reduced(-rank, MPI_MAX) == 0 && reduced(-rank, MPI_MIN) == 1 - ranks);
  CHECK(reduced(rank < 3 ? -2 : 1, MPI_PROD) == (ranks == 1 ? -2 : ranks == 2 ? 4 : -8));
  CHECK(reduced(rank + 1, MPI_LAND) && !reduced(!last, MPI_LAND));
  CHECK(reduced(last * 8, MPI_LOR) && !reduced(0, MPI_LOR));
  CHECK(!!reduced(rank + 1, MPI_LXOR) == ranks % 2);
  CHECK(reduced(last ? 6 : 7, MPI_BAND) == 6 && reduced(last ? 5 : 1, MPI_BOR) == 5);
  CHECK(reduced(9, MPI_BXOR) == ranks % 2 * 9);
}

static void other_types(void) {
  unsigned char small = rank == 0 ? 200 : 1;
  MPI_Allreduce(MPI_IN_PLACE, &small, 1, MPI_UNSIGNED_CHAR, MPI_MAX, WORLD);
  CHECK(small == 200);
  double complex turn = 1 + 2 * I;
  MPI_Allreduce(MPI_IN_PLACE, &turn, 1, MPI_C_DOUBLE_COMPLEX, MPI_SUM, WORLD);
  CHECK(creal(turn) == ranks && cimag(turn) == 2 * ranks);
  long double wide = 0.5L;
  MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
  CHECK(wide == 0.5L * ranks);
  bool any = rank == 0;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_C_BOOL, MPI_LOR, WORLD);
  CHECK(any);

  struct {
    double value;
    int index;
  } best[2] = {{rank, rank}, {3, rank}};
  MPI_Allreduce(MPI_IN_PLACE, best, 2, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
  CHECK(best[0].value == ranks - 1 && best[0].index == ranks - 1 && best[1].index == 0);
  int least[2] = {-rank, rank};
  MPI_Allreduce(MPI_IN_PLACE, least, 1, MPI_2INT, MPI_MINLOC, WORLD);
  CHECK(least[1] == ranks - 1);
}

static void same_bits_on_every_rank(void) {
  double sum = pow(-3.7, rank % 29) / 7;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  double first = sum;
  MPI_Bcast(&first, 1, MPI_DOUBLE, 0, WORLD);
  CHECK(first == sum);
}

/* What a rank sends after the barrier cannot arrive while this one has yet to enter it. */
static void barrier_holds_everyone(void) {
  for (int late = 0; late < ranks && ranks > 1; late += 1 + ranks / 4) {
    const int witness = (late + ranks / 2) % ranks;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == late) {
      MPI_Irecv(NULL, 0, MPI_INT, witness, 0, WORLD, &request);
      int done = 0;
      for (const double start = MPI_Wtime(); !done && MPI_Wtime() - start < 0.02;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      }
      CHECK(!done);
    }
    MPI_Barrier(WORLD);
    if (rank == witness) MPI_Send(NULL, 0, MPI_INT, late, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

RUN_CASES(CASE(broadcast_from_every_root), CASE(sums), CASE(all_to_all), CASE(every_operation),
          CASE(other_types), CASE(same_bits_on_every_rank), CASE(barrier_holds_everyone))
