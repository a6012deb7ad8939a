/* Ends a seed's traffic with one known bug, or with something that is right but looks like one. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "traffic.h"

/* Says which rank is wrong, and on which line a report should find somebody stuck. */
#define PLANT(call) (printf("planted %d plant.c:%d\n", guilty, __LINE__), fflush(stdout), call)
#define IGNORE MPI_STATUS_IGNORE

/* Longer than any proof takes. */
enum { kSlow = 6, kLarge = 32 << 20 };

static MPI_Comm comm;
static int rank, size, tag;
static int guilty; /* a rank of the world; in `comm` it is 0 */
static int in, out;
static char large[kLarge];

static int left(void) { return (rank + size - 1) % size; }
static int right(void) { return (rank + 1) % size; }
static void sum(MPI_Comm among) { MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, among); }

/* In one of several ways, drawn alike by every rank. */
static void receive_in_vain(int way, int source, int wanted) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  MPI_Message message;
  if (way == 0) PLANT(MPI_Recv(&in, 1, MPI_INT, source, wanted, comm, IGNORE));
  if (way == 1) PLANT(MPI_Probe(source, wanted, comm, IGNORE));
  if (way == 2) PLANT(MPI_Mprobe(source, wanted, comm, &message, IGNORE));
  MPI_Irecv(&in, 1, MPI_INT, source, wanted, comm, &requests[1]);
  if (way == 3) PLANT(MPI_Wait(&requests[1], IGNORE));
  if (way == 4) PLANT(MPI_Waitany(2, requests, &in, IGNORE));
  PLANT(MPI_Waitall(2, requests, statuses));
}

static void exchange_but_for_rank_0(int source, int wanted) {
  const int way = below(6);
  MPI_Send(&out, 1, MPI_INT, right(), tag, comm);
  if (rank == 0) receive_in_vain(way, source, wanted);
  MPI_Recv(&in, 1, MPI_INT, left(), tag, comm, IGNORE);
}

static void wrong_tag(void) { exchange_but_for_rank_0(left(), tag + 1 + below(40)); }
static void wrong_source(void) { exchange_but_for_rank_0(right(), tag); }
static void wildcard_in_vain(void) { exchange_but_for_rank_0(MPI_ANY_SOURCE, tag + 1); }

static void both_receive(void) {
  const int way = below(6);
  if (rank < 2) receive_in_vain(way, 1 - rank, tag);
}

static void both_send(void) {
  const int synchronous = one_in(2);
  if (rank < 2 && synchronous) PLANT(MPI_Ssend(&out, 1, MPI_INT, 1 - rank, tag, comm));
  if (rank < 2) PLANT(MPI_Send(large, kLarge, MPI_BYTE, 1 - rank, tag, comm));
}

static void skipped_collective(void) {
  if (rank != 0) PLANT(MPI_Allgather(&out, 1, MPI_INT, large, 1, MPI_INT, comm));
}

static void swapped_collectives(void) {
  if (rank == 0) PLANT(MPI_Barrier(comm));
  sum(comm);
}

static void other_root(void) {
  if (rank == 0) PLANT(MPI_Bcast(&in, 1, MPI_INT, 1, comm));
  MPI_Bcast(&in, 1, MPI_INT, 0, comm);
}

static void other_communicator(void) {
  MPI_Comm twin;
  MPI_Comm_dup(comm, &twin);
  if (rank == 0) PLANT(MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, twin));
}

static void early_finalize(void) {
  if (rank == 0) MPI_Finalize(), _exit(0);
  PLANT(MPI_Barrier(comm));
}

/* The rest are right. In each, ranks 0 and 1 seem to wait for each other while rank 2 is slow. */

static void send_late(int receiver) {
  sleep(kSlow);
  MPI_Send(&out, 1, MPI_INT, receiver, tag, comm);
}

/* Rank 0 passes on what it gets. */
static void pass_on(void) {
  if (rank == 0) MPI_Send(&out, 1, MPI_INT, 1, tag + 1, comm);
  if (rank == 1) MPI_Recv(&in, 1, MPI_INT, 0, tag + 1, comm, IGNORE);
}

static void slow_wildcard(void) {
  if (rank == 0) MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, IGNORE);
  if (rank == 2) send_late(0);
  pass_on();
}

static void slow_wait_for_any(void) {
  MPI_Request requests[2];
  int values[2];
  for (int i = 0; rank == 0 && i < 2; ++i) {
    MPI_Irecv(&values[i], 1, MPI_INT, 1 + i, tag, comm, &requests[i]);
  }
  if (rank == 0) MPI_Waitany(2, requests, &in, IGNORE);
  if (rank == 2) send_late(0);
  pass_on();
  if (rank == 1) MPI_Send(&out, 1, MPI_INT, 0, tag, comm);
  if (rank == 0) MPI_Wait(&requests[0], IGNORE);
}

/* It relies on a short send being buffered, as it is in every MPI. */
static void buffered_send(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (rank == 0) {
    MPI_Isend(&out, 1, MPI_INT, 1, tag, comm, &requests[0]);
    MPI_Irecv(&in, 1, MPI_INT, 2, tag, comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
  }
  if (rank == 2) send_late(0);
  pass_on();
  if (rank == 1) MPI_Recv(&in, 1, MPI_INT, 0, tag, comm, IGNORE);
}

static void* send_from_a_thread(void* unused) {
  send_late(0);
  return unused;
}

static void slow_thread(void) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return slow_wildcard();
  pthread_t thread;
  const int has_thread = rank == 1;
  if (has_thread) pthread_create(&thread, NULL, send_from_a_thread, NULL);
  if (rank == 0) MPI_Recv(&in, 1, MPI_INT, 1, tag, comm, IGNORE);
  pass_on();
  if (has_thread) pthread_join(thread, NULL);
}

static int send_while_finalizing(MPI_Comm self, int key, void* value, void* state) {
  (void)self, (void)key, (void)value, (void)state;
  send_late(0);
  return MPI_SUCCESS;
}

static void slow_finalize(void) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_while_finalizing, &key, NULL);
  if (rank == 2) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 0) MPI_Recv(&in, 1, MPI_INT, 2, tag, comm, IGNORE);
}

static void (*const kEndings[])(void) = {
    wrong_tag,         slow_wildcard,      both_receive,   skipped_collective, buffered_send,
    both_send,         other_root,         slow_thread,    wrong_source,       swapped_collectives,
    slow_wait_for_any, other_communicator, early_finalize, slow_finalize,      wildcard_in_vain};

void plant(long seed) {
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  EXPECT(size >= 3);
  reseed(~seed);
  int* order = ARRAY(int, size);
  shuffle(order, size);
  while (order[guilty] != 0) ++guilty;
  MPI_Comm_split(MPI_COMM_WORLD, 0, order[world_rank], &comm);
  MPI_Comm_rank(comm, &rank);
  tag = below(30000);
  for (int sums = below(3); sums > 0; --sums) sum(comm);
  void (*const ending)(void) = kEndings[seed % (sizeof kEndings / sizeof *kEndings)];
  ending();
  if (ending != slow_finalize) sum(comm);
}
