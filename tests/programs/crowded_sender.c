/* Rank 0 has all of its send buffers out to peers that are cut off, while the last rank sends it
 * more than its credits allow. The file `cut` says that they are. */
#include <unistd.h>

#include "check.h"

enum { kSize = 8000, kEach = 28, kFlood = 100 };

static void await(const char* file) {
  while (access(file, F_OK) != 0) usleep(20000);
}

static void credits_come_back(void) {
  static char bytes[kSize];
  const int last = ranks - 1;
  MPI_Request* requests = calloc((size_t)ranks * kEach, sizeof *requests);
  int count = 0;
  for (int peer = 1; peer < ranks; ++peer) {
    if (rank == 0) MPI_Ssend(bytes, 1, MPI_BYTE, peer, 0, WORLD);
    if (rank == peer) MPI_Recv(bytes, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 0) {
    printf("linked\n");
    await("cut");
    for (int i = 0; i < kEach * (last - 1); ++i) {
      MPI_Isend(bytes, kSize, MPI_BYTE, 1 + i / kEach, 0, WORLD, &requests[count++]);
    }
    fclose(fopen("crowded", "w"));
    static char flood[kSize];
    for (int i = 0; i < kFlood; ++i) {
      MPI_Recv(flood, kSize, MPI_BYTE, last, 0, WORLD, MPI_STATUS_IGNORE);
    }
    printf("received\n");
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  } else if (rank == last) {
    await("crowded");
    for (int i = 0; i < kFlood; ++i) MPI_Send(bytes, kSize, MPI_BYTE, 0, 0, WORLD);
  } else {
    for (int i = 0; i < kEach; ++i) {
      MPI_Recv(bytes, kSize, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
  }
  free(requests);
}

RUN_CASES(CASE(credits_come_back))
