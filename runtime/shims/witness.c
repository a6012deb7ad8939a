// Preloaded by minirun compare. When MPI_Init returns, it says which library that was. That times
// start-up alike under every launcher, and shows that the right library answered.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static int testify(void* function, int result) {
  Dl_info library;
  // The launcher's launcher/compare/run.cpp takes this line out of the output.
  if (result == 0 && dladdr(function, &library)) {
    dprintf(STDERR_FILENO, "minimpi-witness %s\n", library.dli_fname);
  }
  return result;
}

int MPI_Init(int* argc, char*** argv) {
  int (*real)(int*, char***) = dlsym(RTLD_NEXT, "MPI_Init");
  return testify(real, real(argc, argv));
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  int (*real)(int*, char***, int, int*) = dlsym(RTLD_NEXT, "MPI_Init_thread");
  return testify(real, real(argc, argv, required, provided));
}
