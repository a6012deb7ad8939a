/* partings KIND: ways for ranks to part, or only to seem to. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int rank, in, out;

/* Files return their errors, and this program never looks. */
static void read_wrongly(void) {
  MPI_File file;
  MPI_Info hints;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "romio_cb_read", "enable");
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &file);
  MPI_File_read_at_all(file, 0, &in, rank == 1 ? -1 : 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
}

/* An error that all get, and two names for one collective. */
static void use_files_well(void) {
  MPI_File file;
  if (MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) == 0) abort();
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (rank == 0) MPI_File_write_all(file, &out, 1, MPI_INT, MPI_STATUS_IGNORE);
  if (rank != 0) MPI_File_write_at_all(file, 4, &out, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  /* More than the recorder has room for, unless it forgets them. */
  for (int step = 0; step < 600; ++step) {
    MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
  }
}

static void receive_first(void) {
  MPI_Recv(&in, 1, MPI_INT, rank ^ 1, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void overflow(void) {
  static MPI_Request requests[5000];
  for (int i = 0; i < 5000; ++i) {
    MPI_Irecv(&in, 1, MPI_INT, rank ^ 1, 9, MPI_COMM_WORLD, &requests[i]);
  }
}

/* Tests one list once, and then another for ever. */
static void poll_for_others(int count) {
  static MPI_Request requests[2][40];
  for (int i = 0; i < 2 * count; ++i) {
    MPI_Irecv(&in, 1, MPI_INT, rank ^ 1, 100 * (1 + i / count), MPI_COMM_WORLD,
              &requests[i / count][i % count]);
  }
  for (int done = 0, list = 0; !done; list = 1) {
    MPI_Testall(count, requests[list], &done, MPI_STATUSES_IGNORE);
    usleep(1000);
  }
}

/* Until the file "go" is there. One rank is the slow one for good, or each in its turn. */
static void take_steps(int in_turns) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int step = 0; in == 0; ++step) {
    usleep(rank == (in_turns ? step % size : 1) ? 50000 : 1000);
    out = access("go", F_OK) == 0;
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (step == 0 && rank == 0) puts("begun"), fflush(stdout);
  }
}

#ifdef SWALLOW
ssize_t writev(int file, const struct iovec* parts, int count) {
  static int cut_off = -1;
  ssize_t size = 0;
  for (int i = 0; i < count; ++i) size += (ssize_t)parts[i].iov_len;
  if (size > 100000) cut_off = file;
  return file == cut_off ? size : syscall(SYS_writev, file, parts, count);
}
#endif

static void send_a_long_message(void) {
  static char cells[4 << 20];
  if (rank == 0) MPI_Send(cells, sizeof cells, MPI_CHAR, 1, 5, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(cells, sizeof cells, MPI_CHAR, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void grow_and_die(void) {
  static char memory[200 << 20];
  for (int step = 0; step < 2; ++step) MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 3) {
    memset(memory, 1, sizeof memory);
    puts("grown"), fflush(stdout);
    while (access("go", F_OK) != 0) usleep(50000);
    raise(SIGKILL);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "read-wrongly") == 0) read_wrongly();
  if (strcmp(argv[1], "files-then-deadlock") == 0) use_files_well(), receive_first();
  if (strcmp(argv[1], "overflow") == 0) overflow(), receive_first();
  if (strcmp(argv[1], "poll-for-others") == 0) poll_for_others(rank == 0 ? 2 : 40);
  if (strcmp(argv[1], "one-is-slow") == 0) take_steps(0);
  if (strcmp(argv[1], "slow-in-turns") == 0) take_steps(1);
  if (strcmp(argv[1], "grow-and-die") == 0) grow_and_die();
  if (strcmp(argv[1], "long-message") == 0) send_a_long_message();
  return MPI_Finalize();
}
