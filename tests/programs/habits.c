/* habits HABIT [ARGUMENT]
 *
 * Things that real programs do between MPI_Init and MPI_Finalize, and that a watcher could harm or
 * misread. Where a test must act first, the program says "ready" and waits for the file `go`. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static int rank;
static const char* argument = "";
static char large[32 << 20];

static int is_there(const char* file) { return access(file, F_OK) == 0; }

static void say(const char* text) {
  puts(text);
  fflush(stdout);
}

static void await_go(void) {
  say("ready");
  while (!is_there("go")) usleep(20000);
}

/* A stop by ptrace would end either of these early. */
static void sleep_in_the_kernel(void) {
  FILE* pipe = popen("sleep 7; cat >/dev/null", "w");
  struct epoll_event event;
  const int whole = rank == 0 ? write(fileno(pipe), large, 1 << 20) == 1 << 20
                              : epoll_wait(epoll_create1(0), &event, 1, 7000) == 0;
  say(whole ? "undisturbed" : "cut short");
  pclose(pipe);
}

static void run_a_child(void) {
  if (rank == 0) printf("the child %s\n", system(argument) == 0 ? "passed" : "failed");
}

static void grumble(void) {
  if (rank != 1) return;
  fputs("Fatal error in input deck, line 3\n", stderr);
  exit(3);
}

static void poll_for_a_stopped_rank(void) {
  int found = rank == 1;
  if (rank == 1) raise(SIGSTOP);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 9, MPI_COMM_WORLD);
  for (; !found; usleep(10000)) MPI_Iprobe(1, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The parent of a vfork sleeps uninterruptibly, as it would in a hung driver. */
static void block_in_the_kernel(void) {
  if (rank != 1) return;
  if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    await_go();       /* NOLINT(clang-analyzer-unix.Vfork) */
    _exit(0);
  }
}

/* Ten rounds a second, until the file `stop` exists. */
static void keep_in_touch(void) {
  for (int round = 0, stop = 0; !stop; ++round, usleep(100000)) {
    const int own = is_there("stop");
    MPI_Alltoall(large, 1, MPI_INT, large + 4096, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Allreduce(&own, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (round == 20) say("ready");
  }
}

/* Rank 1 is away while a long message comes, so the TCP window between the two fills. */
static void fill_the_window(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Isend(large, sizeof large, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    usleep(500000);
  } else if (rank == 1) {
    MPI_Irecv(large, sizeof large, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sleep(2);
    await_go();
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*act)(void);
  } habits[] = {
      {"sleep", sleep_in_the_kernel},    {"child", run_a_child},         {"grumble", grumble},
      {"poll", poll_for_a_stopped_rank}, {"block", block_in_the_kernel}, {"talk", keep_in_touch},
      {"fill-window", fill_the_window}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 2) argument = argv[2];
  MPI_Barrier(MPI_COMM_WORLD);
  for (size_t i = 0; i < sizeof habits / sizeof *habits; ++i) {
    if (strcmp(argv[1], habits[i].name) == 0) habits[i].act();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
