/* Rank 0 and rank 1 keep many messages under way at once, as they will on a slow link. */
#include "check.h"

static void every_message_keeps_its_own_bytes(void) {
  enum { kMessages = 200, kSize = 8000 };
  for (int i = 0; i < kMessages && rank < 2; ++i) {
    unsigned char* bytes = filled(kSize, rank == 0 ? i : -1);
    if (rank == 0) {
      MPI_Send(bytes, kSize, MPI_BYTE, 1, 0, WORLD);
    } else {
      MPI_Recv(bytes, kSize, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    CHECK(holds(bytes, 0, kSize, i));
    free(bytes);
  }
}

/* Rank 1 sends small messages while it fetches large ones. */
static void sends_pass_fetches(void) {
  enum { kRounds = 4, kSmallOnes = 20, kSmall = 200, kLarge = 100000 };
  for (int i = 0; i < kRounds && rank < 2; ++i) {
    unsigned char* large = filled(kLarge, rank == 0 ? i : -1);
    char small[kSmall] = "";
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
      MPI_Isend(large, kLarge, MPI_BYTE, 1, 0, WORLD, &request);
      for (int j = 0; j < kSmallOnes; ++j) {
        MPI_Recv(small, kSmall, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
      }
    } else {
      MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
      MPI_Irecv(large, kLarge, MPI_BYTE, 0, 0, WORLD, &request);
      for (int j = 0; j < kSmallOnes; ++j) MPI_Send(small, kSmall, MPI_BYTE, 0, 0, WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(holds(large, 0, kLarge, i));
    free(large);
  }
}

RUN_CASES(CASE(every_message_keeps_its_own_bytes), CASE(sends_pass_fetches))
