/* Enough long messages in a row that every way of copying them is tried, each with new contents. */
#include <unistd.h>

#include "check.h"

enum { kRepeats = 16 };

static void repeat(void (*pass)(unsigned char* out, unsigned char* in, int size)) {
  static const int kSizes[] = {5000, 70001, 140000, 600007};
  for (size_t kind = 0; kind < sizeof kSizes / sizeof *kSizes; ++kind) {
    const int size = kSizes[kind];
    unsigned char* out = filled(size + kRepeats, rank);
    unsigned char* expected = filled(size + kRepeats, PREVIOUS);
    unsigned char* in = calloc(size + 2 * kRepeats + 1, 1);
    for (long i = 0; i < kRepeats; ++i) {
      pass(out + i, in + 2 * i, size);
      CHECK(memcmp(in + 2 * i, expected + i, size) == 0 && in[2 * i + size] == 0);
    }
    free(out);
    free(expected);
    free(in);
  }
}

static void in_turn(unsigned char* out, unsigned char* in, int size) {
  if (rank == 0) MPI_Send(out, size, MPI_BYTE, NEXT, 0, WORLD);
  MPI_Recv(in, size, MPI_BYTE, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_Send(out, size, MPI_BYTE, NEXT, 0, WORLD);
}

static void at_once(unsigned char* out, unsigned char* in, int size) {
  MPI_Sendrecv(out, size, MPI_BYTE, NEXT, 0, in, size, MPI_BYTE, PREVIOUS, 0, WORLD,
               MPI_STATUS_IGNORE);
}

/* The sender helps for a moment, and then leaves the rest to the receiver. */
static void between_other_work(unsigned char* out, unsigned char* in, int size) {
  MPI_Request request = MPI_REQUEST_NULL;
  for (int sender = 0; sender < ranks; ++sender) {
    if (rank == sender) MPI_Isend(out, size, MPI_BYTE, NEXT, 0, WORLD, &request);
    for (int tests = 1, done = rank != sender; !done; ++tests) {
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (tests % 40 == 0) usleep(200);
    }
    if (PREVIOUS == sender) MPI_Recv(in, size, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void passed_round(void) { repeat(in_turn); }
static void exchanged(void) { repeat(at_once); }
static void left_to_the_receiver(void) { repeat(between_other_work); }

/* Several blocks through the bounce buffers, or several pieces between nodes; the last is short. */
static void long_reductions(void) {
  enum { kCount = 300007 };
  long* mine = calloc(kCount, sizeof *mine);
  long* sums = calloc(kCount, sizeof *sums);
  for (int way = 0; way < 4; ++way) {
    for (long i = 0; i < kCount; ++i) sums[i] = mine[i] = i * (rank + 1) + way;
    const int gets_result = way < 2 || rank == ranks - 1;
    const void* input = way % 2 == 1 && gets_result ? MPI_IN_PLACE : mine;
    if (way < 2) MPI_Allreduce(input, sums, kCount, MPI_LONG, MPI_SUM, WORLD);
    if (way >= 2) MPI_Reduce(input, sums, kCount, MPI_LONG, MPI_SUM, ranks - 1, WORLD);
    for (long i = 0; i < kCount && gets_result; ++i) {
      CHECK(sums[i] == i * ranks * (ranks + 1) / 2 + (long)way * ranks);
    }
  }
  free(mine);
  free(sums);
}

RUN_CASES(CASE(passed_round), CASE(exchanged), CASE(left_to_the_receiver), CASE(long_reductions))
