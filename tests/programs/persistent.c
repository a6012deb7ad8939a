/* Persistent requests, at the edges that random traffic does not reach. */
#include "check.h"

static void an_inactive_request_is_like_a_null_one(void) {
  int value = 0;
  MPI_Request requests[2];
  MPI_Recv_init(&value, 1, MPI_INT, PREVIOUS, 0, WORLD, &requests[0]);
  MPI_Recv_init(NULL, 0, MPI_INT, rank, 1, WORLD, &requests[1]);
  MPI_Status statuses[2] = {{.MPI_TAG = 9}};
  int indices[2];
  int index = -1;
  int count = -1;
  MPI_Wait(&requests[0], &statuses[0]);
  CHECK(statuses[0].MPI_TAG == MPI_ANY_TAG && requests[0] != MPI_REQUEST_NULL);
  MPI_Start(&requests[1]);
  MPI_Send(NULL, 0, MPI_INT, rank, 1, WORLD);
  MPI_Waitany(2, requests, &index, &statuses[0]);
  CHECK(index == 1);
  MPI_Waitany(2, requests, &index, &statuses[0]);
  MPI_Waitsome(2, requests, &count, indices, statuses);
  CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);

  /* One that is inactive must not pass for done while another is pending. */
  int done = -1;
  MPI_Start(&requests[0]);
  MPI_Testany(2, requests, &index, &done, &statuses[0]);
  MPI_Testsome(2, requests, &count, indices, statuses);
  CHECK(!done && count == 0);
  MPI_Barrier(WORLD);
  MPI_Send(&ranks, 1, MPI_INT, NEXT, 0, WORLD);
  MPI_Waitall(2, requests, statuses);
  CHECK(value == ranks);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  CHECK(requests[0] == MPI_REQUEST_NULL);
}

static void a_wildcard_and_a_cancellation_last_for_one_start(void) {
  int value = -1;
  int cancelled = -1;
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
  MPI_Start(&request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
  for (int tag = 0; tag < 2; ++tag) {
    MPI_Start(&request);
    MPI_Barrier(WORLD);
    MPI_Send(&rank, 1, MPI_INT, tag ? NEXT : rank, tag, WORLD);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(!cancelled && status.MPI_TAG == tag && value == (tag ? PREVIOUS : rank));
  }
  MPI_Request_free(&request);
}

static void a_synchronous_one_waits_for_its_receive(void) {
  int value = -1;
  int done = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ssend_init(&rank, 1, MPI_INT, NEXT, 0, WORLD, &request);
  MPI_Start(&request);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
  MPI_Barrier(WORLD);
  MPI_Recv(&value, 1, MPI_INT, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK(!done && value == PREVIOUS);
}

/* As at the edge of a grid. */
static void one_from_nobody_ends_at_once(void) {
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    MPI_Wait(&request, &status);
    CHECK(status.MPI_TAG == MPI_ANY_TAG && count_of(&status, MPI_INT) == 0);
  }
  MPI_Request_free(&request);
}

static void errors(void) {
  int values[2] = {0, 0};
  MPI_Request request = MPI_REQUEST_NULL;
  return_errors();
  FAILS(MPI_Start, (&request), MPI_ERR_REQUEST, "request is MPI_REQUEST_NULL");
  FAILS(MPI_Send_init, (values, 1, MPI_INT, ranks, 0, WORLD, &request), MPI_ERR_RANK, "dest is");
  FAILS(MPI_Recv_init, (values, 1, MPI_INT, 0, -5, WORLD, &request), MPI_ERR_TAG, "tag is -5");
  FAILS(MPI_Irsend, (values, -1, MPI_INT, 0, 0, WORLD, &request), MPI_ERR_COUNT, "count is -1");
  MPI_Irecv(values, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  FAILS(MPI_Startall, (1, &request), MPI_ERR_REQUEST, "not persistent");
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Recv_init(&values[1], 1, MPI_INT, rank, 0, WORLD, &request);
  FAILS(MPI_Cancel, (&request), MPI_ERR_REQUEST, "not started");
  MPI_Start(&request);
  FAILS(MPI_Start, (&request), MPI_ERR_REQUEST, "started already");
  MPI_Send((int[]){1, 2}, 2, MPI_INT, rank, 0, WORLD);
  FAILS(MPI_Wait, (&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE, "room for 4 bytes");
  CHECK(MPI_Request_free(&request) == MPI_SUCCESS);
}

RUN_CASES(CASE(an_inactive_request_is_like_a_null_one),
          CASE(a_wildcard_and_a_cancellation_last_for_one_start),
          CASE(a_synchronous_one_waits_for_its_receive), CASE(one_from_nobody_ends_at_once),
          CASE(errors))
