"""An element of a product has the same bits wherever it stands. tests/abi checks the order."""

from itertools import product

import ndforge as nd
import numpy as np
import pytest
from support import STAND_IN, bytes_of, run_python

pytestmark = pytest.mark.usefixtures("restored_settings")

LEVELS = ("baseline", "avx2", "avx512")


def noise(rng, shape, dtype, device="cpu"):
    return nd.asarray(rng.normal(size=shape), dtype=dtype, device=device)


def relaid(rng, x):
    """The same matrix, with a random order, padding, step and alignment."""
    turns = rng.random() < 0.5
    rows, cols = x.T.shape if turns else x.shape
    skip, step = int(rng.integers(5)), int(rng.choice([1, 1, 1, 2, -1]))
    room = nd.full((rows, 2 * cols + 9), np.nan, dtype=x.dtype, device=x.device)
    view = room[:, skip : skip + abs(step) * cols][:, ::step]
    view = view.T if turns else view
    view[...] = x
    return view


@pytest.mark.parametrize(
    ("dtype", "device"),
    [*product(("float32", "float64"), ("cpu", "cuda:0")), ("float16", "cpu"), ("bfloat16", "cpu")],
)
def test_a_part_of_a_product_is_the_product_of_the_parts_in_any_layout(dtype, device):
    rng = np.random.default_rng(0)
    a, b = noise(rng, (70, 300), dtype), noise(rng, (300, 150), dtype)
    whole = a @ b
    a, b = a.to(device), b.to(device)
    for _ in range(40):
        nd.set_simd_level(rng.choice(LEVELS))
        nd.set_num_threads(int(rng.choice([1, 2, 7])))
        m, n = (int(size ** rng.random()) for size in whole.shape)
        top, left = int(rng.integers(71 - m)), int(rng.integers(151 - n))
        rows, cols = slice(top, top + m), slice(left, left + n)
        out = relaid(rng, nd.zeros((m, n), dtype=dtype, device=device))
        nd.matmul(relaid(rng, a[rows]), relaid(rng, b[:, cols]), out=out)
        assert bytes_of(out) == bytes_of(whole[rows, cols]), (rows, cols)


@pytest.mark.parametrize(
    ("batch", "m", "n", "k"),
    [
        (5, 2, 2, 3),
        (3, 1, 1, 900),
        (4, 1, 70, 300),
        (3, 40, 2, 300),
        (2, 9, 9, 9000),
        (1, 40, 60, 15000),  # The sums of its blocks are added in several rounds.
        (128, 65, 66, 3),  # Enough tiles for a GPU's largest.
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_matrix_has_the_same_bits_alone_and_in_a_batch(batch, m, n, k, dtype, device):
    rng = np.random.default_rng(0)
    a, b = noise(rng, (batch, m, k), dtype), noise(rng, (batch, k, n), dtype)
    nd.set_num_threads(1)
    alone = nd.stack([a[i] @ b[i] for i in range(batch)])
    nd.set_num_threads(7)
    assert bytes_of(a.to(device) @ b.to(device)) == bytes_of(alone)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("m", "n", "k"), [(3, 40, 9000), (3, 3100, 4100), (100, 600, 1100), (1700, 70, 2100)]
)
def test_a_product_that_outgrows_the_caches_equals_its_rows(m, n, k, dtype):
    rng = np.random.default_rng(0)
    x, weight, bias = (noise(rng, shape, dtype) for shape in ((m, k), (n, k), n))
    for level in LEVELS[1:]:
        nd.set_simd_level(level)
        for layout in (weight, nd.copy(weight.T.reshape(-1)).reshape(k, n).T):
            whole = nd.nn.linear(x, layout, bias)
            for row in (0, m // 2, m - 1):
                assert bytes_of(whole[row]) == bytes_of(nd.nn.linear(x[row], weight, bias))


def test_a_16_bit_weight_gives_what_its_float32_copy_does():
    rng = np.random.default_rng(0)
    weight = noise(rng, (70, 300), "bfloat16")
    for rows in (1, 20):
        x = noise(rng, (rows, 300), "float32")
        assert bytes_of(x @ weight.T) == bytes_of(x @ weight.astype("float32").T)


def test_a_bias_may_lie_in_the_result(device):
    rng = np.random.default_rng(0)
    x, weight, out = (noise(rng, s, "float32", device) for s in ((30, 9), (20, 9), (30, 20)))
    expected = bytes_of(x @ weight.T + out[0])
    assert bytes_of(nd.nn.linear(x, weight, out[0], out=out)) == expected


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(("m", "n", "k"), [(1, 40, 300), (70, 1, 300), (60, 37, 150)])
def test_a_complex_product_is_exact_for_small_integers_in_any_layout(m, n, k, dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, (*shape, 2)) @ [1, 1j] for shape in ((m, k), (k, n)))
    for left, right in ("CC", "CF", "FC", "FF"):
        found = nd.matmul(a.astype(dtype, order=left), b.astype(dtype, order=right))
        np.testing.assert_array_equal(found.numpy(), a @ b)


def test_a_setting_gives_a_gpus_products_to_cublas(monkeypatch):
    # The mock cuBLAS rounds each term, so it loses what a fused multiply-add keeps.
    source = """
        import ndforge as nd
        x = nd.asarray([[-1, 1 + 2**-12]], device="cuda")
        weight = nd.asarray([[1 + 2**-11, 1 + 2**-12]], device="cuda")
        try:
            print(nd.nn.linear(x, weight, nd.full(1, 2**-20, device="cuda")).item() * 2**24)
        except ValueError as error:
            print(error)
    """
    monkeypatch.setenv("NDFORGE_CUDA_LIBRARY", str(STAND_IN))
    for setting, expected in ("ordered", "17.0"), ("cublas", "16.0"), ("x", "ordered or cublas"):
        monkeypatch.setenv("NDFORGE_CUDA_PRODUCTS", setting)
        assert expected in run_python(source)
