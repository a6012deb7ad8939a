/* awkward SEED
 *
 * If AWKWARD_CUT is set, it is a command that cuts the network for as many milliseconds as its
 * argument says. Some programs have rank 0 run it. */
#include <mpi.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "awkward.h"

enum { kMostRanks = 8, kLongestMessage = 1 << 18 };

int rank;
const char* own_path;
static int size;
/* Every rank draws the same numbers from the first, and its own from the second. */
static uint64_t shared;
static uint64_t own;

static int below(uint64_t* state, int limit) {
  uint64_t mixed = *state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return (int)((mixed ^ mixed >> 31) % limit);
}

static int chance(uint64_t* state, int percent) { return below(state, 100) < percent; }

void say(int fd, const char* format, ...) {
  char line[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  dprintf(fd, "%d %s\n", rank, line);
}

double seconds_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void pause_for(int milliseconds) {
  struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
  while (nanosleep(&left, &left) != 0) continue;
}

/* Now and then it is longer than the 5 s after which a launcher starts to look. */
static int duration(void) {
  if (chance(&shared, 10)) return 5500 + below(&shared, 1500);
  return chance(&shared, 20) ? 1000 + below(&shared, 2500) : below(&shared, 400);
}

static void indulge(int milliseconds) {
  const struct habit* habit = chance(&own, 50) ? &system_calls[below(&own, system_call_count)]
                                               : &nuisances[below(&own, nuisance_count)];
  say(1, "%s for %d ms", habit->name, milliseconds);
  habit->act(milliseconds);
}

/* Every rank does something, and either all take equally long or each takes its own time. */
static void all_indulge(void) {
  const int milliseconds = duration();
  const int even = chance(&shared, 50);
  indulge(even || chance(&own, 50) ? milliseconds : below(&own, milliseconds + 1));
}

/* Each rank sends to every other. It naps between tests, as MPICH would spin in a blocking call. */
static void exchange(void) {
  static unsigned char sent[kLongestMessage];
  static unsigned char received[kMostRanks][kLongestMessage];
  const int length = chance(&shared, 30) ? kLongestMessage : 1 + below(&shared, 100);
  memset(sent, below(&own, 256), length);
  MPI_Request requests[2 * kMostRanks];
  MPI_Status statuses[2 * kMostRanks];
  for (int peer = 0; peer < size; ++peer) {
    MPI_Irecv(received[peer], length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[peer]);
    MPI_Isend(sent, length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[size + peer]);
  }
  for (int done = 0, tests = 1; !done; ++tests) {
    MPI_Testall(2 * size, requests, &done, statuses);
    if (tests % 8 == 0) pause_for(20);
  }
  unsigned sum = 0;
  for (int peer = 0; peer < size; ++peer) sum = sum * 31 + received[peer][length - 1];
  say(1, "exchanged %d bytes: %u", length, sum);
}

/* One rank blocks in MPI while the rank that it waits for is otherwise engaged. */
static void keep_waiting(void) {
  const int waiter = below(&shared, size);
  const int late = (waiter + 1) % size;
  const int milliseconds = chance(&shared, 15) ? duration() : below(&shared, 100);
  const int source = chance(&shared, 30) ? MPI_ANY_SOURCE : late;
  int value = below(&own, 1000);
  exchange();
  if (rank == late) {
    indulge(milliseconds);
    MPI_Send(&value, 1, MPI_INT, waiter, 1, MPI_COMM_WORLD);
  } else if (rank == waiter) {
    MPI_Recv(&value, 1, MPI_INT, source, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    say(1, "received %d", value);
  }
}

static void reduce_while_ticking(void) {
  int value = below(&own, 1000);
  set_ticking(1);
  exchange();
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  set_ticking(0);
  say(1, "reduced to %d under a timer", value);
}

/* It may fall on links that are up, or on their first use. */
static void exchange_in_an_outage(void) {
  const int milliseconds = 300 + below(&shared, 5000);
  if (rank == 0 && getenv("AWKWARD_CUT") != NULL) {
    char command[100];
    snprintf(command, sizeof command, "\"$AWKWARD_CUT\" %d", milliseconds);
    say(1, "an outage of %d ms: %d", milliseconds, system(command));
  }
  exchange();
}

int main(int argc, char** argv) {
  own_path = argv[0];
  if (argc == 3) return run_helper(argv[2]);
  const char* place = getenv("PMI_RANK");
  rank = place == NULL ? 0 : (int)strtol(place, NULL, 10);
  shared = strtoull(argv[1], NULL, 10) << 8;
  own = ~shared - rank;

  const int lingers = duration();
  if (chance(&own, 15)) filter_output(lingers);
  if (chance(&shared, 40)) all_indulge();
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > kMostRanks) MPI_Abort(MPI_COMM_WORLD, 2);
  if (chance(&shared, 60)) all_indulge();

  for (int steps = 1 + below(&shared, 3); steps > 0; --steps) {
    const int kind = below(&shared, 100);
    if (kind < 15) {
      exchange_in_an_outage();
    } else if (kind < 40) {
      keep_waiting();
    } else if (kind < 55) {
      reduce_while_ticking();
    } else {
      exchange();
      all_indulge();
    }
  }
  exchange();
  MPI_Finalize();

  if (chance(&shared, 30)) all_indulge();
  const int status = chance(&shared, 15) ? 1 + below(&shared, 100) : 0;
  say(1, "done");
  return rank == below(&shared, size) ? status : 0;
}
