/* misbehave RANK before|during|after ACTION [NUMBER]
 *
 * That rank, or with -1 each, does something before MPI_Init, between it and a barrier, or after
 * MPI_Finalize. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char* action;
static int number;

static int is(const char* name) { return strcmp(action, name) == 0; }

__attribute__((noinline)) static int recurse(volatile int depth) {
  return depth < 0 ? 0 : recurse(depth + 1) ^ depth;
}

/* Nearly always inside one MPI function, and getting on all the same. */
static void chatter(void) {
  const double start = MPI_Wtime();
  for (double own = 0, longest = 0; longest < number; own = MPI_Wtime() - start) {
    MPI_Allreduce(&own, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
}

__attribute__((noinline)) static void act(void) {
  static int* volatile bad_address = (int*)0x40;
  printf("about to %s\n", action);
  if (is("await")) fflush(stdout);
  if (is("exit")) exit(number);
  if (is("kill")) raise(number);
  if (is("crash")) *bad_address = 1;
  if (is("overflow")) number = recurse(0);
  if (is("sleep")) sleep(number);
  if (is("abort")) MPI_Abort(MPI_COMM_WORLD, number);
  if (is("send")) MPI_Send(&number, 1, MPI_INT, number, 0, MPI_COMM_WORLD);
  if (is("send-garbage")) MPI_Send(bad_address, 1, MPI_INT, number, 0, MPI_COMM_WORLD);
  if (is("receive")) MPI_Recv(NULL, 0, MPI_INT, number, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (const time_t start = time(NULL); is("compute") && time(NULL) - start <= number;) continue;
  if (is("chatter")) chatter();
  while (is("await") && access("go", F_OK) != 0) usleep(20000);
}

int main(int argc, char** argv) {
  const char* own = getenv("PMI_RANK");
  const long chosen = strtol(argv[1], NULL, 10);
  const char* moment = chosen == -1 || chosen == strtol(own ? own : "0", NULL, 10) ? argv[2] : "";
  action = argv[3];
  number = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0;

  if (strcmp(moment, "before") == 0) act();
  MPI_Init(&argc, &argv);
  if (strcmp(moment, "during") == 0) act();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (strcmp(moment, "after") == 0) act();
  return 0;
}
