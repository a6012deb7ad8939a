/* cm_stranger ADDRESS PORT CALLS
 *
 * Makes that many connection requests through rdma_cm, all at once: by turns with no private data,
 * with rubbish, and with rubbish after minimpi's magic. Prints how many were turned away. */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  struct sockaddr_in listener = {.sin_family = AF_INET,
                                 .sin_port = htons(strtol(argv[2], NULL, 10))};
  inet_pton(AF_INET, argv[1], &listener.sin_addr);
  const long calls = strtol(argv[3], NULL, 10);
  struct rdma_event_channel* channel = rdma_create_event_channel();
  for (long i = 0; i < calls; ++i) {
    struct rdma_cm_id* id = NULL;
    if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) != 0) return 1;
    if (rdma_resolve_addr(id, NULL, (struct sockaddr*)&listener, 20000) != 0) return 1;
  }

  static const char kData[][56] = {"", "\xff\xfe rubbish", "minimpi\0\3"};
  long rejected = 0;
  for (unsigned made = 0; rejected < calls;) {
    struct rdma_cm_event* event = NULL;
    if (rdma_get_cm_event(channel, &event) != 0) return 1;
    if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED) {
      rdma_resolve_route(event->id, 20000);
    } else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
      const unsigned kind = made++ % 3;
      rdma_connect(event->id,
                   &(struct rdma_conn_param){.private_data = kData[kind],
                                             .private_data_len = kind == 0 ? 0 : sizeof *kData,
                                             .qp_num = getpid() % 10000 * 1000 + made});
    } else if (event->event == RDMA_CM_EVENT_REJECTED &&
               event->status == 28) { /* by the listener itself */
      ++rejected;
    } else {
      return printf("%s, status %d\n", rdma_event_str(event->event), event->status);
    }
    rdma_ack_cm_event(event);
  }
  printf("%ld rejected\n", rejected);
  return 0;
}
