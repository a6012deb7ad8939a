/* Rank 1 starts a send to the last rank, and then stays out of MPI until a file named go exists. */
#include <unistd.h>

#include "check.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  if (rank == 1) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&rank, 1, MPI_INT, ranks - 1, 0, WORLD, &request);
    puts("called");
    while (access("go", F_OK) != 0) usleep(20000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (rank == ranks - 1) {
    int sender = 0;
    MPI_Recv(&sender, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(sender == 1);
    puts("delivered");
  }
  return MPI_Finalize();
}
