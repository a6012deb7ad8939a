/* traffic FIRST_SEED LAST_SEED
 * traffic --plant SEED */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "traffic.h"

static const struct {
  const char* name;
  void (*run)(const Party*);
} kSteps[] = {{"storm", storm},           {"shift", shift},
              {"broadcast", broadcast},   {"gather_or_scatter", gather_or_scatter},
              {"all_to_all", all_to_all}, {"reduction", reduction},
              {"on_a_grid", on_a_grid},   {"persist", persist}};
enum { kKinds = sizeof kSteps / sizeof *kSteps, kStepsPerSeed = 12 };

int common_calls_only;

static int world_rank;
static long seed;
static const char* step_name;

void expect(int holds, const char* text, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "seed %ld, %s, rank %d, %s:%d: not so: %s\n", seed, step_name, world_rank, file,
          line, text);
  exit(1);
}

/* With the first `kinds` of step. */
static void run_seed(int kinds) {
  step_name = "communicators";
  reseed(seed);
  const uint64_t steps_seed = draw();
  Party party = draw_party();
  end_step();
  for (int step = 0; party.comm != MPI_COMM_NULL && step < kStepsPerSeed; ++step) {
    reseed(steps_seed + step);
    const int kind = below(kinds);
    step_name = kSteps[kind].name;
    kSteps[kind].run(&party);
    end_step();
  }
  disband(&party);
}

static int run_and_plant(long chosen) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, chosen % 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  seed = chosen;
  common_calls_only = 1;
  run_seed(3); /* Open MPI 5 fails some of the other steps by itself */
  step_name = "plant";
  plant(seed);
  return MPI_Finalize();
}

int main(int argc, char** argv) {
  if (argc != 3) return fputs("usage: traffic FIRST_SEED|--plant LAST_SEED\n", stderr), 2;
  if (strcmp(argv[1], "--plant") == 0) return run_and_plant(strtol(argv[2], NULL, 10));
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  int passed = 0;
  for (seed = strtol(argv[1], NULL, 10); seed <= strtol(argv[2], NULL, 10); ++seed, ++passed) {
    run_seed(kKinds);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) printf("%d passed\n", passed);
  return MPI_Finalize();
}
