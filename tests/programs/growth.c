/* Costs that must not grow with the square of the job, or with every pending message. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "check.h"

static long peak_mebibytes(void) {
  struct rusage own;
  getrusage(RUSAGE_SELF, &own);
  return own.ru_maxrss >> 10;
}

/* Last first, which is the worst order for a search. That would take many minutes. */
static void cancelled_sends(void) {
  enum { kSends = 200000 };
  static MPI_Request requests[kSends];
  if (rank != 0) return;
  for (int i = 0; i < kSends; ++i) MPI_Issend(&rank, 1, MPI_INT, NEXT, 0, WORLD, &requests[i]);
  for (int i = kSends; i-- > 0;) MPI_Cancel(&requests[i]);
  for (int i = 0; i < kSends; ++i) {
    MPI_Status status;
    int cancelled = 0;
    MPI_Wait(&requests[i], &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
  }
}

static void pending_strided_sends(void) {
  enum { kSends = 50, kBlocks = 40000, kBlock = 100 };
  MPI_Datatype type;
  MPI_Type_vector(kBlocks, kBlock, 2 * kBlock, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  unsigned char* sent = filled(2L * kBlocks * kBlock, PREVIOUS);
  unsigned char* received = filled(2L * kBlocks * kBlock, 77);
  MPI_Request requests[kSends];
  const long before = peak_mebibytes();
  for (int i = 0; i < kSends; ++i) MPI_Isend(sent, 1, type, PREVIOUS, 0, WORLD, &requests[i]);
  for (int i = 0; i < kSends; ++i) MPI_Recv(received, 1, type, NEXT, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  for (int i = 0; i < kSends; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  CHECK(peak_mebibytes() - before < 20); /* copies of them would take 200 */
  for (size_t at = 0; at < 2L * kBlocks * kBlock; at += kBlock) {
    CHECK(holds(received, at, at + kBlock, at / kBlock % 2 == 0 ? rank : 77));
  }
  free(sent);
  free(received);
}

/* Each rank has a block for the next, and none for the others. */
static int pass_on(int size, int room) {
  int(*counts)[ranks] = calloc(3, sizeof *counts);
  counts[0][NEXT] = size;
  counts[1][PREVIOUS] = room;
  unsigned char* sent = filled(size, rank);
  unsigned char* received = filled(room, 77);
  const int error = MPI_Alltoallv(sent, counts[0], counts[2], MPI_BYTE, received, counts[1],
                                  counts[2], MPI_BYTE, WORLD);
  CHECK(error != MPI_SUCCESS || holds(received, 0, size, PREVIOUS));
  free(counts);
  free(sent);
  free(received);
  return error;
}

static void sparse_all_to_all(void) {
  for (int size = 0; size < 200000; size = 2 * size + 1) pass_on(size, size);
}

/* Whichever way a block goes, and whichever way its receiver expected it to. */
static void all_to_all_of_the_wrong_size(void) {
  static const int kSizes[] = {1, 20000, 200000};
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 9; ++i) {
    const int size = kSizes[i / 3];
    const int room = kSizes[i % 3];
    const int expected = size == room  ? MPI_SUCCESS
                         : size > room ? MPI_ERR_TRUNCATE
                                       : MPI_ERR_OTHER;
    CHECK(class_of(pass_on(size, room)) == expected);
  }
}

static long open_sockets(void) {
  long count = 0;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    struct stat file;
    count += fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
  }
  return count;
}

/* The barrier is the one that follows each case, so that its links are not counted. */
static void sparse_all_to_all_makes_few_links(void) {
  MPI_Barrier(WORLD);
  const long before = open_sockets();
  pass_on(1, 1);
  MPI_Barrier(WORLD);
  CHECK(open_sockets() - before <= 2);
}

static long shared_kibibytes(void) {
  FILE* status = fopen("/proc/self/status", "re");
  long found = -1;
  for (char line[256]; fgets(line, sizeof line, status);) {
    if (strncmp(line, "RssShmem:", 9) == 0) found = strtol(line + 9, NULL, 10);
  }
  fclose(status);
  return found;
}

/* After the first has touched the bounce buffers, the rest would go round every ring. */
static void all_to_all_leaves_the_rings_alone(void) {
  enum { kBlock = 500 };
  unsigned char* sent = filled((size_t)ranks * kBlock, 0);
  unsigned char* received = filled((size_t)ranks * kBlock, 77);
  long before = 0;
  for (int time = 0; time < 60; ++time) {
    MPI_Alltoall(sent, kBlock, MPI_BYTE, received, kBlock, MPI_BYTE, WORLD);
    if (time == 0) before = shared_kibibytes();
  }
  CHECK(before > 0 && shared_kibibytes() - before < ranks * 16L);
  for (int from = 0; from < ranks; ++from) {
    CHECK(memcmp(received + (long)from * kBlock, sent + (long)rank * kBlock, kBlock) == 0);
  }
  free(sent);
  free(received);
}

RUN_CASES(CASE(pending_strided_sends), CASE(cancelled_sends), CASE(sparse_all_to_all),
          CASE(all_to_all_of_the_wrong_size), CASE(sparse_all_to_all_makes_few_links),
          CASE(all_to_all_leaves_the_rings_alone))
