/* A healthy program that does what a launcher might mistake for a fault, or disturb by watching.
 * A seed chooses it. What it prints depends on the seed alone, and never on timing. */
#ifndef AWKWARD_H
#define AWKWARD_H

#include <stdint.h>

enum { kMostRanks = 8 };

extern int rank;
extern int size;
extern const char* own_path;

/* Every rank draws the same numbers from the first, and its own from the second. */
extern uint64_t shared;
extern uint64_t own;
int below(uint64_t* state, int limit);
int chance(uint64_t* state, int percent);
/* In milliseconds, and the same for every rank. */
int duration(void);

/* One line in one write, which starts with the rank. */
__attribute__((format(printf, 2, 3))) void say(int fd, const char* format, ...);
double seconds_now(void);
/* Sleeps on through signals. */
void pause_for(int milliseconds);

/* Tells whoever runs the program that this has just happened, since a warning may then be right. */
void note_event(const char* event);
/* Has them "cut" the network or "suspend" the job for that long, and returns when they answer. */
void ask_for(const char* what, int milliseconds);
/* Some launchers pass on the SIGCONT that ends a suspension, in their own time. */
extern int has_been_suspended;

/* Something to do outside MPI, for about that long. */
struct habit {
  const char* name;
  void (*act)(int milliseconds);
};

/* Each prints what the call returned. A ptrace stop cuts most of them short. */
extern const struct habit system_calls[];
extern const int system_call_count;
/* Children, signals and words. */
extern const struct habit nuisances[];
extern const int nuisance_count;

/* Every rank takes up a habit. */
void all_indulge(void);
/* Each rank sends to every other. */
void exchange(void);
/* It dozes while it waits, and prints what came. */
int receive_from(int source);
void send_to(int peer, int value);
/* Something for all ranks to do between MPI_Init and MPI_Finalize. */
void take_a_step(void);
/* The named one of long_waits.c, in which some ranks wait for that long. */
void wait_long(const char* name, int milliseconds);
/* On a fifth of a processor, so that it is plainly work and yet many programs fit on few. */
void work_for(int milliseconds);
/* All ranks write one file, which takes that long for rank 0. */
void write_checkpoint(int milliseconds);

/* Standard output goes through a process that outlives the rank by that long. */
void filter_output(int milliseconds);
/* A handler without SA_RESTART runs every 10 ms, or stops doing so. */
void set_ticking(int on);
/* A thread that spins in MPI is made to nap, so that many programs fit on few processors. */
void set_dozing(int on);
/* main() for the helpers that a rank starts from its own file. */
int run_helper(const char* kind, const char* argument);

#endif
