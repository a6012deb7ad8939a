"""A halo exchange on a periodic grid of ranks, through mpi4py, with each face a subarray."""

from array import array

from mpi4py import MPI

SIDE = 40
WIDTH = SIDE + 2
dims = MPI.Compute_dims(MPI.COMM_WORLD.size, 2)
grid = MPI.COMM_WORLD.Create_cart(dims, periods=[True, True], reorder=True)
top, left = (coordinate * SIDE for coordinate in grid.Get_coords(grid.rank))


def value(step: int, row: int, column: int) -> int:
    """What belongs in a cell of the local array, by its place in the whole."""
    whole_row = (top + row - 1) % (dims[0] * SIDE)
    whole_column = (left + column - 1) % (dims[1] * SIDE)
    return step * 1_000_000 + whole_row * 1000 + whole_column


def face(axis: int, index: int) -> MPI.Datatype:
    shape, start = [SIDE, SIDE], [1, 1]
    shape[axis], start[axis] = 1, index
    return MPI.DOUBLE.Create_subarray([WIDTH, WIDTH], shape, start).Commit()


cells = array("d", [-1] * WIDTH * WIDTH)
requests = []
for axis in (0, 1):
    before, after = grid.Shift(axis, 1)
    ways = (after, before, SIDE, 0), (before, after, 1, SIDE + 1)
    for tag, (to, source, edge, halo) in enumerate(ways):
        requests.append(grid.Recv_init([cells, 1, face(axis, halo)], source, 2 * axis + tag))
        requests.append(grid.Send_init([cells, 1, face(axis, edge)], to, 2 * axis + tag))

inside = range(1, SIDE + 1)
for step in range(3):
    for row in inside:
        for column in inside:
            cells[row * WIDTH + column] = value(step, row, column)
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)
    for row in range(WIDTH):
        for column in range(WIDTH):
            is_corner = row not in inside and column not in inside
            assert cells[row * WIDTH + column] == (-1 if is_corner else value(step, row, column))

for request in requests:
    request.Free()
node = grid.Split_type(MPI.COMM_TYPE_SHARED)
print(f"rank {grid.rank} passed, {node.size} on its node")
