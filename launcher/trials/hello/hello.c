// The hello-world of trials: MPI_Init, a ring and MPI_Finalize, on an MPI of any ABI.
//
//   minimpi-hello LIBRARY RANKS[:SENDER:RECEIVER:BYTES] [RESOURCE...]
//
// It first raises each numbered resource limit as far as it may. It says when it has started, and
// when its messages have gone round. With 0 for RANKS, any number will do. Given a message, it
// sends one of that size round the ring too, and between those two ranks if it has them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "launcher/trials/hello/apart.h"

// A handle is an int in MPICH's ABI and a pointer in the others. A register holds either.
typedef uintptr_t handle;

struct abi {
  handle world;
  handle byte;
};

// The longer one is past every eager limit that matters, and past any MTU.
static const int kSizes[] = {8, 256 << 10};
static char host[256];

static void give_up(const char* reason) {
  fprintf(stderr, "hello: on %s, %s\n", host, reason);
  exit(1);
}

// By the global scope, so that a profiler or any other preload gets the call as it would.
static void* function(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == NULL) give_up(dlerror());
  return address;
}

static struct abi abi_of(const char* library) {
  if (strstr(library, "libmpi_abi.so") != NULL) return (struct abi){0x101, 0x247};
  void* world = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
  if (world != NULL) return (struct abi){(handle)world, (handle)function("ompi_mpi_byte")};
  return (struct abi){0x44000000, 0x4c00010d};
}

static void exchange(struct abi abi, int rank, int to, int from, int size) {
  int (*sendrecv)(const void*, int, handle, int, int, void*, int, handle, int, int, handle, void*) =
      function("MPI_Sendrecv");
  char* sent = malloc(2 * (size_t)size);
  if (sent == NULL) give_up("there is no memory for a message");
  char* received = sent + size;
  uint64_t status[8];
  memset(sent, rank + 1, size);
  received[size - 1] = (char)from;
  sendrecv(sent, size, abi.byte, to, 0, received, size, abi.byte, from, 0, abi.world, status);
  if (received[size - 1] != (char)(from + 1)) give_up("a message did not arrive whole");
  free(sent);
}

static void pass_round(struct abi abi, int rank, int ranks, const char* message) {
  const int next = (rank + 1) % ranks;
  const int before = (rank + ranks - 1) % ranks;
  for (size_t i = 0; i < sizeof kSizes / sizeof *kSizes; ++i) {
    exchange(abi, rank, next, before, kSizes[i]);
  }
  int sender = 0, receiver = 0, size = 0;
  if (sscanf(message, "%*d:%d:%d:%d", &sender, &receiver, &size) != 3 || size <= 0) return;
  exchange(abi, rank, next, before, size);
  const int partner = sender + receiver - rank;
  if ((rank == sender || rank == receiver) && partner < ranks) {
    exchange(abi, rank, partner, partner, size);
  }
}

// The loader only warns of a preload that it cannot find, where the program itself would not start.
static void require_libraries(void) {
  char* list = getenv("MINIMPI_HELLO_NEEDS");
  for (char* name = NULL; (name = strsep(&list, ":")) != NULL;) {
    if (*name != '\0' && dlopen(name, RTLD_LAZY) == NULL) give_up(dlerror());
  }
}

int main(int argc, char** argv) {
  gethostname(host, sizeof host - 1);
  if (argc < 3) give_up("this is for minirun's trials");
  if (argc > 4 && strcmp(argv[1], "apart") == 0) start_apart(argv);
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("minimpi-hello started on %s\n", host);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int i = 3; i < argc; ++i) {
    struct rlimit limit;
    getrlimit(atoi(argv[i]), &limit);
    setrlimit(atoi(argv[i]), &(struct rlimit){limit.rlim_max, limit.rlim_max});
  }

  require_libraries();
  if (dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL) == NULL) give_up(dlerror());
  const struct abi abi = abi_of(argv[1]);
  int (*init)(int*, char***) = function("MPI_Init");
  int (*comm_rank)(handle, int*) = function("MPI_Comm_rank");
  int (*comm_size)(handle, int*) = function("MPI_Comm_size");
  int (*barrier)(handle) = function("MPI_Barrier");
  int (*finalize)(void) = function("MPI_Finalize");

  int rank = 0, ranks = 0;
  if (init(&argc, &argv) != 0) give_up("MPI_Init has failed");
  comm_rank(abi.world, &rank);
  comm_size(abi.world, &ranks);
  if (atoi(argv[2]) != 0 && ranks != atoi(argv[2])) give_up("the ranks have not found each other");
  pass_round(abi, rank, ranks, argv[2]);
  barrier(abi.world);
  printf("minimpi-hello passed among %d\n", ranks);
  return finalize();
}
