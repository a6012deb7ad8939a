/* Rank 0 sends rank 1 many different messages, faster than a link can carry them. */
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

RUN_CASES(CASE(every_message_keeps_its_own_bytes))
