"""The inputs that each step of a sort could get wrong, against NumPy's stable sort."""

import ndforge as nd
import numpy as np
import pytest

from . import references
from .arrays import assert_matches, download, each_device, upload

RNG = np.random.default_rng(0)
LENGTH = 5000
LINES = {
    "rising": np.arange(LENGTH, dtype=np.float32),
    "constant": np.ones(LENGTH),
    "few values": RNG.integers(-2, 2, LENGTH, np.int32),
    "differing in the last bits": 1 + RNG.integers(0, 3000, LENGTH) * 2.0**-52,
    "small in a wide dtype": RNG.integers(-900, 900, LENGTH),
    "near the limit": np.iinfo(np.uint64).max - RNG.integers(0, 900, LENGTH, np.uint64),
    "subnormal": RNG.integers(-9, 9, LENGTH) * 5e-324,
    "mostly NaN": RNG.choice(np.float32([np.nan, -np.nan, np.inf]), LENGTH, p=(0.5, 0.499, 0.001)),
}


@pytest.mark.parametrize("name", LINES)
@pytest.mark.parametrize("largest", [False, True])
def test_the_first_few_are_those_of_a_stable_sort(name, largest):
    values = LINES[name]
    order = references.argsort(values, descending=largest)
    for device in each_device():
        x = upload(values, device=device)
        for k in (1, 5, 100, 1025, LENGTH - 1, LENGTH):
            assert_matches(nd.argtopk(x, k, largest=largest), order[:k], "int64")
            assert_matches(nd.topk(x, k, largest=largest), values[order[:k]], values.dtype.name)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sorting_keeps_the_bits_of_zeros_and_nans(dtype):
    values = np.array([np.nan, 0.0, -np.nan, -0.0, np.inf, 0.0, -1], dtype)
    for device in each_device():
        x = upload(values, device=device)
        assert download(nd.sort(x)).tobytes() == values[[6, 1, 3, 5, 4, 0, 2]].tobytes()
        falling = nd.sort(x, descending=True)
        assert download(falling).tobytes() == values[[0, 2, 4, 1, 3, 5, 6]].tobytes()


def test_top_k_gives_a_named_tuple_prepared_or_not():
    x = nd.asarray([1.0, 5.0, 3.0])
    for top in (x.top_k(2), nd.prepare(nd.top_k, k=2).run([x])):
        assert (top.values.tolist(), top.indices.tolist()) == ([5, 3], [1, 2])
        assert top[0] is top.values
