/* A healthy program that does what a launcher might mistake for a fault, or disturb by watching.
 * A seed chooses it. What it prints depends on the seed alone, and never on timing. */
#ifndef AWKWARD_H
#define AWKWARD_H

extern int rank;
extern const char* own_path;

/* One line in one write, which starts with the rank. */
__attribute__((format(printf, 2, 3))) void say(int fd, const char* format, ...);
double seconds_now(void);
/* Sleeps on through signals. */
void pause_for(int milliseconds);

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

/* Standard output goes through a process that outlives the rank by that long. */
void filter_output(int milliseconds);
/* A handler without SA_RESTART runs every 10 ms, or stops doing so. */
void set_ticking(int on);
/* main() for the helpers that a rank starts from its own file. */
int run_helper(const char* kind);

#endif
