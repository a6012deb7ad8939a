/* What no MPI can beat: the time for one cache line to go from the first processor to the second.
 * Prints it as `measure latency` would. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kTrips = 200000, kStride = 64 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void bind_to_nth_processor(int n) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  int processor = 0;
  while (processor < CPU_SETSIZE - 1 && !(CPU_ISSET(processor, &set) && n-- == 0)) ++processor;
  CPU_ZERO(&set);
  CPU_SET(processor, &set);
  sched_setaffinity(0, sizeof set, &set);
}

int main(void) {
  atomic_int* lines = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const int child = fork() == 0;
  atomic_int* mine = child ? lines : lines + kStride;
  atomic_int* theirs = child ? lines + kStride : lines;
  bind_to_nth_processor(child);
  double start = 0;
  for (int trip = 1; trip <= 2 * kTrips; ++trip) {
    if (trip == kTrips) start = now();
    if (!child) atomic_store_explicit(mine, trip, memory_order_release);
    while (atomic_load_explicit(theirs, memory_order_acquire) != trip) continue;
    if (child) atomic_store_explicit(mine, trip, memory_order_release);
  }
  if (!child) printf("8 %f\ndone\n", (now() - start) / kTrips / 2 * 1e6);
  wait(NULL);
  return 0;
}
