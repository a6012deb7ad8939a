/* Each rank stays in a different call, on a communicator that numbers the world backwards. */
#include "check.h"

int main(int argc, char** argv) {
  MPI_Comm backwards = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_split(WORLD, 0, -rank, &backwards);
  MPI_Request requests[2];
  int answers[3] = {0, 0, 0};
  MPI_Irecv(NULL, 0, MPI_INT, 0, 5, backwards, &requests[0]);
  MPI_Irecv(NULL, 0, MPI_INT, 1, 5, backwards, &requests[1]);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 7, backwards, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Ssend(NULL, 0, MPI_INT, 0, 8, backwards);
  if (rank == 2) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  if (rank == 3) MPI_Waitany(2, requests, answers, MPI_STATUS_IGNORE);
  if (rank == 4) MPI_Waitsome(1, &requests[1], answers, answers + 1, MPI_STATUSES_IGNORE);
  while (rank == 5) MPI_Testall(1, requests, answers, MPI_STATUSES_IGNORE);
  /* Were it not for their kinds, these two would match. */
  if (rank == 6) MPI_Bcast(answers, 1, MPI_INT, 0, backwards);
  if (rank == 7) MPI_Scatter((int[8]){0}, 1, MPI_INT, answers, 1, MPI_INT, 0, backwards);
  for (;;) MPI_Iprobe(MPI_ANY_SOURCE, 9, backwards, answers, MPI_STATUS_IGNORE);
}
