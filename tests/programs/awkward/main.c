/* awkward SEED [DIRECTORY [LONG_WAIT MILLISECONDS]]
 *
 * The directory has two FIFOs: the ranks write `events`, and rank 0 reads `answers`. Without it,
 * the network is never cut and the job never suspended. A long wait is all that its program does,
 * since it runs with so little patience that the other habits would rightly be warned of. */
#include <fcntl.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "awkward.h"

int rank;
int size;
const char* own_path;
uint64_t shared;
uint64_t own;
int has_been_suspended;
static int events = -1;
static int answers = -1;

int below(uint64_t* state, int limit) {
  uint64_t mixed = *state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return (int)((mixed ^ mixed >> 31) % limit);
}

int chance(uint64_t* state, int percent) { return below(state, 100) < percent; }

/* Now and then it is longer than the 5 s after which a launcher starts to look. */
int duration(void) {
  if (chance(&shared, 10)) return 5500 + below(&shared, 1500);
  return chance(&shared, 20) ? 1000 + below(&shared, 2500) : below(&shared, 400);
}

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

void note_event(const char* event) {
  if (events >= 0) say(events, "%s %f", event, seconds_now());
}

void ask_for(const char* what, int milliseconds) {
  if (events < 0) return;
  say(events, "%s %de-3", what, milliseconds);
  char answer = 0;
  if (read(answers, &answer, 1) != 1) _exit(99);
}

static void open_fifos(const char* path) {
  const int directory = open(path, O_DIRECTORY);
  events = openat(directory, "events", O_WRONLY | O_CLOEXEC);
  answers = openat(directory, "answers", O_RDONLY | O_CLOEXEC);
  if (events < 0 || answers < 0) _exit(99);
  close(directory);
}

static int exit_status(void) {
#ifdef OPEN_MPI
  return 0; /* at any other, its launcher kills the ranks that are left */
#else
  const int status = chance(&shared, 15) ? 1 + below(&shared, 100) : 0;
  return rank == below(&shared, size) ? status : 0;
#endif
}

static void finish(void) {
  say(1, "done");
  note_event("done");
}

static void join(int level) {
  note_event("init");
  MPI_Init_thread(NULL, NULL, level, &level);
  note_event("ready");
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > kMostRanks) MPI_Abort(MPI_COMM_WORLD, 2);
}

static int thread_level(void) {
  return chance(&shared, 50) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
}

int main(int argc, char** argv) {
  own_path = argv[0];
  if (strcmp(argv[1], "helper") == 0) return run_helper(argv[2], argv[3]);
  const char* place = getenv("PMI_RANK");
  if (place == NULL) place = getenv("PMIX_RANK");
  rank = place == NULL ? 0 : (int)strtol(place, NULL, 10);
  shared = strtoull(argv[1], NULL, 10) << 8;
  own = ~shared - rank;
  if (argc > 2) open_fifos(argv[2]);
  note_event("started");

  if (argc > 4) {
    join(thread_level());
    wait_long(argv[3], (int)strtol(argv[4], NULL, 10));
    exchange();
    MPI_Finalize();
    finish();
    return 0;
  }

  const int lingers = duration();
  if (chance(&own, 15)) filter_output(lingers);
  if (chance(&shared, 40)) all_indulge();
  join(thread_level());
  if (chance(&shared, 40)) all_indulge();

  for (int steps = 1 + below(&shared, 3); steps > 0; --steps) take_a_step();
  exchange();
  MPI_Finalize();

  if (chance(&shared, 30)) all_indulge();
  finish();
  return exit_status();
}
