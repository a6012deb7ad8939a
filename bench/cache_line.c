/* What no MPI can beat: the time for one cache line to go from the first processor to the second.
 * Prints it as `measure` would. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "timing.h"

enum { kStride = 64 };

static atomic_long* mine;
static atomic_long* theirs;
static long trip;

static void bind_to_nth_processor(int n) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  int processor = 0;
  while (processor < CPU_SETSIZE - 1 && !(CPU_ISSET(processor, &set) && n-- == 0)) ++processor;
  CPU_ZERO(&set);
  CPU_SET(processor, &set);
  sched_setaffinity(0, sizeof set, &set);
}

static int round_trip(int size) {
  (void)size;
  atomic_store_explicit(mine, ++trip, memory_order_release);
  while (atomic_load_explicit(theirs, memory_order_acquire) != trip) continue;
  return 2;
}

static void echo_for_ever(void) {
  for (trip = 1;; ++trip) {
    while (atomic_load_explicit(mine, memory_order_acquire) != trip) continue;
    atomic_store_explicit(theirs, trip, memory_order_release);
  }
}

static double keep(double value) { return value; }

int main(void) {
  mine = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  theirs = mine + kStride;
  const pid_t echo = fork();
  bind_to_nth_processor(echo == 0);
  if (echo == 0) echo_for_ever();
  printf("latency:8 %f\n", microseconds_per_operation(round_trip, 8, 0.1, keep));
  return kill(echo, SIGKILL);
}
