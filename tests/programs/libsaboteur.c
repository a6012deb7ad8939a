/* Preloaded, it harms the ranks listed in SABOTAGE_RANKS, such as "2,3".
 *
 * SABOTAGE=exit, stop, crash or hang acts inside socket(), and so inside MPI_Init.
 * SABOTAGE=crash-early or exit-early acts when the library is loaded. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int* volatile nowhere = (int*)0x80;

static int asked_to(const char* harm) {
  const char* rank = getenv("PMI_RANK");
  const char* victims = getenv("SABOTAGE_RANKS");
  const char* wanted = getenv("SABOTAGE");
  return rank && victims && wanted && strstr(victims, rank) && strcmp(wanted, harm) == 0;
}

__attribute__((constructor)) static void on_load(void) {
  if (asked_to("crash-early")) *nowhere = 1;
  if (asked_to("exit-early")) _exit(0);
}

int socket(int domain, int type, int protocol) {
  static int calls = 0;
  if (asked_to("exit")) _exit(0);
  if (asked_to("crash")) *nowhere = 2;
  if (asked_to("stop") && calls++ == 0) raise(SIGSTOP);
  if (asked_to("hang")) pause();
  return (int)syscall(SYS_socket, domain, type, protocol);
}
