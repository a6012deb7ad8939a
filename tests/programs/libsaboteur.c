/* Preloaded, it harms the ranks listed in SABOTAGE_RANKS, such as "2,3".
 *
 * SABOTAGE=exit, stop, crash, hang, spin or assert acts inside socket(), and so inside any
 * MPI_Init. With ucx- in front, it acts as UCX starts, and so inside MPICH's and MVAPICH's alone.
 * With survey- in front, it acts as the network interfaces are listed.
 * SABOTAGE=ucx-garbage hands those a bad pointer, so that they crash in their own code.
 * SABOTAGE=pmi2 has them ask their launcher for a later protocol, as a build for Slurm does.
 * SABOTAGE=crash-early or exit-early acts when the library is loaded. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int* volatile nowhere = (int*)0x80;

static int asked_to(const char* place, const char* harm) {
  const char* rank = getenv("PMI_RANK");
  const char* victims = getenv("SABOTAGE_RANKS");
  const char* wanted = getenv("SABOTAGE");
  return rank && victims && wanted && strstr(victims, rank) &&
         strncmp(wanted, place, strlen(place)) == 0 && strcmp(wanted + strlen(place), harm) == 0;
}

__attribute__((constructor)) static void on_load(void) {
  if (asked_to("", "crash-early")) *nowhere = 1;
  if (asked_to("", "exit-early")) _exit(0);
}

__attribute__((always_inline)) static inline void do_harm(const char* place) {
  static int stops = 0;
  if (asked_to(place, "exit")) _exit(0);
  if (asked_to(place, "crash")) *nowhere = 2;
  if (asked_to(place, "stop") && stops++ == 0) raise(SIGSTOP);
  if (asked_to(place, "hang")) pause();
  while (asked_to(place, "spin")) continue;
  const int opened_device = 0;
  const int resolved_device = asked_to(place, "assert");
  assert(resolved_device == opened_device);
}

int socket(int domain, int type, int protocol) {
  do_harm("");
  return (int)syscall(SYS_socket, domain, type, protocol);
}

int ucp_worker_get_address(void* worker, void** address, size_t* length) {
  int (*real)(void*, void**, size_t*) = dlsym(RTLD_NEXT, "ucp_worker_get_address");
  do_harm("ucx-");
  const int status = real(worker, address, length);
  if (asked_to("ucx-", "garbage")) *address = nowhere;
  return status;
}

ssize_t write(int fd, const void* bytes, size_t size) {
  static const char init[] = "cmd=init pmi_version=1";
  static const char other[] = "cmd=init pmi_version=2 pmi_subversion=0\n";
  const int swap =
      size >= strlen(init) && memcmp(bytes, init, strlen(init)) == 0 && asked_to("", "pmi2");
  if (!swap) return syscall(SYS_write, fd, bytes, size);
  return syscall(SYS_write, fd, other, strlen(other)) < 0 ? -1 : (ssize_t)size;
}

int getifaddrs(void* list) {
  int (*real)(void*) = dlsym(RTLD_NEXT, "getifaddrs");
  do_harm("survey-");
  return real(list);
}
