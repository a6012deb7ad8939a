/* How every figure is timed, with MPI or without. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kWindow = 32, kBatches = 5 };

/* Does one step, and returns how many operations that was. */
typedef int Step(int size);
/* Gives every process the first one's value. */
typedef double Share(double value);

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline double microseconds_per_operation(Step* step, int size, long steps) {
  long operations = 0;
  const double start = now();
  for (long i = 0; i < steps; ++i) operations += step(size);
  return (now() - start) * 1e6 / (double)operations;
}

/* Warms up, for `budget` seconds and 128 steps, unless the steps take over a tenth of a second.
 * Then finds how many make a batch, if kBatches of them are to last about `budget` seconds. */
static inline long steps_per_batch(Step* step, int size, double budget, Share* share) {
  const double first = now();
  for (long steps = 1; share(now() - first) < (steps <= 64 ? 0.05 : budget); steps *= 2) {
    microseconds_per_operation(step, size, steps);
  }
  for (long steps = 1;; steps *= 2) {
    const double start = now();
    microseconds_per_operation(step, size, steps);
    if (share(now() - start) >= budget / kBatches / 2) return steps;
  }
}

static inline int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static inline double median(double* values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  return values[count / 2];
}
