"""Results do not depend on the number of threads, nor on other libraries in the process."""

from itertools import product

import ndforge as nd
import numpy as np
import pytest
from support import bytes_of, run_python

from . import table

pytestmark = pytest.mark.usefixtures("restored_settings")


def distinct_results(function, *arguments, **options):
    results = set()
    for threads in (1, 2, 7):
        nd.set_num_threads(threads)
        results.add(bytes_of(function(*arguments, **options)))
    return len(results)


def test_a_sum_that_cancels_has_the_same_bits_on_any_threads():
    x = nd.asarray(np.arange(4_096_000, dtype=np.float32) - np.float32(2_047_999.5))
    assert distinct_results(nd.sum, x) == 1


@pytest.fixture(scope="module")
def matrices():
    # Values near 1 keep products finite. Rounding shows most in float64, which nothing widens.
    values = np.random.default_rng(0).normal(1, 0.01, 420_000)
    doubles, singles = nd.asarray(values), nd.asarray(values, dtype="float32")
    return [doubles.reshape(3, -1), doubles.reshape(-1, 3), singles.reshape(600, -1).T]


@pytest.mark.parametrize("row", table.REDUCTIONS + table.ALONG_ONE_AXIS, ids=lambda row: row.name)
def test_a_reduction_has_the_same_bits_on_any_threads(row, matrices):
    whole = (0, 1) if "softmax" in row.name else None
    for x, axis in product(matrices, (whole, 0, 1)):
        assert distinct_results(row.function, x, axis=axis) == 1, (x.shape, axis)


@pytest.mark.parametrize(("m", "k", "n"), [(530, 301, 610), (1, 100_000, 1), (1500, 700, 1)])
def test_a_product_is_right_and_has_the_same_bits_on_any_threads(m, k, n):
    rng = np.random.default_rng(0)
    a, b = rng.random((m, k), np.float32), rng.random((n, k), np.float32).T
    assert distinct_results(nd.matmul, a, b) == 1
    np.testing.assert_allclose(nd.matmul(a, b).numpy(), a.astype(np.float64) @ b, rtol=1e-5)


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("order", ["ndforge, numpy, torch", "torch, numpy, ndforge"])
def test_three_libraries_multiply_from_eight_threads_in_any_import_order(order):
    source = f"""
        import {order}
        from concurrent.futures import ThreadPoolExecutor

        def is_right(seed):
            a, b = numpy.random.default_rng(seed).integers(-9, 9, (2, 300, 300))
            exact = a @ b  # Integers do not go through BLAS.
            return all(
                numpy.array_equal(xp.asarray(a, dtype=dtype) @ xp.asarray(b, dtype=dtype), exact)
                for xp in (ndforge, numpy, torch)
                for dtype in (xp.float32, xp.float64) * 2
            )

        print(list(ThreadPoolExecutor(8).map(is_right, range(8))))
    """
    assert run_python(source) == str([True] * 8)
