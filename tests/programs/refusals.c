/* Misuse of handles, datatypes and collectives, on 2 to 32 ranks. Each error names its cause. */
#include <limits.h>

#include "check.h"

#define REFUSED(call, arguments, error_class, cause) \
  CHECK(refused(call arguments, error_class, #call, cause))

static int x[64];
static int y[64];

static void datatypes(void) {
  MPI_Datatype type = MPI_INT;
  MPI_Datatype other = MPI_DATATYPE_NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  REFUSED(MPI_Type_free, (&type), MPI_ERR_TYPE, "MPI_INT, which cannot be freed");
  REFUSED(MPI_Type_contiguous, (-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
  REFUSED(MPI_Type_vector, (1, -2, 1, MPI_INT, &type), MPI_ERR_COUNT, "blocklength is -2");
  REFUSED(MPI_Type_indexed, (1, NULL, x, MPI_INT, &type), MPI_ERR_ARG, "blocklengths is NULL");
  REFUSED(MPI_Type_create_struct, (1, x, (MPI_Aint[]){0}, &other, &type), MPI_ERR_TYPE,
          "one of types is MPI_DATATYPE_NULL");
  REFUSED(MPI_Type_match_size, (MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG, "size 3");

  MPI_Type_contiguous(INT_MAX, MPI_DOUBLE, &type);
  REFUSED(MPI_Type_contiguous, (INT_MAX, type, &other), MPI_ERR_ARG, "more bytes");
  REFUSED(MPI_Send, (x, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Type_commit");
  MPI_Type_commit(&type);
  REFUSED(MPI_Send, (x, INT_MAX, type, 0, 0, WORLD), MPI_ERR_COUNT, "more bytes");
  REFUSED(MPI_Allreduce, (x, y, 0, type, MPI_SUM, WORLD), MPI_ERR_OP, "a derived datatype");
  other = type;
  MPI_Type_free(&type);
  REFUSED(MPI_Type_size, (other, x), MPI_ERR_TYPE, "not a datatype");

  int position = 2;
  REFUSED(MPI_Pack, (x, 2, MPI_INT, y, 9, &position, WORLD), MPI_ERR_TRUNCATE, "outsize is 9");
  REFUSED(MPI_Unpack, (x, 9, &position, y, 2, MPI_INT, WORLD), MPI_ERR_TRUNCATE, "insize is 9");
  CHECK(position == 2);
}

static int fail_to_copy(MPI_Comm comm, int keyval, void* state, void* in, void* out, int* flag) {
  (void)comm, (void)keyval, (void)state, (void)in, (void)out;
  *flag = 0;
  return 12345;
}

static void communicators(void) {
  MPI_Comm comm = WORLD;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group some = MPI_GROUP_NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  REFUSED(MPI_Comm_free, (&comm), MPI_ERR_COMM, "predefined");
  REFUSED(MPI_Comm_split, (WORLD, -3, 0, &comm), MPI_ERR_ARG, "color is -3");
  REFUSED(MPI_Group_size, (all, x), MPI_ERR_GROUP, "MPI_GROUP_NULL");
  MPI_Comm_group(WORLD, &all);
  REFUSED(MPI_Group_incl, (all, 1, &ranks, &some), MPI_ERR_RANK, "the group has");
  REFUSED(MPI_Group_incl, (all, 2, (int[]){0, 0}, &some), MPI_ERR_RANK, "0 twice");
  REFUSED(MPI_Comm_create, (MPI_COMM_SELF, all, &comm), MPI_ERR_GROUP, "which comm has not");
  MPI_Group_incl(all, 2, (int[]){rank, NEXT}, &some);
  REFUSED(MPI_Comm_create, (WORLD, some, &comm), MPI_ERR_GROUP, "did not all give");

  int key = MPI_KEYVAL_INVALID;
  REFUSED(MPI_Comm_set_attr, (WORLD, MPI_TAG_UB, x), MPI_ERR_KEYVAL, "that the program made");
  MPI_Comm_create_keyval(fail_to_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_set_attr(WORLD, key, x);
  REFUSED(MPI_Comm_dup, (WORLD, &comm), MPI_ERR_OTHER, "copy function returned 12345");
  CHECK(comm == MPI_COMM_NULL);
  MPI_Comm_delete_attr(WORLD, key);
  const int saved = key;
  MPI_Comm_free_keyval(&key);
  REFUSED(MPI_Comm_set_attr, (WORLD, saved, x), MPI_ERR_KEYVAL, "keyval is 0x");
}

static void other_handles(void) {
  MPI_Op op = MPI_SUM;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  void* memory = NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  REFUSED(MPI_Op_free, (&op), MPI_ERR_OP, "that the program made");
  REFUSED(MPI_Mrecv, (x, 1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "MESSAGE_NULL");
  REFUSED(MPI_Cancel, (&request), MPI_ERR_REQUEST, "MPI_REQUEST_NULL");
  REFUSED(MPI_Alloc_mem, (LONG_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM, "no memory");
  MPI_Irecv(NULL, 0, MPI_INT, rank, 99, WORLD, &request);
  MPI_Request saved = request;
  MPI_Request_free(&request);
  REFUSED(MPI_Wait, (&saved, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "not an open request");
}

/* An error goes to the handler of the request's communicator, even if that has been freed. */
static void errors_in_requests(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request requests[2];
  MPI_Status status;
  int count = 0;
  int index = -1;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  for (int i = 0; i < 2; ++i) {
    MPI_Irecv(y, 1, MPI_INT, PREVIOUS, 0, comm, &requests[i]);
    MPI_Send(x, 2, MPI_INT, NEXT, 0, comm);
  }
  MPI_Comm_free(&comm);
  REFUSED(MPI_Waitany, (1, requests, &index, &status), MPI_ERR_TRUNCATE, "room for 4 bytes");
  REFUSED(MPI_Waitsome, (2, requests, &count, &index, &status), MPI_ERR_IN_STATUS, "requests[1]");
  CHECK(count == 1 && index == 1 && status.MPI_ERROR == MPI_ERR_TRUNCATE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void note_error(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  y[0] = *code;
}

static void a_handler_does_not_swallow_the_code(void) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  REFUSED(MPI_Comm_set_errhandler, (WORLD, handler + 1), MPI_ERR_ARG, "not an error handler");
  CHECK(y[0] == MPI_ERR_ARG);
}

static void collective_arguments(void) {
  int* negative = calloc(ranks, sizeof *negative);
  negative[ranks - 1] = -4;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  REFUSED(MPI_Gather, (x, 1, MPI_INT, y, 1, MPI_INT, -1, WORLD), MPI_ERR_ROOT, "root is -1");
  REFUSED(MPI_Allgather, (&x[rank], 1, MPI_INT, x, 1, MPI_INT, WORLD), MPI_ERR_BUFFER, "IN_PLACE");
  REFUSED(MPI_Exscan, (x, x, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "IN_PLACE");
  REFUSED(MPI_Alltoall, (x, 1, MPI_INT, NULL, 1, MPI_INT, WORLD), MPI_ERR_BUFFER,
          "recvbuf is NULL");
  REFUSED(MPI_Allgatherv, (x, 0, MPI_INT, y, NULL, x, MPI_INT, WORLD), MPI_ERR_ARG, "recvcounts");
  REFUSED(MPI_Reduce_scatter, (x, y, negative, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT,
          "one of recvcounts is -4");
  free(negative);
}

/* Every rank below the root hears of it, and the communicator still works. */
static void broadcast_of_the_wrong_size(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  const int error = MPI_Bcast(x, rank == 0 ? 10 : 1, MPI_INT, 0, WORLD);
  if (rank == 0) {
    CHECK(error == MPI_SUCCESS);
  } else if (rank == 1 || class_of(error) == MPI_ERR_TRUNCATE) {
    CHECK(refused(error, MPI_ERR_TRUNCATE, "MPI_Bcast", "4 bytes here, but 40 on rank 0"));
  } else {
    CHECK(refused(error, MPI_ERR_OTHER, "MPI_Bcast", "where the call failed"));
  }
  x[0] = rank;
  CHECK(MPI_Bcast(x, 1, MPI_INT, 0, WORLD) == MPI_SUCCESS && x[0] == 0);
}

static void gather_of_the_wrong_size(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  const int error = MPI_Gather(x, rank == 1 ? 1 : 2, MPI_INT, y, 2, MPI_INT, 0, WORLD);
  CHECK(rank != 0 || refused(error, MPI_ERR_OTHER, "MPI_Gather", "8 bytes here, but 4 on rank 1"));
  REFUSED(MPI_Scatter, (x, 2, MPI_INT, y, 1, MPI_INT, 0, WORLD), MPI_ERR_TRUNCATE, "bytes");
}

/* The longer one is sent in halves, each just as long as the shorter one. */
static void reduction_of_twice_the_size(void) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_split(WORLD, rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  if (pair == MPI_COMM_NULL) return;
  unsigned char* bytes = filled(40000, 0);
  REFUSED(MPI_Allreduce, (MPI_IN_PLACE, bytes, 20000 << rank, MPI_BYTE, MPI_BOR, pair),
          rank == 0 ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER,
          rank == 0 ? "20000 bytes here, but 40000" : "40000 bytes here, but 20000");
  free(bytes);
}

/* Crowded ranks meet in shared memory, and all hear of it. */
static void reduction_of_another_size(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (!getenv("CROWDED")) return;
  REFUSED(MPI_Allreduce, (x, y, rank == 1 ? 2 : 1, MPI_INT, MPI_SUM, WORLD),
          rank == 1 ? MPI_ERR_OTHER : MPI_ERR_TRUNCATE,
          rank == 1 ? "8 bytes here, but 4" : "4 bytes here, but 8 on rank 1");
}

RUN_CASES(CASE(datatypes), CASE(communicators), CASE(other_handles), CASE(errors_in_requests),
          CASE(a_handler_does_not_swallow_the_code), CASE(collective_arguments),
          CASE(broadcast_of_the_wrong_size), CASE(gather_of_the_wrong_size),
          CASE(reduction_of_twice_the_size), CASE(reduction_of_another_size))
