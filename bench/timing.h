/* How every figure is timed, with MPI or without. */
#include <stdlib.h>
#include <time.h>

enum { kWindow = 32, kBatches = 5 };

/* Does one step, and returns how many operations that was. */
typedef int Step(int size);
/* Gives every process the first one's value. */
typedef double Share(double value);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* The median of several batches. Finding a batch size that lasts long enough is the warm-up. */
static inline double microseconds_per_operation(Step* step, int size, double budget, Share* share) {
  double batches[kBatches];
  long steps = 1;
  step(size);
  for (int kept = 0; kept < kBatches;) {
    long operations = 0;
    const double start = now();
    for (long i = 0; i < steps; ++i) operations += step(size);
    const double elapsed = share(now() - start);
    if (kept == 0 && elapsed < budget / kBatches / 2) {
      steps *= 2;
    } else {
      batches[kept++] = elapsed / (double)operations;
    }
  }
  qsort(batches, kBatches, sizeof *batches, ascending);
  return batches[kBatches / 2] * 1e6;
}
