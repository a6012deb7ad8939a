/* Once a file named go exists, rank 0 sends rank 1 a message that is long enough to go by RDMA
 * read. */
#include <unistd.h>

#include "check.h"

enum { kSize = 2 << 20 };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  unsigned char* bytes = filled(kSize, rank);
  MPI_Barrier(WORLD);
  if (rank == 0) {
    puts("about to send");
    fflush(stdout);
    while (access("go", F_OK) != 0) usleep(20000);
    MPI_Send(bytes, kSize, MPI_BYTE, 1, 0, WORLD);
  } else if (rank == 1) {
    MPI_Recv(bytes, kSize, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(holds(bytes, 0, kSize, 0));
    puts("delivered");
  }
  free(bytes);
  return MPI_Finalize();
}
