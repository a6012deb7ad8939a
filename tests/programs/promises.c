/* What docs/differences.md promises, and MPICH does not. */
#include <math.h>
#include <stdint.h>
#include <sys/mman.h>

#include "check.h"

static void cancel_send(int size, int after_its_receive) {
  unsigned char* out = filled(size, rank);
  unsigned char* in = filled(size, 99);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  int flag = -1;
  if (after_its_receive) MPI_Irecv(in, size, MPI_BYTE, PREVIOUS, 0, WORLD, &requests[1]);
  MPI_Barrier(WORLD);
  MPI_Issend(out, size, MPI_BYTE, NEXT, 0, WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Waitall(2, requests, statuses);
  MPI_Test_cancelled(&statuses[0], &flag);
  CHECK(flag == !after_its_receive && holds(in, 0, size, after_its_receive ? PREVIOUS : 99));
  MPI_Barrier(WORLD);
  MPI_Iprobe(PREVIOUS, 0, WORLD, &flag, MPI_STATUS_IGNORE);
  CHECK(!flag);
  MPI_Barrier(WORLD);
  free(in);
  free(out);
}

static void a_send_that_waits_can_be_cancelled(void) {
  for (int i = 0; i < 4; ++i) cancel_send(i < 2 ? 8 : 500000, i % 2);
}

/* Whatever the count, the root or the call, and so whatever the algorithm. */
static void reductions_have_the_same_bits(void) {
  const int each = 20000 / ranks;
  const int count = each * ranks;
  double* terms = calloc(count, sizeof *terms);
  double* sums = calloc(count, sizeof *sums);
  double* other = calloc(count, sizeof *other);
  for (int i = 0; i < count; ++i) terms[i] = pow(-3.7, (rank * 7 + i) % 29) / (7 + rank);
  MPI_Allreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, WORLD);
  MPI_Allreduce(terms, other, 29, MPI_DOUBLE, MPI_SUM, WORLD);
  for (int i = 0; i < count; ++i) CHECK(sums[i] == other[i % 29]);
  MPI_Reduce_scatter_block(terms, other, each, MPI_DOUBLE, MPI_SUM, WORLD);
  for (int i = 0; i < each; ++i) CHECK(other[i] == sums[rank * each + i]);
  for (int root = 0; root < 2 * ranks; ++root) {
    const int length = root < ranks ? 29 : count;
    MPI_Reduce(terms, other, length, MPI_DOUBLE, MPI_SUM, root % ranks, WORLD);
    for (int i = 0; rank == root % ranks && i < length; ++i) CHECK(other[i] == sums[i]);
  }
  free(other);
  free(sums);
  free(terms);
}

static void a_broadcast_never_writes_at_its_root(void) {
  enum { kSize = 1 << 20 };
  const int access = rank == 0 ? PROT_READ : PROT_READ | PROT_WRITE;
  char* bytes = mmap(NULL, kSize, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (rank != 0) memset(bytes, 1, kSize);
  MPI_Bcast(bytes, kSize, MPI_BYTE, 0, WORLD);
  CHECK(memchr(bytes, 1, kSize) == NULL);
  munmap(bytes, kSize);
}

/* Each rank has made a different number before, so they share no numbering. */
static void thousands_of_communicators(void) {
  enum { kMany = 5000 };
  static MPI_Comm comms[kMany];
  for (int i = 0; i < kMany - rank; ++i) MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
  MPI_Comm all = MPI_COMM_NULL;
  int value = rank;
  MPI_Comm_dup(WORLD, &all);
  MPI_Sendrecv_replace(&value, 1, MPI_INT, NEXT, 0, MPI_ANY_SOURCE, 0, all, MPI_STATUS_IGNORE);
  CHECK(value == PREVIOUS);
  MPI_Comm_free(&all);
  for (int i = 0; i < kMany - rank; ++i) MPI_Comm_free(&comms[i]);
}

static void a_lost_message_stays_lost(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  int found = 1;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Send(NULL, 0, MPI_INT, NEXT, 0, comm);
  MPI_Probe(PREVIOUS, 0, comm, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  MPI_Comm_dup(WORLD, &comm);
  MPI_Iprobe(PREVIOUS, 0, comm, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  MPI_Comm_free(&comm);
}

static void a_resized_part_sets_a_structs_bounds(void) {
  MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_DOUBLE};
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  MPI_Aint bounds[2];
  MPI_Type_create_resized(MPI_INT, -2, 7, &parts[0]);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 16}, parts, &whole);
  MPI_Type_get_extent(whole, &bounds[0], &bounds[1]);
  CHECK(bounds[0] == -2 && bounds[1] == 7);
}

static void logical_operations_take_floating_point(void) {
  float odd = 0.5F;
  MPI_Allreduce(MPI_IN_PLACE, &odd, 1, MPI_FLOAT, MPI_LXOR, WORLD);
  CHECK((odd != 0) == ranks % 2);
}

static void the_environment(void) {
  int* value = NULL;
  int found = 1;
  MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &value, &found);
  CHECK(!found);
  MPI_Comm_get_attr(MPI_COMM_SELF, MPI_TAG_UB, &value, &found);
  CHECK(found && *value == INT32_MAX);
  MPI_Query_thread(&found);
  CHECK(found == MPI_THREAD_SINGLE);
  MPI_Alloc_mem(100, MPI_INFO_NULL, &value);
  CHECK((uintptr_t)value % 64 == 0 && MPI_Free_mem(value) == MPI_SUCCESS);
}

RUN_CASES(CASE(a_send_that_waits_can_be_cancelled), CASE(reductions_have_the_same_bits),
          CASE(a_broadcast_never_writes_at_its_root), CASE(thousands_of_communicators),
          CASE(a_lost_message_stays_lost), CASE(a_resized_part_sets_a_structs_bounds),
          CASE(logical_operations_take_floating_point), CASE(the_environment))
