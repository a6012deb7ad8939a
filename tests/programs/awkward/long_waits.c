/* Healthy ways to keep ranks waiting for longer than a stall takes to be reported. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

enum { kDrops = 16, kMessages = 4, kTag = 3 };

/* The others wait in MPI_Recv for the result of one rank's task. */
static void leave_it_to_one(int (*task)(int), int milliseconds) {
  const int master = below(&shared, size);
  if (rank != master) {
    receive_from(master);
    return;
  }
  const int result = task(milliseconds);
  for (int peer = 0; peer < size; ++peer) {
    if (peer != master) send_to(peer, result);
  }
}

/* The writer is no child of the rank's, so that only the bytes show that it gets on. */
static int read_a_trickle(int milliseconds) {
  int ends[2];
  const int by_name = chance(&own, 50);
  if ((by_name ? mkfifo("input", 0600) : pipe2(ends, O_CLOEXEC)) != 0) _exit(99);
  const pid_t child = fork();
  if (child == 0) {
    if (fork() != 0) _exit(0);
    const int output = by_name ? open("input", O_WRONLY) : ends[1];
    for (int drop = 0; drop < kDrops; ++drop) {
      pause_for(milliseconds / kDrops);
      if (write(output, ".", 1) != 1) _exit(99);
    }
    _exit(0);
  }
  waitpid(child, NULL, 0);
  if (!by_name) close(ends[1]);
  const int input = by_name ? open("input", O_RDONLY) : ends[0];
  if (by_name) unlink("input");
  int total = 0;
  note_event("moved");
  for (char byte = 0; read(input, &byte, 1) == 1; ++total) note_event("moved");
  close(input);
  return total;
}

static int compute_or_sleep(int milliseconds) {
  (chance(&own, 50) ? work_for : pause_for)(milliseconds);
  return milliseconds;
}

/* A shell stands between, so that the work is a grandchild's. */
static int run_a_command(int milliseconds) {
  char command[1000];
  if (chance(&own, 50)) {
    snprintf(command, sizeof command, "'%s' helper work %d && true", own_path, milliseconds);
  } else {
    snprintf(command, sizeof command, "sleep %de-3 && true", milliseconds);
  }
  if (chance(&own, 50)) return system(command);
  FILE* output = popen(command, "r");
  if (output == NULL) _exit(99);
  while (fgetc(output) != EOF) continue;
  return pclose(output);
}

static void slow_input(int milliseconds) { leave_it_to_one(read_a_trickle, milliseconds); }
static void idle_workers(int milliseconds) { leave_it_to_one(compute_or_sleep, milliseconds); }
static void working_child(int milliseconds) { leave_it_to_one(run_a_command, milliseconds); }

static void long_checkpoint(int milliseconds) {
  set_dozing(1);
  write_checkpoint(milliseconds);
  set_dozing(0);
}

static int has_mail(int source) {
  int found = 0;
  MPI_Iprobe(source, kTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found;
}

static void rest(int milliseconds) {
  if (milliseconds > 0) pause_for(milliseconds);
}

static void poll_for(int source, int by_probe, int nap) {
  int value = 0;
  if (by_probe) {
    while (!has_mail(source)) rest(nap);
    MPI_Recv(&value, 1, MPI_INT, source, kTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, source, kTag, MPI_COMM_WORLD, &request);
    for (int done = 0; !done; rest(nap)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  say(1, "polled for %d", value);
}

/* Every rank polls. Either a message passes now and then, or one rank works between its polls
 * and sends only at the end. */
static void slow_polling(int milliseconds) {
  const int sender = below(&shared, size);
  const int works = chance(&shared, 33);
  const int nap = chance(&shared, 50) ? 20 : 0;
  const int by_probe = chance(&shared, 50);
  const int messages = works ? 1 : kMessages;
  set_dozing(nap == 0 && !(works && rank == sender));
  for (int message = 0; message < messages; ++message) {
    if (!works) note_event("moved");
    if (rank != sender) {
      poll_for(sender, by_probe, nap);
      continue;
    }
    const double end = seconds_now() + milliseconds / 1000.0 / messages;
    while (!has_mail((rank + 1) % size) && seconds_now() < end) works ? work_for(50) : rest(nap);
    for (int peer = 0; peer < size; ++peer) {
      if (peer != sender) MPI_Send(&message, 1, MPI_INT, peer, kTag, MPI_COMM_WORLD);
    }
  }
  if (!works) note_event("moved");
  set_dozing(0);
}

void work_for(int milliseconds) {
  for (const double end = seconds_now() + milliseconds / 1000.0; seconds_now() < end;) {
    for (const double stop = seconds_now() + 0.01; seconds_now() < stop;) continue;
    pause_for(40);
  }
}

void wait_long(const char* name, int milliseconds) {
  static const struct habit waits[] = {
      {"slow input", slow_input},         {"idle workers", idle_workers},
      {"a working child", working_child}, {"a long checkpoint", long_checkpoint},
      {"slow polling", slow_polling},
  };
  for (size_t kind = 0; kind < sizeof waits / sizeof waits[0]; ++kind) {
    if (strcmp(name, waits[kind].name) != 0) continue;
    say(1, "step: %s", name);
    exchange();
    waits[kind].act(milliseconds);
    return;
  }
  _exit(99);
}
