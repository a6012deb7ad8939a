/* Cartesian topologies. Random traffic checks who is whose neighbour. */
#include "check.h"

static int dims_are(int nodes, int count, const int* given, const int* expected) {
  int dims[40] = {0};
  if (given != NULL) memcpy(dims, given, count * sizeof *dims);
  MPI_Dims_create(nodes, count, dims);
  return memcmp(dims, expected, count * sizeof *dims) == 0;
}

static void dimensions_are_balanced(void) {
  CHECK(dims_are(6, 2, NULL, (int[]){3, 2}));
  CHECK(dims_are(7, 2, NULL, (int[]){7, 1}));
  CHECK(dims_are(1, 3, NULL, (int[]){1, 1, 1}));
  CHECK(dims_are(6, 3, (int[]){0, 3, 0}, (int[]){2, 3, 1}));
  CHECK(dims_are(6, 2, (int[]){2, 3}, (int[]){2, 3}));
  /* Dealing out the prime factors, largest first, would give 12 by 6. */
  CHECK(dims_are(72, 2, NULL, (int[]){9, 8}));
  CHECK(dims_are(360, 3, NULL, (int[]){10, 6, 6}));
  CHECK(dims_are(98784, 5, NULL, (int[]){14, 14, 9, 8, 7}));
  CHECK(dims_are(4096, 5, NULL, (int[]){8, 8, 4, 4, 4}));
  CHECK(dims_are(1000003, 2, NULL, (int[]){1000003, 1}));
  CHECK(dims_are(2095133040, 2, NULL, (int[]){46189, 45360}));
}

static int topology_of(MPI_Comm comm) {
  int topology = -1;
  MPI_Topo_test(comm, &topology);
  return topology;
}

static void only_a_duplicate_keeps_the_grid(void) {
  MPI_Comm comms[3];
  MPI_Cart_create(WORLD, 2, (int[]){1, ranks}, (int[]){0, 1}, 0, &comms[0]);
  MPI_Comm_dup(comms[0], &comms[1]);
  MPI_Comm_split(comms[0], 0, 0, &comms[2]);
  MPI_Comm_free(&comms[0]);
  CHECK(topology_of(comms[1]) == MPI_CART);
  CHECK(topology_of(comms[2]) == MPI_UNDEFINED && topology_of(WORLD) == MPI_UNDEFINED);
  int seen[3][3] = {{-1, -1, -1}, {-1, -1, -1}, {-1, -1, -1}};
  const int expected[3][3] = {{1, ranks, -1}, {0, 1, -1}, {0, rank, -1}};
  MPI_Cart_get(comms[1], 3, seen[0], seen[1], seen[2]);
  CHECK(memcmp(seen, expected, sizeof seen) == 0);
  MPI_Comm_free(&comms[1]);
  MPI_Comm_free(&comms[2]);
}

static void a_grid_of_no_dimensions_has_one_rank(void) {
  MPI_Comm point = MPI_COMM_NULL;
  int none[1] = {0};
  int seen = -1;
  MPI_Cart_map(WORLD, 0, none, none, &seen);
  CHECK(seen == (rank == 0 ? 0 : MPI_UNDEFINED));
  MPI_Cart_create(WORLD, 0, none, none, 0, &point);
  CHECK((point != MPI_COMM_NULL) == (rank == 0));
  if (rank != 0) return;
  MPI_Cartdim_get(point, &seen);
  CHECK(seen == 0 && topology_of(point) == MPI_CART);
  MPI_Comm_free(&point);
}

static void errors(void) {
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Comm made = WORLD;
  int x[2] = {0, 0};
  return_errors();
  FAILS(MPI_Dims_create, (7, 2, (int[]){2, 0}), MPI_ERR_DIMS, "no grid of 7 ranks");
  FAILS(MPI_Dims_create, (8, 2, (int[]){-2, 0}), MPI_ERR_DIMS, "one of dims is -2");
  FAILS(MPI_Dims_create, (8, -1, x), MPI_ERR_ARG, "ndims is -1");
  FAILS(MPI_Cart_create, (WORLD, 2, (int[]){ranks, 2}, x, 0, &made), MPI_ERR_ARG, "more ranks");
  CHECK(made == MPI_COMM_NULL);
  FAILS(MPI_Cart_create, (WORLD, -1, x, x, 0, &made), MPI_ERR_ARG, "ndims is -1");
  FAILS(MPI_Cart_map, (WORLD, 2, (int[]){ranks, 2}, x, x), MPI_ERR_DIMS, "more ranks");
  FAILS(MPI_Cartdim_get, (WORLD, x), MPI_ERR_TOPOLOGY, "no Cartesian topology");
  FAILS(MPI_Cart_sub, (WORLD, x, &made), MPI_ERR_TOPOLOGY, "no Cartesian topology");
  FAILS(MPI_Topo_test, (MPI_COMM_NULL, x), MPI_ERR_COMM, "MPI_COMM_NULL");

  MPI_Cart_create(WORLD, 1, &ranks, x, 0, &line);
  FAILS(MPI_Cart_rank, (line, &ranks, x), MPI_ERR_ARG, "not periodic");
  FAILS(MPI_Cart_coords, (line, ranks, 1, x), MPI_ERR_RANK, "the communicator's ranks are");
  FAILS(MPI_Cart_coords, (line, 0, 0, x), MPI_ERR_ARG, "maxdims is 0");
  FAILS(MPI_Cart_shift, (line, 1, 1, x, x), MPI_ERR_ARG, "direction is 1");
#ifdef MINIMPI /* MPICH does not check this. */
  FAILS(MPI_Cart_get, (line, 0, x, x, x), MPI_ERR_ARG, "maxdims is 0");
#endif
  MPI_Comm_free(&line);
}

RUN_CASES(CASE(dimensions_are_balanced), CASE(only_a_duplicate_keeps_the_grid),
          CASE(a_grid_of_no_dimensions_has_one_rank), CASE(errors))
