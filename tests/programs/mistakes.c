/* mistakes NAME [BYTES]
 *
 * Programs that can never finish, and some that only look so. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank;
static int size;
static int bytes = 4;
static char* data;

static void send_to(int peer, int tag, MPI_Comm comm) {
  MPI_Send(data, bytes, MPI_BYTE, peer, tag, comm);
}

static void receive_from(int peer, int tag) {
  MPI_Recv(data, bytes, MPI_BYTE, peer, tag, WORLD, MPI_STATUS_IGNORE);
}

static void sum(void) { MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, WORLD); }

static void send_first(void) {
  send_to((rank + 1) % size, 5, WORLD);
  receive_from((rank + size - 1) % size, 5);
}

/* Ranks 1 and 2 wait for each other, and the rest for them. */
static void receive_first(void) { receive_from(rank == 1 ? 2 : 1, 7); }

static void wrong_tag(void) {
  if (rank == 0) send_to(1, 1, WORLD);
  if (rank == 1) receive_from(0, 2);
}

static void wrong_communicator(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) send_to(1, 2, copy);
  if (rank == 1) receive_from(MPI_ANY_SOURCE, 2);
}

static void unrelated_message(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 0) send_to(1, 1, copy);
  if (rank == 1) receive_from(0, 2);
}

/* Rank 0 sends on one communicator and rank 1 receives on another, which $NAME names. The other
 * ranks wait there too, and have not named it. */
static void named_communicators(void) {
  MPI_Comm one = MPI_COMM_NULL;
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &one);
  MPI_Comm_dup(WORLD, &other);
  MPI_Comm_set_name(one, "rows");
  if (rank < 2) MPI_Comm_set_name(other, getenv("NAME"));
  if (rank == 0) send_to(1, 2, one);
  if (rank == 1) MPI_Recv(data, bytes, MPI_BYTE, 0, 2, other, MPI_STATUS_IGNORE);
  MPI_Barrier(other);
}

static void neither_tag(void) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  int done = 0;
  if (rank == 0) send_to(1, 3, WORLD);
  if (rank != 1) return;
  for (int tag = 0; tag < 2; ++tag) MPI_Irecv(NULL, 0, MPI_BYTE, 0, tag, WORLD, &requests[tag]);
  MPI_Waitany(2, requests, &done, MPI_STATUS_IGNORE);
}

static void never_sent(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank != 0) return;
  MPI_Irecv(data, bytes, MPI_BYTE, size - 1, 3, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The second time round, rank 1 does not start its send. */
static void not_restarted(void) {
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  if (rank > 1) return;
  MPI_Recv_init(data, bytes, MPI_BYTE, 1 - rank, 6, WORLD, &requests[0]);
  MPI_Send_init(&rank, 1, MPI_INT, 1 - rank, 6, WORLD, &requests[1]);
  for (int round = 0; round < 3; ++round) {
    MPI_Startall(rank == 1 && round > 0 ? 1 : 2, requests);
    MPI_Waitall(2, requests, statuses);
  }
}

static void skip_sum(void) {
  if (rank != 2) sum();
}

static void skip_broadcast(void) {
  if (rank != size - 1) MPI_Bcast(data, bytes, MPI_BYTE, 0, WORLD);
}

static void other_collective(void) {
  if (rank == 2) {
    MPI_Barrier(WORLD);
  } else {
    sum();
  }
}

/* Ranks 0 and 1 wait for each other, and the rest poll for ever. */
static void two_stuck(void) {
  if (rank < 2) receive_from(1 - rank, 7);
  for (int found = 0; !found; usleep(10000)) MPI_Iprobe(0, 9, WORLD, &found, MPI_STATUS_IGNORE);
}

static void wrong_tag_then_sum(void) {
  wrong_tag();
  sum();
}

static void other_root(void) { MPI_Bcast(data, bytes, MPI_BYTE, 1 - rank, WORLD); }

static void skip_grid(void) {
  MPI_Comm grid = MPI_COMM_NULL;
  if (rank != 2) MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &grid);
}

static void other_split(void) {
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &grid);
  if (rank == 2) MPI_Comm_split_type(grid, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
  if (rank == 3) MPI_Comm_dup_with_info(grid, MPI_INFO_NULL, &part);
  MPI_Cart_sub(grid, (int[]){1}, &part);
}

static void skip_in_group(void) {
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank % 2, rank, &group);
  if (rank != 3) MPI_Barrier(group);
  MPI_Barrier(WORLD);
}

static void barrier_on_a_copy(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Barrier(rank == 3 ? copy : WORLD);
}

/* The rest are right. In each, all ranks but one are blocked for seconds. */

static void compute(void) {
  for (const double start = MPI_Wtime(); rank == 1 && MPI_Wtime() - start < 3;) continue;
  sum();
}

static void poll_then_send(void) {
  int found = 0;
  for (const double start = MPI_Wtime(); rank == 0 && MPI_Wtime() - start < 3;) {
    MPI_Iprobe(MPI_ANY_SOURCE, 9, WORLD, &found, MPI_STATUS_IGNORE);
  }
  MPI_Bcast(data, bytes, MPI_BYTE, 0, WORLD);
}

/* Each rank's standstill is long over by the time that the last has one. */
static void relay(void) {
  for (int turn = 0; turn < 2 * size; ++turn) {
    if (rank == turn % size) usleep(400000);
    MPI_Barrier(WORLD);
  }
}

/* On a slow link, every rank is blocked while the message is on its way. */
static void ping_pong(void) {
  for (int turn = 0; turn < 2; ++turn) {
    if (rank == turn) send_to(1 - rank, 0, WORLD);
    if (rank == 1 - turn) receive_from(turn, 0);
  }
}

#define NAMED(function) \
  { #function, function }
static const struct {
  const char* name;
  void (*run)(void);
} programs[] = {NAMED(send_first),          NAMED(receive_first),
                NAMED(wrong_tag),           NAMED(wrong_communicator),
                NAMED(never_sent),          NAMED(skip_sum),
                NAMED(skip_broadcast),      NAMED(other_collective),
                NAMED(other_root),          NAMED(compute),
                NAMED(poll_then_send),      NAMED(relay),
                NAMED(ping_pong),           NAMED(two_stuck),
                NAMED(wrong_tag_then_sum),  NAMED(skip_grid),
                NAMED(other_split),         NAMED(not_restarted),
                NAMED(named_communicators), NAMED(neither_tag),
                NAMED(unrelated_message),   NAMED(skip_in_group),
                NAMED(barrier_on_a_copy)};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (argc > 2) bytes = (int)strtol(argv[2], NULL, 10);
  data = calloc(bytes, 1);
  size_t chosen = 0;
  while (strcmp(programs[chosen].name, argv[1]) != 0) ++chosen;
  fputs("begun\n", stdout); /* one write: MPICH unbuffers it, and Hydra does not keep lines whole */
  /* So that a test can break the network once it is up. */
  for (const char* file = getenv("AWAIT"); file && access(file, F_OK) != 0;) usleep(20000);
  programs[chosen].run();
  return MPI_Finalize();
}
