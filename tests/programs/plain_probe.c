/* Looks for MPI as a library does that can live without it, and says what it finds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int*, char***) __attribute__((weak));
extern void mpi_barrier_(int*, int*) __attribute__((weak));

int main(void) {
  printf("weak %d %d, dlsym %d\n", MPI_Init != NULL, mpi_barrier_ != NULL,
         dlsym(RTLD_DEFAULT, "MPI_Init") != NULL);
  return 0;
}
