# shellcheck shell=bash
# For the tests of who gets which signal, and how often.

# ./listener prints each signal's name as it comes, until there is a file `go`.
build_listener() {
  cc -D_GNU_SOURCE -o listener -x c - <<'C'
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  while (access("go", F_OK) != 0) {
    const int got = sigtimedwait(&all, NULL, &(struct timespec){0, 20000000});
    if (got > 0) printf("got %s\n", got == SIGRTMIN ? "RTMIN" : sigabbrev_np(got));
  }
}
C
}

# expect_once_each LISTENERS PID SIGNAL...: signals are passed on in order, so when a last one to PID
# has got through, so has any second copy of these.
expect_once_each() {
  local signal
  for signal in "${@:3}"; do eventually has_lines "$1" "got $signal"; done
  kill -RTMIN "$2"
  eventually has_lines "$1" 'got RTMIN'
  for signal in "${@:3}"; do expect_equal "$signal $(grep -c "got $signal" out)" "$signal $1"; done
}

# These processes and all below them, children first.
families_of() {
  local process
  for process; do
    # shellcheck disable=SC2046
    families_of $(pgrep -P "$process")
    echo "$process"
  done
}

# A witness that has a signal is about to be replaced, and a list made now would miss the next.
no_witness_has_a_signal() { [[ -z $(ps -C signal-witness -o state=,pending= | awk '$1 != "Z" && $2 ~ /[^0]/') ]]; }

# signal_families SIGNAL PID...: witnesses first, since a busy machine may hold the sender up for any
# time. Some, such as a worker, may have ended by then.
signal_families() {
  eventually no_witness_has_a_signal
  { pgrep -x signal-witness && families_of "${@:2}"; } | awk '!seen[$0]++' | xargs kill "-$1" 2>/dev/null || true
}

# The first of each agent's two processes, once it has started the second: until then it may still be
# loading, and die of a signal as any program would. From one listing, since workers come and go.
keepers() {
  ps -eo pid=,ppid=,args= |
    awk '/minirun --agent$/ { parent[$1] = $2; has_child[$2] }
      END { for (pid in parent) if (pid in has_child && !(parent[pid] in parent)) print pid }' | sort -n
}

# ./saver: on SIGTERM, rank 0 ends at once, and the others save once there is a file `go`.
build_saver() {
  minicc -o saver -x c - <<'C'
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static volatile sig_atomic_t told;
static void on_signal(int number) { told += number == SIGTERM; }
int main(void) {
  int rank = 0;
  setvbuf(stdout, NULL, _IOLBF, 0);
  signal(SIGTERM, on_signal);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  puts("ready");
  while (!told) usleep(10000);
  puts("told");
  if (rank == 0) return 0;
  while (access("go", F_OK) != 0) usleep(10000);
  printf("saved after %d signal\n", told);
  return 0;
}
C
}

# Outlasts a --kill-delay of 0.1 s, and the time that a signal is held. On a busy machine this can only let a fault pass unseen.
let_them_save() {
  eventually has_lines "$1" told
  sleep 2
  touch go
}
