/* A user's own profiler. It counts sends, and at the end adds them up with MPI. */
#include <mpi.h>
#include <stdio.h>

static int sends;

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  const int result = PMPI_Send(data, count, type, peer, tag, comm);
  ++sends;
  return result;
}

int MPI_Finalize(void) {
  int total = 0;
  PMPI_Allreduce(&sends, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d sends\n", total);
  return PMPI_Finalize();
}
