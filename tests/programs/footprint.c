/* Uses the collectives that every program does, and prints what that took:
 *   "MEAN_RESIDENT_KIB FEWEST_DESCRIPTORS MOST_DESCRIPTORS RANKS_ON_THE_NETWORK
 * HEAD_PEAK_KIB" The last is of the process whose id is in HEAD. */
#include <fcntl.h>
#include <sys/socket.h>

#include "check.h"

static long kibibytes(const char* process, const char* field) {
  char line[256];
  long value = 0;
  snprintf(line, sizeof line, "/proc/%s/status", process);
  FILE* status = fopen(line, "re");
  while (fgets(line, sizeof line, status)) {
    if (strncmp(line, field, strlen(field)) == 0) value = strtol(line + strlen(field), NULL, 10);
  }
  fclose(status);
  return value;
}

static long over_all(long value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, op, WORLD);
  return value;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  int root = rank;
  MPI_Barrier(WORLD);
  MPI_Bcast(&root, 1, MPI_INT, 0, WORLD);
  CHECK(root == 0 && over_all(rank, MPI_SUM) == (long)ranks * (ranks - 1) / 2);

  long descriptors = 0;
  long connections = 0;
  for (int fd = 0; fd < 1024; ++fd) {
    struct sockaddr peer = {.sa_family = AF_UNIX};
    getpeername(fd, &peer, &(socklen_t){sizeof peer});
    connections += peer.sa_family != AF_UNIX;
    descriptors += fcntl(fd, F_GETFD) >= 0;
  }
  const long resident = over_all(kibibytes("self", "VmRSS:"), MPI_SUM) / ranks;
  const long fewest = over_all(descriptors, MPI_MIN);
  const long most = over_all(descriptors, MPI_MAX);
  const long leaders = over_all(connections > 0, MPI_SUM);
  const char* head = getenv("HEAD");
  if (rank == 0) {
    printf("%ld %ld %ld %ld %ld\n", resident, fewest, most, leaders,
           head ? kibibytes(head, "VmHWM:") : 0);
  }
  return MPI_Finalize();
}
