/* Rank 3 sends to rank 1, once the file `go` is there. Nothing has linked them before. */
#include <unistd.h>

#include "check.h"

static void late_pair(void) {
  int value = rank;
  if (rank == 3) {
    printf("about to send\n");
    while (access("go", F_OK) != 0) usleep(20000);
    MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
  } else if (rank == 1) {
    MPI_Recv(&value, 1, MPI_INT, 3, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(value == 3);
  }
}

RUN_CASES(CASE(late_pair))
