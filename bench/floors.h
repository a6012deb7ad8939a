/* What no MPI can beat, between two processes that map one file: passing a cache line, and passing
 * a buffer by one plain copy. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "timing.h"

enum { kLongestPlainCopy = 4 << 20 };

static struct End {
  _Alignas(4096) atomic_long turns;
  _Alignas(4096) char buffer[kLongestPlainCopy];
} * own_end, *other_end;

static void map_ends(const char* file, int rank) {
  const int descriptor = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (ftruncate(descriptor, 2 * sizeof(struct End)) != 0) perror(file), exit(1);
  struct End* ends =
      mmap(NULL, 2 * sizeof *ends, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  own_end = memset(ends + rank, 1, sizeof *ends);
  other_end = ends + 1 - rank;
  atomic_store(&own_end->turns, 0);
}

static void pass_turn(void) {
  static long passed;
  atomic_store_explicit(&own_end->turns, ++passed, memory_order_release);
}

static void await_turn(void) {
  static long seen;
  ++seen;
  while (atomic_load_explicit(&other_end->turns, memory_order_acquire) < seen) continue;
}
