/* Survives a fault in a handler of its own, as a garbage collector does, and is then sent SIGABRT.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char* volatile page;

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)context;
  if (signal == SIGABRT) printf("sent by %s\n", info->si_pid == getpid() ? "itself" : "another");
  if (signal == SIGSEGV && info->si_addr == page) mprotect(page, 1, PROT_READ | PROT_WRITE);
}

int main(int argc, char** argv) {
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGABRT, &action, NULL);
  MPI_Init(&argc, &argv);
  for (int turn = 0; turn < 2; ++turn) {
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
  }
  raise(SIGABRT);
  puts("survived");
  return MPI_Finalize();
}
