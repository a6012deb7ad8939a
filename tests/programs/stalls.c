/* stalls KIND SEED MILLISECONDS, on three ranks or more.
 *
 * Stalls for ever, or keeps ranks waiting for that long in a healthy way that looks like a stall.
 * The seed chooses the guilty rank, and how the others wait for it. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

/* Says which rank is wrong, or -1 if no one rank is, and on which line a report should find it. */
#define HERE (printf("planted %d stalls.c:%d\n", guilty, __LINE__), fflush(stdout))
#define PLANT(call) (HERE, call)
#define IGNORE MPI_STATUS_IGNORE

enum { kUnsent = 1, kResult, kPieces = 15, kMessages = 5 };

static unsigned seed;
static int guilty;
static double length; /* of a healthy wait, in seconds */
static char path[64]; /* of this job's own file */
static int in, out;

/* Every rank must draw as often as the others. */
static int below(int limit) { return rand_r(&seed) / 16 % limit; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void rest(double seconds) {
  if (seconds > 0) usleep((useconds_t)(seconds * 1e6));
}

static void compute(double seconds) {
  static volatile double sum;
  for (const double end = now() + seconds; now() < end;) {
    for (int i = 0; i < 100000; ++i) sum = sum / 2 + i;
  }
}

static void send_to_the_others(void) {
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer != rank) MPI_Send(&out, 1, MPI_INT, peer, kResult, WORLD);
  }
}

/* Where the others wait for the guilty rank. */
static void meet(int way) {
  if (way == 0) MPI_Barrier(WORLD);
  if (way == 1) MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, WORLD);
  if (way == 2) MPI_Bcast(&in, 1, MPI_INT, guilty, WORLD);
  if (way == 3 && rank == guilty) send_to_the_others();
  if (way == 3 && rank != guilty) MPI_Recv(&in, 1, MPI_INT, guilty, kResult, WORLD, IGNORE);
}

/* Blocked outside MPI. */

static void read_input(void) {
  char line[80];
  CHECK(PLANT(fgets(line, sizeof line, stdin)) != NULL);
}

static void open_a_fifo(void) {
  CHECK(mkfifo(path, 0600) == 0);
  PLANT(open(path, O_RDONLY));
}

static void take_a_held_lock(void) {
  const int file = open(path, O_CREAT | O_RDWR, 0600);
  if (rank == (guilty + 1) % ranks) CHECK(flock(file, LOCK_EX) == 0);
  MPI_Barrier(WORLD);
  if (rank == guilty) PLANT(flock(file, LOCK_EX));
}

static void run_a_blocked_child(void) {
  char command[80];
  snprintf(command, sizeof command, "cat %s", path);
  CHECK(mkfifo(path, 0600) == 0);
  CHECK(PLANT(system(command)) == 0);
}

/* Another rank listens, and never answers. */
static void ask_a_server(void) {
  const int server = (guilty + 1) % ranks;
  const int end = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t bytes = sizeof address;
  if (rank == server) {
    CHECK(bind(end, (struct sockaddr*)&address, bytes) == 0 && listen(end, 1) == 0);
    getsockname(end, (struct sockaddr*)&address, &bytes);
  }
  MPI_Bcast(&address, sizeof address, MPI_BYTE, server, WORLD);
  if (rank != guilty) return;
  CHECK(connect(end, (struct sockaddr*)&address, bytes) == 0);
  PLANT(recv(end, &in, sizeof in, 0));
}

static void* lock_the_mutex(void* mutex) {
  PLANT(pthread_mutex_lock(mutex));
  return NULL;
}

static void join_a_blocked_thread(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, lock_the_mutex, &mutex);
  pthread_join(thread, NULL);
}

static void open_a_log(void) {
  CHECK(mkfifo(path, 0600) == 0);
  PLANT(open(path, O_WRONLY));
}

static void block_at_exit(void) { atexit(open_a_log); }

static void never_converge(void) {
  static volatile double residual = 2;
  for (HERE; residual > 0.5;) residual = residual / 2 + 0.5;
}

/* Stalled in MPI. */

static void poll_in_vain(void) {
  const int by_probe = below(2);
  const double nap = below(2) * 0.01;
  int done = 0;
  if (by_probe) {
    for (HERE; !done; rest(nap)) MPI_Iprobe(PREVIOUS, kUnsent, WORLD, &done, IGNORE);
  } else {
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, PREVIOUS, kUnsent, WORLD, &request);
    for (HERE; !done; rest(nap)) MPI_Test(&request, &done, IGNORE);
  }
}

static void all_poll_in_vain(void) {
  guilty = -1;
  poll_in_vain();
}

static void* await_work(void* unused) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  while (out == 0) pthread_cond_wait(&work, &mutex);
  return unused;
}

static void cycle_beside_a_thread(void) {
  pthread_t thread;
  if (rank == guilty) pthread_create(&thread, NULL, await_work, NULL);
  PLANT(MPI_Recv(&in, 1, MPI_INT, PREVIOUS, kUnsent, WORLD, IGNORE));
}

#ifndef MINIMPI /* which has no windows or files */
static MPI_Win make_window(void) {
  MPI_Win window;
  int* cells = NULL;
  MPI_Win_allocate(64, sizeof *cells, MPI_INFO_NULL, WORLD, &cells, &window);
  return window;
}

static void skip_a_fence(void) {
  MPI_Win window = make_window();
  MPI_Win_fence(0, window);
  MPI_Put(&out, 1, MPI_INT, NEXT, 0, 1, MPI_INT, window);
  if (rank == guilty) PLANT(MPI_Barrier(WORLD));
  if (rank != guilty) MPI_Win_fence(0, window);
  if (rank != guilty) MPI_Barrier(WORLD);
}

static void skip_a_write(void) {
  MPI_File file;
  MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (rank == guilty) PLANT(MPI_Barrier(WORLD));
  if (rank != guilty) MPI_File_write_at_all(file, rank * sizeof out, &out, 1, MPI_INT, IGNORE);
  if (rank != guilty) MPI_Barrier(WORLD);
  MPI_File_close(&file);
}

/* An MPI may put off taking a lock until something has to be done under it. */
static void lock_and_write(int target, MPI_Win window) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
  MPI_Put(&out, 1, MPI_INT, target, 0, 1, MPI_INT, window);
  MPI_Win_flush(target, window);
}

static void keep_a_window_lock(void) {
  MPI_Win window = make_window();
  const int target = below(ranks);
  if (rank == guilty) lock_and_write(target, window);
  MPI_Barrier(WORLD);
  if (rank == guilty) PLANT(MPI_Barrier(WORLD));
  if (rank == guilty) return;
  lock_and_write(target, window);
  MPI_Win_unlock(target, window);
  MPI_Barrier(WORLD);
}
#endif

/* Healthy. */

/* The writer is no child of the rank's, so that only the bytes show that it gets on. */
static void read_a_trickle(void) {
  CHECK(mkfifo(path, 0600) == 0);
  const pid_t child = fork();
  if (child == 0) {
    if (fork() != 0) _exit(0);
    const int output = open(path, O_WRONLY);
    for (int piece = 0; piece < kPieces && write(output, ".", 1) == 1; ++piece) {
      rest(length / kPieces);
    }
    _exit(0);
  }
  waitpid(child, NULL, 0);
  const int input = open(path, O_RDONLY);
  while (read(input, &in, 1) == 1) continue;
}

static void master_computes(void) { compute(length); }
static void master_sleeps(void) { rest(length); }

static void run_a_working_child(void) {
  char command[100];
  const char* work = below(2) ? "sleep 1000" : "sh -c 'while :; do :; done'";
  snprintf(command, sizeof command, "timeout --foreground %f %s || true", length, work);
  if (below(2)) {
    CHECK(system(command) == 0);
    return;
  }
  FILE* output = popen(command, "r");
  CHECK(output != NULL && fgetc(output) == EOF && pclose(output) == 0);
}

static void write_a_checkpoint(void) {
  static const char piece[1 << 16];
  const int file = open(path, O_CREAT | O_WRONLY, 0600);
  for (const double end = now() + length; now() < end; rest(length / kPieces)) {
    CHECK(write(file, piece, sizeof piece) > 0 && fdatasync(file) == 0);
  }
}

/* Every rank polls. One of them sends now and then, and does `between` after each of its polls. */
static void poll_slowly(int messages, double nap, void (*between)(double)) {
  const int by_probe = below(2);
  for (int message = 0; message < messages; ++message) {
    int done = 0;
    if (rank == guilty) {
      for (const double end = now() + length / messages; now() < end; between(nap)) {
        MPI_Iprobe(NEXT, kUnsent, WORLD, &done, IGNORE);
      }
      send_to_the_others();
    } else if (by_probe) {
      for (; !done; rest(nap)) MPI_Iprobe(guilty, kResult, WORLD, &done, IGNORE);
      MPI_Recv(&in, 1, MPI_INT, guilty, kResult, WORLD, IGNORE);
    } else {
      MPI_Request request;
      MPI_Irecv(&in, 1, MPI_INT, guilty, kResult, WORLD, &request);
      for (; !done; rest(nap)) MPI_Test(&request, &done, IGNORE);
    }
  }
}

static void spin_on_polls(void) { poll_slowly(kMessages, 0, rest); }
static void sleep_between_polls(void) { poll_slowly(kMessages, 0.01, rest); }
static void work_between_polls(void) { poll_slowly(1, below(2) ? 0.001 : 0.02, compute); }

static const struct Kind {
  const char* name;
  void (*run)(void);
  enum { kGuilty, kAll } runs_on;
} kinds[] = {
    {"stdin", read_input, kGuilty},
    {"fifo", open_a_fifo, kGuilty},
    {"flock", take_a_held_lock, kAll},
    {"child", run_a_blocked_child, kGuilty},
    {"socket", ask_a_server, kAll},
    {"mutex", join_a_blocked_thread, kGuilty},
    {"exit-handler", block_at_exit, kGuilty},
    {"loop", never_converge, kGuilty},
    {"one-polls", poll_in_vain, kGuilty},
    {"all-poll", all_poll_in_vain, kAll},
    {"idle-thread", cycle_beside_a_thread, kAll},
#ifndef MINIMPI
    {"skipped-fence", skip_a_fence, kAll},
    {"skipped-write", skip_a_write, kAll},
    {"window-lock", keep_a_window_lock, kAll},
#endif
    {"healthy-trickle", read_a_trickle, kGuilty},
    {"healthy-master-computes", master_computes, kGuilty},
    {"healthy-master-sleeps", master_sleeps, kGuilty},
    {"healthy-child", run_a_working_child, kGuilty},
    {"healthy-checkpoint", write_a_checkpoint, kGuilty},
    {"healthy-spinning-polls", spin_on_polls, kAll},
    {"healthy-sleeping-polls", sleep_between_polls, kAll},
    {"healthy-working-polls", work_between_polls, kAll},
};

static const struct Kind* kind_named(const char* name) {
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; ++i) {
    if (strcmp(name, kinds[i].name) == 0) return &kinds[i];
  }
  fprintf(stderr, "stalls: there is no kind %s\n", name);
  exit(2);
}

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const struct Kind* kind = kind_named(argv[1]);
  seed = strtoul(argv[2], NULL, 10);
  length = strtod(argv[3], NULL) / 1000;
  snprintf(path, sizeof path, "stall.%u", seed);

  const int wanted = kind->run == cycle_beside_a_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  int level = 0;
  MPI_Init_thread(&argc, &argv, wanted, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  /* Only rank 0 is given the launcher's input. */
  guilty = kind->run == read_input ? 0 : below(ranks);
  const int way = below(4);
  if (rank == 0) unlink(path);
  MPI_Barrier(WORLD);
  if (rank == 0) puts("begun");
  fflush(stdout);

  /* Most MPIs spin while they wait. Making them nap, by a signal, would change their stacks. */
  if (rank != guilty) setpriority(PRIO_PROCESS, 0, 10);
  if (kind->runs_on == kAll || rank == guilty) kind->run();
  meet(way);
  MPI_Finalize();
  return 0;
}
