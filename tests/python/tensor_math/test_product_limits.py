"""Matrices whose rows lie further apart than 32-bit offsets can reach."""

from pathlib import Path

import ndforge as nd
import numpy as np
import pytest
from support import run_python


def test_rows_may_be_any_distance_apart():
    if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
        pytest.skip("needs a system that lends address space without memory")
    source = """
        import itertools, mmap
        import ndforge as nd, numpy as np

        def spread(values, distance):
            flags = mmap.MAP_PRIVATE | 0x4000  # MAP_NORESERVE
            memory = mmap.mmap(-1, 4 * len(values) * distance, flags)
            memory.madvise(mmap.MADV_NOHUGEPAGE)
            rows = np.ndarray(values.shape, np.float32, memory, strides=(4 * distance, 4))
            rows[:] = values
            return rows

        distances = [2**27 - 1, 2**28 + 8, 2**30 + 8, 2**31 - 1, 2**31 + 8]
        sizes = [(33, 35, 40), (33, 1, 40), (1, 35, 40), (1, 1, 100)]
        for distance, (m, n, k), flips in itertools.product(distances, sizes, range(4)):
            a, b = (np.random.default_rng(0).integers(-3, 4, s) for s in ((m, k), (k, n)))
            left = spread(a.T, distance).T if flips & 1 else spread(a, distance)
            right = spread(b.T, distance).T if flips & 2 else spread(b, distance)
            out = nd.matmul(left, right, out=spread(np.zeros((m, n)), distance))
            assert (out == a @ b).all(), (distance, m, n, k, flips)
    """
    run_python(source)


def test_a_batch_may_be_longer_than_a_grids_second_axis(device):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 2**16 + 3, 2, 2)).astype("float32")
    product = nd.asarray(a, device=device) @ nd.asarray(b, device=device)
    np.testing.assert_array_equal(product.numpy(), a @ b)
