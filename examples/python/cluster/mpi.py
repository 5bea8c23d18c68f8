"""Initializes a weight by rows, by columns and by tiles over MPI. Each rank fills its own part.

./dev install peers && ./dev run mpirun -n 3 python examples/python/cluster/mpi.py
"""

import ndforge as nd
import numpy as np
import numpy.typing as npt
from mpi4py import MPI

SHAPE = (130, 785)
WORLD = MPI.COMM_WORLD


def initialize(shape: tuple[int, ...], offset: tuple[int, ...]) -> npt.NDArray[np.float32]:
    generator = nd.Generator(42).named("fc1.weight")
    return nd.init.Kaiming()(np.empty(shape, np.float32), generator, shard=nd.Shard(SHAPE, offset))


def shards_equal_the_whole(grid: list[int]) -> bool:
    place = np.array(divmod(WORLD.rank, grid[1]))
    start, stop = (place * SHAPE // grid), ((place + 1) * SHAPE // grid)
    part = initialize(tuple(stop - start), tuple(start))

    # Only this check communicates.
    parts = WORLD.allgather(part)
    gathered = np.block([parts[i : i + grid[1]] for i in range(0, WORLD.size, grid[1])])
    return gathered.tobytes() == initialize(SHAPE, (0, 0)).tobytes()


if __name__ == "__main__":
    grids = [WORLD.size, 1], [1, WORLD.size], MPI.Compute_dims(WORLD.size, 2)
    results = [shards_equal_the_whole(grid) for grid in grids]
    if WORLD.rank == 0:
        print(f"The shards of {WORLD.size} ranks equal the whole weight:", all(results))
