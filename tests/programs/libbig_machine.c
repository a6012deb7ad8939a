// Preloaded, it lets a launcher bind ranks to processors that this machine lacks, those of the
// topology in HWLOC_SYNTHETIC. Each process's binding goes to the file $BINDINGS/PID instead.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* set) {
  (void)pid;
  memset(set, 0xff, size);
  return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* set) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d", getenv("BINDINGS"), pid != 0 ? pid : getpid());
  FILE* file = fopen(path, "w");
  if (file == NULL) return -1;
  for (size_t processor = 0; processor < size * 8; ++processor) {
    if (CPU_ISSET_S(processor, size, set)) fprintf(file, " %zu", processor);
  }
  return fclose(file);
}
