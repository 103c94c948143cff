"""An ordinary mpi4py program, which also reads the preloaded library's counters."""

import ctypes
from array import array

from mpi4py import MPI


def served():
    count = ctypes.c_uint64()
    ctypes.CDLL(None).sennit_mpi_counts(ctypes.byref(count), None)
    return count.value


comm = MPI.COMM_WORLD.Dup()
rank, size = comm.rank, comm.size
ranks = list(range(size))

total, everyone = array("d", [rank + 0.5]), array("i", [0] * size)
mine = array("i", [rank])
MPI.Request.Waitall([comm.Iallreduce(MPI.IN_PLACE, total), comm.Iallgather(mine, everyone), comm.Ibarrier()])
assert (total[0], list(everyone)) == (size * size / 2, ranks)
comm.Alltoall(array("i", [10 * rank + to for to in ranks]), everyone)
assert list(everyone) == [10 * source + rank for source in ranks]
comm.Allreduce(MPI.IN_PLACE, mine, MPI.MAX)
assert mine[0] == size - 1
assert served() == 4

# Each of these sends the pickles' lengths, and then the pickles, all but the first with a "v" form.
assert comm.bcast({"from": rank}, root=size - 1) == {"from": size - 1}
assert comm.allgather("x" * rank) == ["x" * source for source in ranks]
assert comm.gather([0] * rank) == ([[0] * source for source in ranks] if rank == 0 else None)
assert comm.scatter(["y" * to for to in ranks]) == "y" * rank
assert comm.alltoall(["z" * (2 * rank + to) for to in ranks]) == ["z" * (2 * source + rank) for source in ranks]
assert served() == 14
comm.Free()
