/* A grid of some of the ranks, a shift along it, and a sum over a part of it. */
#include "traffic.h"

enum { kMostAxes = 3 };

typedef struct {
  int axes;
  int sizes[kMostAxes];
  int periods[kMostAxes];
  int ranks;
} Grid;

/* How far apart in rank two neighbours along the axis are. */
static int pitch(const Grid* grid, int axis) {
  return axis == grid->axes - 1 ? 1 : grid->sizes[axis + 1] * pitch(grid, axis + 1);
}

static int coordinate(const Grid* grid, int rank, int axis) {
  return rank / pitch(grid, axis) % grid->sizes[axis];
}

static int neighbour(const Grid* grid, int rank, int axis, int distance) {
  const int from = coordinate(grid, rank, axis);
  int to = from + distance;
  while (grid->periods[axis] && to < 0) to += grid->sizes[axis];
  if (grid->periods[axis]) to %= grid->sizes[axis];
  return to < 0 || to >= grid->sizes[axis] ? MPI_PROC_NULL : rank + (to - from) * pitch(grid, axis);
}

static void shift_along(const Grid* grid, MPI_Comm comm, int rank) {
  const int axis = below(grid->axes);
  const int distance = below(7) - 3;
  int from = -9;
  int to = -9;
  MPI_Cart_shift(comm, axis, distance, &from, &to);
  EXPECT(from == neighbour(grid, rank, axis, -distance));
  EXPECT(to == neighbour(grid, rank, axis, distance));

  int place[kMostAxes];
  int found = to;
  MPI_Cart_coords(comm, rank, kMostAxes, place);
  for (int i = 0; i < grid->axes; ++i) EXPECT(place[i] == coordinate(grid, rank, i));
  place[axis] += distance;
  if (to != MPI_PROC_NULL) MPI_Cart_rank(comm, place, &found);
  EXPECT(found == to);

  const Type type = draw_type(draw_unit());
  const int count = (int)(draw_bytes() / type.unit / type.units);
  const uint64_t key = draw();
  Buffer* face = new_buffer(type, count);
  Buffer* halo = new_buffer(type, count);
  fill(face, 0, (long)count * type.units, key + rank);
  if (from != MPI_PROC_NULL) foresee(halo, 0, (long)count * type.units, key + from);
  MPI_Sendrecv(face->data, count, type.handle, to, 0, halo->data, count, type.handle, from, 0, comm,
               MPI_STATUS_IGNORE);
}

static void sum_over_a_part(const Grid* grid, MPI_Comm comm, int rank) {
  int kept[kMostAxes] = {0};
  for (int i = 0; i < grid->axes; ++i) kept[i] = one_in(2);
  kept[below(grid->axes)] = 1;
  int expected_rank = 0;
  int expected_sum = 0;
  for (int other = 0; other < grid->ranks; ++other) {
    int shares = 1;
    for (int i = 0; i < grid->axes; ++i) {
      shares &= kept[i] || coordinate(grid, other, i) == coordinate(grid, rank, i);
    }
    expected_rank += shares && other < rank;
    expected_sum += shares ? other : 0;
  }

  MPI_Comm part = MPI_COMM_NULL;
  int part_rank = -1;
  int sum = -1;
  Grid seen = {0};
  int place[kMostAxes];
  MPI_Cart_sub(comm, kept, &part);
  MPI_Comm_rank(part, &part_rank);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, part);
  EXPECT(part_rank == expected_rank && sum == expected_sum);
  MPI_Cartdim_get(part, &seen.axes);
  MPI_Cart_get(part, kMostAxes, seen.sizes, seen.periods, place);
  int axis = 0;
  for (int i = 0; i < grid->axes; ++i) {
    if (!kept[i]) continue;
    EXPECT(seen.sizes[axis] == grid->sizes[i] && seen.periods[axis] == grid->periods[i]);
    EXPECT(place[axis] == coordinate(grid, rank, i));
    ++axis;
  }
  EXPECT(axis == seen.axes);
  MPI_Comm_free(&part);
}

void on_a_grid(const Party* party) {
  Grid grid = {.axes = 1 + below(kMostAxes)};
  grid.ranks = party->size - (party->size > 1 && one_in(3));
  for (int i = 0; i < grid.axes; ++i) grid.periods[i] = one_in(2);
  MPI_Dims_create(grid.ranks, grid.axes, grid.sizes);
  EXPECT(grid.sizes[0] * pitch(&grid, 0) == grid.ranks);

  MPI_Comm comm = MPI_COMM_NULL;
  int mapped = -1;
  MPI_Cart_create(party->comm, grid.axes, grid.sizes, grid.periods, 0, &comm);
  MPI_Cart_map(party->comm, grid.axes, grid.sizes, grid.periods, &mapped);
  EXPECT((comm == MPI_COMM_NULL) == (party->rank >= grid.ranks));
  EXPECT(mapped == (comm == MPI_COMM_NULL ? MPI_UNDEFINED : party->rank));
  if (comm == MPI_COMM_NULL) return;
  int topology = -1;
  MPI_Topo_test(comm, &topology);
  EXPECT(topology == MPI_CART);
  shift_along(&grid, comm, party->rank);
  sum_over_a_part(&grid, comm, party->rank);
  MPI_Comm_free(&comm);
}
