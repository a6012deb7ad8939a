/* bare_socket listen|ADDRESS SECONDS KIND:SIZE...
 *
 * What `measure` does for latency and streaming, over one polled TCP socket and with no MPI. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "timing.h"

enum { kPort = 18600 };

static int calls; /* the end that made the connection, and prints */
static int peer;
static char* out;
static char* in;

static void transfer(int sending, void* bytes, ssize_t size) {
  for (ssize_t done = 0; done < size;) {
    const ssize_t count = sending ? send(peer, (char*)bytes + done, size - done, MSG_DONTWAIT)
                                  : recv(peer, (char*)bytes + done, size - done, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) exit(1);
    if (count > 0) done += count;
  }
}

static double share(double value) {
  transfer(calls, &value, sizeof value);
  return value;
}

static int latency(int size) {
  transfer(calls, calls ? out : in, size);
  transfer(!calls, calls ? in : out, size);
  return 2;
}

static int streaming(int size) {
  for (int i = 0; i < kWindow; ++i) transfer(calls, calls ? out : in, size);
  transfer(!calls, in, 1);
  return kWindow;
}

static void join(const char* host) {
  const int on = 1;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(kPort)};
  peer = socket(AF_INET, SOCK_STREAM, 0);
  calls = inet_pton(AF_INET, host, &address.sin_addr);
  if (calls) {
    while (connect(peer, (struct sockaddr*)&address, sizeof address) != 0) usleep(10000);
  } else {
    setsockopt(peer, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(peer, (struct sockaddr*)&address, sizeof address) != 0 || listen(peer, 1) != 0) {
      exit(1);
    }
    peer = accept(peer, NULL, NULL);
  }
  setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

int main(int argc, char** argv) {
  join(argv[1]);
  for (int i = 3; i < argc; ++i) {
    const int size = (int)strtol(strchr(argv[i], ':') + 1, NULL, 10);
    out = memset(malloc(size), 1, size);
    in = memset(malloc(size), 2, size);
    Step* step = strncmp(argv[i], "latency", 7) == 0 ? latency : streaming;
    const long steps = steps_per_batch(step, size, strtod(argv[2], NULL), share);
    double batches[kBatches];
    for (int batch = 0; batch < kBatches; ++batch) {
      batches[batch] = microseconds_per_operation(step, size, steps);
    }
    if (calls) printf("%s %f\n", argv[i], median(batches, kBatches));
    free(in);
    free(out);
  }
  return 0;
}
