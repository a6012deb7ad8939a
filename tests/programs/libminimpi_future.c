/* Stands in for a later release of the library, of which we know only what is frozen: its Hello. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct __attribute__((packed)) Hello {
  uint32_t frame_length;
  char magic[8];
  uint32_t protocol;
  char secret[32];
  int32_t rank;
  uint32_t version_length;
  char version[5];
  uint32_t path_length;
  char path[8];
};

__attribute__((constructor)) static void on_load(void) {
  const char* agent = getenv("MINIMPI_AGENT");
  const char* rank = getenv("MINIMPI_RANK");
  const char* secret = getenv("MINIMPI_SECRET");
  if (!agent || !rank || !secret) _exit(1);
  struct Hello hello = {sizeof hello - 4, "minimpi", 999,       "", (int)strtol(rank, NULL, 10), 5,
                        "9.0.0",          8,         "/opt/new"};
  memcpy(hello.secret, secret, sizeof hello.secret);

  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path + 1, agent, sizeof address.sun_path - 2);
  const int link = socket(AF_UNIX, SOCK_STREAM, 0);
  const socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(agent);
  char answer = 0;
  if (connect(link, (struct sockaddr*)&address, size) == 0 &&
      write(link, &hello, sizeof hello) > 0) {
    recv(link, &answer, 1, 0);
  }
  _exit(1);
}
