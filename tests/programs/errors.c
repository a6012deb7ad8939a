/* Error classes and messages, and the calls that only answer questions. */
#include "check.h"

static void bad_arguments(void) {
  int x = 0;
  double y = 0;
  MPI_Request request = 12345;
  MPI_Status* none = MPI_STATUS_IGNORE;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  CHECK(refused(MPI_Send(&x, 1, MPI_INT, ranks, 0, WORLD), MPI_ERR_RANK, "MPI_Send", "dest is"));
  CHECK(refused(MPI_Send(&x, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, "MPI_Send",
                "dest is -2"));
  CHECK(
      refused(MPI_Ssend(&x, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "MPI_Ssend", "count is -1"));
  CHECK(refused(MPI_Send(&x, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "MPI_Send",
                "tag is -1"));
  CHECK(
      refused(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_Send", "buf is NULL"));
  CHECK(refused(MPI_Send(&x, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Send",
                "datatype"));
  CHECK(
      refused(MPI_Send(&x, 1, MPI_SUM, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Send", "datatype is 0x58"));
  CHECK(refused(MPI_Recv(&x, 1, MPI_INT, -7, 0, WORLD, none), MPI_ERR_RANK, "MPI_Recv",
                "source is -7"));
  CHECK(refused(MPI_Recv(&x, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "MPI_Recv",
                "status is NULL"));
  CHECK(refused(MPI_Probe(0, -5, WORLD, none), MPI_ERR_TAG, "MPI_Probe", "tag is -5"));
  CHECK(refused(MPI_Isend(&x, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "MPI_Isend",
                "request is NULL"));
  CHECK(refused(MPI_Test(&request, &x, none), MPI_ERR_REQUEST, "MPI_Test", "request is 0x3039"));
  CHECK(refused(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, "MPI_Barrier", "comm is MPI_COMM_NULL"));
  CHECK(refused(MPI_Comm_size(WORLD, NULL), MPI_ERR_ARG, "MPI_Comm_size", "size is NULL"));
  CHECK(refused(MPI_Bcast(&x, 1, MPI_INT, ranks, WORLD), MPI_ERR_ROOT, "MPI_Bcast", "root is"));
  CHECK(refused(MPI_Reduce(&x, &y, 1, MPI_INT, MPI_OP_NULL, 0, WORLD), MPI_ERR_OP, "MPI_Reduce",
                "op is"));
  CHECK(refused(MPI_Allreduce(MPI_IN_PLACE, &y, 1, MPI_DOUBLE, MPI_BXOR, WORLD), MPI_ERR_OP,
                "MPI_Allreduce", "MPI_DOUBLE"));
  CHECK(refused(MPI_Allreduce(&x, &x, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "MPI_Allreduce",
                "sendbuf"));
  CHECK(refused(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "MPI_Init", "already"));
}

/* Nothing past the buffer is touched, and the stream is whole afterwards. */
static void truncate_to(int room, int size, int posted_first) {
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;
  unsigned char* out = filled(size, rank);
  unsigned char* in = filled(size, 99);
  MPI_Request requests[2];
  MPI_Status statuses[2];
  if (posted_first) MPI_Irecv(in, room, MPI_BYTE, previous, 0, WORLD, &requests[0]);
  MPI_Barrier(WORLD);
  MPI_Isend(out, size, MPI_BYTE, next, 0, WORLD, &requests[1]);
  if (posted_first) {
    CHECK(class_of(MPI_Waitall(2, requests, statuses)) == MPI_ERR_IN_STATUS);
    CHECK(class_of(statuses[0].MPI_ERROR) == MPI_ERR_TRUNCATE &&
          statuses[1].MPI_ERROR == MPI_SUCCESS);
  } else {
    MPI_Probe(previous, 0, WORLD, statuses);
    CHECK(refused(MPI_Recv(in, room, MPI_BYTE, previous, 0, WORLD, statuses), MPI_ERR_TRUNCATE,
                  "MPI_Recv", "count"));
    CHECK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE) == MPI_SUCCESS);
  }
  CHECK(statuses[0].MPI_SOURCE == previous && holds(in, 0, room, previous) &&
        holds(in, room, size, 99));
  free(in);
  free(out);
}

static void truncation(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  const int sizes[] = {8, 30000, 700000};
  for (int i = 0; i < 6; ++i) {
    truncate_to(sizes[i / 2] - 1, sizes[i / 2], i % 2);
    truncate_to(sizes[i / 2] / 9, sizes[i / 2], i % 2);
  }
}

static void questions(void) {
  char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int number = 0;
  int other = 0;
  MPI_Get_library_version(text, &number);
  CHECK(strncmp(text, "minimpi", 7) == 0 && number == (int)strlen(text));
  MPI_Get_version(&number, &other);
  CHECK(number == MPI_VERSION && other == MPI_SUBVERSION);
  MPI_Initialized(&number);
  MPI_Finalized(&other);
  CHECK(number && !other);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() < 0.02);
  CHECK(MPI_T_cvar_get_index("x", &number) == MPI_T_ERR_NOT_INITIALIZED);
  CHECK(MPI_T_init_thread(MPI_THREAD_SINGLE, &number) == MPI_SUCCESS);
  CHECK(MPI_T_cvar_get_index("x", &number) == MPI_T_ERR_INVALID_NAME);
  CHECK(MPI_T_finalize() == MPI_SUCCESS);
}

RUN_CASES(CASE(bad_arguments), CASE(truncation), CASE(questions))
