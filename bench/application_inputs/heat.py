"""Heat spreads round a cylinder. All ranks write snapshots of it to one HDF5 file."""

import hashlib

import h5py  # type: ignore[import]
import numpy  # type: ignore[import]
from mpi4py import MPI  # type: ignore[import]

ROWS, COLUMNS, SNAPSHOTS, STEPS = 400, 1000, 20, 150

world = MPI.COMM_WORLD
above, below = (world.rank - 1) % world.size, (world.rank + 1) % world.size
# The first and last rows are copies of the neighbours'.
heat = numpy.random.default_rng(world.rank).random((ROWS + 2, COLUMNS))

with h5py.File("heat.h5", "w", driver="mpio", comm=world) as file:
    for snapshot in range(SNAPSHOTS):
        for _ in range(STEPS):
            world.Sendrecv(heat[1], above, recvbuf=heat[-1], source=below)
            world.Sendrecv(heat[-2], below, recvbuf=heat[0], source=above)
            heat[1:-1, 1:-1] = (
                heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:]
            ) / 4
        dataset = file.create_dataset(f"{snapshot:02}", (ROWS * world.size, COLUMNS), "f8")
        with dataset.collective:
            dataset[ROWS * world.rank : ROWS * (world.rank + 1)] = heat[1:-1]
        file.flush()

if world.rank == 0:
    with h5py.File("heat.h5") as file:
        for name, dataset in file.items():
            print("result", name, hashlib.sha256(dataset[:].tobytes()).hexdigest())
