"""Pickled objects and plain buffers through mpi4py, on two ranks or more."""

import sys
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
ahead, behind = (rank + 1) % size, (rank - 1) % size
everyone = list(range(size))


def parcel(owner, length):
    return {"owner": owner, "items": list(range(length))}


assert MPI.Get_library_version().startswith("minimpi")
assert MPI.Query_thread() == MPI.THREAD_SERIALIZED

for length in (0, 3, 200_000):
    sending = world.isend(parcel(rank, length), ahead, tag=length)
    status = MPI.Status()
    assert world.recv(status=status) == parcel(behind, length)
    assert (status.source, status.tag) == (behind, length)
    sending.wait()
    world.barrier()
    assert world.sendrecv(parcel(rank, length), behind, source=ahead) == parcel(ahead, length)
    assert world.bcast(parcel(rank, length), root=1) == parcel(1, length)

receiving = world.irecv(source=behind)
world.ssend(f"from {rank}", ahead)
assert receiving.wait() == f"from {behind}"

assert world.gather(rank, root=1) == (everyone if rank == 1 else None)
assert world.scatter(["x" * i for i in everyone]) == "x" * rank
assert world.allgather([rank] * rank) == [[i] * i for i in everyone]
assert world.alltoall([(rank, i) for i in everyone]) == [(i, rank) for i in everyone]
assert world.allreduce([rank]) == everyone
assert world.reduce(rank, MPI.MAX) == (size - 1 if rank == 0 else None)
assert world.scan([rank]) == everyone[: rank + 1]

half = world.Split(rank % 2, -rank)
sums = array("d", [rank, 1])
half.Allreduce(MPI.IN_PLACE, sums)
assert list(sums) == [sum(everyone[rank % 2 :: 2]), half.size]
assert half.allreduce([rank]) == everyone[rank % 2 :: 2][::-1]
half.Free()

try:
    world.Ibarrier()
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_UNSUPPORTED_OPERATION
    assert "MPI_Ibarrier" in str(error)
else:
    raise AssertionError("MPI_Ibarrier pretended to work")

sys.stdout.write(f"rank {rank} passed\n")
