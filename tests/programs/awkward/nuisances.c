/* What looks like a fault from outside: children that crash, signals, and alarming words. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <poll.h>
#include <sys/syscall.h>
#include "awkward.h"

static void await_child(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  say(1, "the child %s %d", WIFSIGNALED(status) ? "died of" : "returned",
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

int run_helper(const char* kind, const char* argument) {
  if (strcmp(kind, "work") == 0) {
    work_for((int)strtol(argument, NULL, 10));
    return 0;
  }
  if (strcmp(kind, "abort") == 0) abort();
  if (strcmp(kind, "singleton") != 0) return 3;
  int size = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Finalize();
  return size;
}

static void start_helper(const char* kind, char** environment, int milliseconds) {
  const pid_t child = fork();
  if (child == 0) {
    execle(own_path, own_path, "helper", kind, NULL, environment);
    _exit(127);
  }
  await_child(child);
  pause_for(milliseconds);
}

static void helper_fails(int milliseconds) { start_helper("exit", environ, milliseconds); }
static void helper_aborts(int milliseconds) { start_helper("abort", environ, milliseconds); }
static void singleton(int milliseconds) {
  /* Open MPI needs a home, and a place for files that no other cluster shares. */
  char* environment[] = {"HOME=/", "TMPDIR=/proc/self/cwd", "OMPI_MCA_pml=ob1", NULL};
  start_helper("singleton", environment, milliseconds);
}

static void fork_crashes(int milliseconds) {
  const pid_t child = fork();
  if (child == 0) {
    /* UCX's handler would print a stack, with addresses that differ from run to run. */
    close(2);
    pause_for(milliseconds);
    raise(SIGABRT);
    _exit(1);
  }
  await_child(child);
}

static void child_speaks_late(int milliseconds) {
  const pid_t child = fork();
  if (child == 0) {
    /* Hydra may leave the rank a zombie for as long as its output is open. */
    struct pollfd rank_ended = {(int)syscall(SYS_pidfd_open, getppid(), 0), POLLIN, 0};
    if (fork() != 0) _exit(0);
    while (poll(&rank_ended, 1, -1) < 0) continue;
    pause_for(milliseconds);
    say(1, "late words");
    _exit(0);
  }
  await_child(child);
}

/* As a checkpointer or a batch system's suspension does. */
static void stopped_and_continued(int milliseconds) {
  const pid_t child = fork();
  if (child == 0) {
    note_event("stopped");
    kill(getppid(), SIGSTOP);
    pause_for(milliseconds < 2000 ? milliseconds : 2000);
    kill(getppid(), SIGCONT);
    note_event("continued");
    _exit(0);
  }
  await_child(child);
}

static volatile sig_atomic_t caught;
static void catch_signal(int number) { caught = number; }

static void handle(int number) {
  const struct sigaction action = {.sa_handler = catch_signal};
  sigaction(number, &action, NULL);
}

void set_ticking(int on) {
  handle(SIGALRM);
  const struct timeval period = {0, on ? 10000 : 0};
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void nap(int number) {
  (void)number;
  const int saved_errno = errno;
  poll(NULL, 0, 80);
  errno = saved_errno;
}

void set_dozing(int on) {
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = nap, .sa_flags = SA_RESTART}, NULL);
  const struct timeval period = {0, on ? 2000 : 0};
  setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

static void handles_its_own_signals(int milliseconds) {
  static const int numbers[] = {SIGTERM, SIGINT, SIGUSR1, SIGPIPE, SIGSEGV};
  const int number = numbers[milliseconds % 5];
  struct sigaction before;
  sigaction(number, NULL, &before);
  handle(number);
  raise(number);
  sigaction(number, &before, NULL);
  say(1, "caught signal %d", caught);
  pause_for(milliseconds);
}

static void alarming_words(int milliseconds) {
  static const char* const words[] = {
      "Fatal error in MPI_Init: Other MPI error, error stack:",
      "Abort(1) on node 0 (rank 0 in comm 0): application called MPI_Abort(MPI_COMM_WORLD, 1)",
      "Segmentation fault (core dumped)",
      "./app: error while loading shared libraries: libm.so.6: cannot open shared object file",
      "UCX  ERROR connect(fd=7, dest_addr=192.0.2.2:40000) failed: No route to host",
      "ssh: connect to host node2 port 22: Connection refused",
      "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.",
      "*** An error occurred in MPI_Send",
  };
  dprintf(1 + milliseconds / 8 % 2, "%s\n", words[milliseconds % 8]);
  pause_for(milliseconds);
}

static void many_lines(int milliseconds) {
#ifdef OPEN_MPI
  const int lines = 30; /* its launcher breaks lines once 4 KiB are waiting */
#else
  const int lines = 300;
#endif
  for (int line = 0; line < lines; ++line) say(1 + line % 2, "%0*d", line % 100 + 1, line);
  pause_for(milliseconds);
}

/* Mostly asleep, so that many programs fit on few processors. */
static void computes(int milliseconds) {
  for (const double end = seconds_now() + milliseconds / 1000.0; seconds_now() < end;) {
    for (const double rest = seconds_now() + 0.001; seconds_now() < rest;) continue;
    pause_for(50);
  }
}

void filter_output(int milliseconds) {
  char command[100];
  snprintf(command, sizeof command, "sed -u 's/$/, filtered/'; sleep %de-3; echo %d filter done",
           milliseconds, rank);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) _exit(99);
  if (fork() == 0) {
    dup2(ends[0], 0);
    execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
  }
  dup2(ends[1], 1);
  close(ends[0]);
  close(ends[1]);
}

const struct habit nuisances[] = {
    {"a helper that fails", helper_fails},
    {"a helper that aborts", helper_aborts},
    {"a singleton MPI child", singleton},
    {"a fork that crashes", fork_crashes},
    {"a child that speaks late", child_speaks_late},
    {"being stopped and continued", stopped_and_continued},
    {"handling a signal", handles_its_own_signals},
    {"alarming words", alarming_words},
    {"many lines", many_lines},
    {"computing", computes},
};
const int nuisance_count = sizeof nuisances / sizeof nuisances[0];
