/* Rank 0 sends rank 1 one buffer until it is registered, and so goes by a single RDMA read. The
 * last time, it waits for a file named go first. */
#include <unistd.h>

#include "check.h"

enum { kSize = 64 << 10, kTimes = 4 };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  unsigned char* bytes = filled(kSize, 0);
  for (int time = 1; time <= kTimes; ++time) {
    if (rank == 0 && time == kTimes) {
      puts("about to send");
      fflush(stdout);
      while (access("go", F_OK) != 0) usleep(20000);
    }
    if (rank == 0) MPI_Send(bytes, kSize, MPI_BYTE, 1, 0, WORLD);
    if (rank != 1) continue;
    memset(bytes, 0, kSize);
    MPI_Recv(bytes, kSize, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(holds(bytes, 0, kSize, 0));
  }
  if (rank == 1) puts("delivered");
  free(bytes);
  return MPI_Finalize();
}
