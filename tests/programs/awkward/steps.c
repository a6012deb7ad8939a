/* What the ranks do together. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "awkward.h"

enum {
  kLongestMessage = 1 << 18,
  kThinBytesPerMillisecond = 500, /* as in tests/harmless/cluster.py */
};

static void indulge(int milliseconds) {
  const struct habit* habit = chance(&own, 50) ? &system_calls[below(&own, system_call_count)]
                                               : &nuisances[below(&own, nuisance_count)];
  say(1, "%s for %d ms", habit->name, milliseconds);
  habit->act(milliseconds);
}

/* Every rank does something, and either all take equally long or each takes its own time. */
void all_indulge(void) {
  const int milliseconds = duration();
  const int even = chance(&shared, 50);
  indulge(even || chance(&own, 50) ? milliseconds : below(&own, milliseconds + 1));
}

/* It naps between tests, as MPICH would spin in a blocking call. */
void exchange(void) {
  static unsigned char sent[kLongestMessage];
  static unsigned char received[kMostRanks][kLongestMessage];
  const int length = chance(&shared, 30) ? kLongestMessage : 1 + below(&shared, 100);
  memset(sent, below(&own, 256), length);
  MPI_Request requests[2 * kMostRanks];
  MPI_Status statuses[2 * kMostRanks];
  for (int peer = 0; peer < size; ++peer) {
    MPI_Irecv(received[peer], length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[peer]);
    MPI_Isend(sent, length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[size + peer]);
  }
  for (int done = 0, tests = 1; !done; ++tests) {
    MPI_Testall(2 * size, requests, &done, statuses);
    if (tests % 8 == 0) pause_for(20);
  }
  unsigned sum = 0;
  for (int peer = 0; peer < size; ++peer) sum = sum * 31 + received[peer][length - 1];
  say(1, "exchanged %d bytes: %u", length, sum);
}

int receive_from(int source) {
  int value = 0;
  set_dozing(1);
  MPI_Recv(&value, 1, MPI_INT, source, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  set_dozing(0);
  say(1, "received %d", value);
  return value;
}

void send_to(int peer, int value) { MPI_Send(&value, 1, MPI_INT, peer, 1, MPI_COMM_WORLD); }

/* One rank blocks in MPI while the rank that it waits for is otherwise engaged. */
static void keep_waiting(void) {
  const int waiter = below(&shared, size);
  const int late = (waiter + 1) % size;
  const int milliseconds = duration();
  int source = late;
  /* MPICH 5 now and then never matches a receive from any source, whoever has launched it. */
#ifndef NO_ANY_SOURCE
  if (chance(&shared, 30)) source = MPI_ANY_SOURCE;
#endif
  exchange();
  if (rank == late) {
    indulge(milliseconds);
    send_to(waiter, below(&own, 1000));
  } else if (rank == waiter) {
    receive_from(source);
  }
}

static void reduce_while_ticking(void) {
  int value = below(&own, 1000);
  set_ticking(1);
  exchange();
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  set_ticking(0);
  say(1, "reduced to %d under a timer", value);
}

/* It may fall on links that are up, or on their first use. */
static void exchange_in_an_outage(void) {
  const int milliseconds = 300 + below(&shared, 5000);
  if (rank == 0) ask_for("cut", milliseconds);
  exchange();
}

/* The first and last ranks swap what a thin link carries in that time. The short message is
 * received only afterwards, which looks like a deadlock for as long as the long ones take. */
static void swap_halos(int milliseconds, int suspended_for) {
  const int length = 1 + milliseconds * kThinBytesPerMillisecond;
  const int peer = size - 1 - rank;
  if (rank != 0 && peer != 0) return;
  unsigned char* cells = malloc(2 * (size_t)length);
  memset(cells, below(&own, 256), length);
  MPI_Request requests[3];
  MPI_Status statuses[3];
  MPI_Irecv(cells + length, length, MPI_BYTE, peer, 2, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(cells, length, MPI_BYTE, peer, 2, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&rank, 1, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[2]);
  if (rank == 0 && suspended_for > 0) ask_for("suspend", suspended_for);
  set_dozing(1);
  MPI_Waitall(3, requests, statuses);
  receive_from(peer);
  say(1, "a halo of %d bytes: %d", length, cells[2 * length - 1]);
  free(cells);
}

static void long_halo(void) {
  const int milliseconds = 2000 + below(&shared, 4000);
  exchange();
  swap_halos(milliseconds, 0);
}

/* Between two exchanges no rank is in a system call that the signals would cut short. */
static void suspended_in_a_halo(void) {
  const int milliseconds = 1000 + below(&shared, 6000);
  has_been_suspended = 1;
  exchange();
  swap_halos(1000, milliseconds);
  exchange();
}

static void* exchange_later(void* milliseconds) {
  pause_for(*(int*)milliseconds);
  exchange();
  return NULL;
}

static void* send_later(void* milliseconds) {
  pause_for(*(int*)milliseconds);
  send_to(1, *(int*)milliseconds);
  return NULL;
}

/* If the library allows it, the main threads wait for each other in a ring until a new thread
 * sends. Otherwise new threads make the calls, and the main ones wait for them. */
static void leave_it_to_a_thread(void) {
  int milliseconds = chance(&shared, 50) ? 3000 + below(&shared, 2000) : duration();
  int level = 0;
  MPI_Query_thread(&level);
  pthread_t thread;
  exchange();
  if (level < MPI_THREAD_MULTIPLE) {
    pthread_create(&thread, NULL, exchange_later, &milliseconds);
    pthread_join(thread, NULL);
  } else if (rank == 0) {
    pthread_create(&thread, NULL, send_later, &milliseconds);
    receive_from(size - 1);
    pthread_join(thread, NULL);
  } else {
    send_to((rank + 1) % size, receive_from(rank - 1) + 1);
  }
}

static void checkpoint(void) {
  const int milliseconds = chance(&shared, 50) ? 3000 + below(&shared, 4000) : duration();
  exchange();
  set_dozing(1);
  write_checkpoint(milliseconds);
  set_dozing(0);
}

static void exchange_and_indulge(void) {
  exchange();
  all_indulge();
}

void take_a_step(void) {
  static const struct {
    int percent;
    const char* name;
    void (*take)(void);
  } steps[] = {
      {10, "an outage", exchange_in_an_outage},  {20, "keeping a rank waiting", keep_waiting},
      {10, "a reduction", reduce_while_ticking}, {12, "a halo", long_halo},
      {10, "a suspension", suspended_in_a_halo}, {10, "a thread", leave_it_to_a_thread},
      {8, "a checkpoint", checkpoint},           {20, "habits", exchange_and_indulge},
  };
  int kind = 0;
  for (int drawn = below(&shared, 100); drawn >= steps[kind].percent; ++kind) {
    drawn -= steps[kind].percent;
  }
  say(1, "step: %s", steps[kind].name);
  steps[kind].take();
}
