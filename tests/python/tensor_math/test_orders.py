"""Sums, scans and scatter-adds follow the orders of docs/reproducibility.md, bit for bit, whatever
the backend, the threads, the layout and the other lines."""

import ndforge as nd
import numpy as np
import pytest

from .arrays import LAYOUTS, Operand, assert_matches, download, each_device, upload
from .dtypes import rounded, widened

pytestmark = pytest.mark.usefixtures("restored_settings")

LENGTHS = (1, 2, 3, 5, 15, 16, 17, 33, 127, 128, 129, 257, 700, 1025, 8192, 8193, 30_011)


def noise(shape, dtype="float32", seed=0):
    """Sizes that differ so widely that any other order rounds differently, even in float64."""
    rng = np.random.default_rng(seed)
    reach = 3 if dtype == "float16" else 30
    return widened(
        rounded(rng.normal(size=shape) * np.exp2(rng.uniform(-reach, reach, shape)), dtype)
    )


def pairwise(lines, is_narrow):
    """The sums along axis 0."""
    if len(lines) > 8192:
        starts = range(0, len(lines), 8192)
        return pairwise(np.stack([pairwise(lines[i : i + 8192], is_narrow) for i in starts]), False)
    rows = np.zeros((8192, *lines.shape[1:]), np.float32 if is_narrow else np.float64)
    rows[: len(lines)] = lines
    rows = rows.reshape(512, 16, *lines.shape[1:])
    for level in range(9):
        rows = rows.astype(np.float64) if level == 3 else rows
        rows = rows[0::2] + rows[1::2]
    lanes = rows[0]
    for half in (8, 4, 2, 1):
        lanes = lanes[:half] + lanes[half:]
    return lanes[0]


def scanned(lines):
    """The running sums along axis 0."""
    if len(lines) <= 8:
        return np.cumsum(lines, axis=0, dtype=np.float64)
    padded = np.pad(lines, [(0, -len(lines) % 8), (0, 0)])
    runs = np.cumsum(padded.reshape(-1, 8, lines.shape[1]), axis=1, dtype=np.float64)
    runs[1:] += scanned(runs[:, -1])[:-1, None]
    return runs.reshape(padded.shape)[: len(lines)]


def each_arrangement(lines, dtype):
    """The lines along axis 0, on each backend, as columns and as rows of memory."""
    for device in each_device():
        yield upload(lines, dtype, device)
        yield upload(lines.T, dtype, device).T


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("count", [1, 2, 3, 37])
def test_a_sum_is_pairwise_in_sixteen_lanes(dtype, count):
    for length in LENGTHS:
        lines = noise((length, count), dtype)
        expected = pairwise(lines, dtype != "float64")
        for x in each_arrangement(lines, dtype):
            assert_matches(x.sum(axis=0, dtype="float64"), expected, "float64")


def test_a_group_that_overflows_float32_is_summed_in_float64():
    lines = np.zeros((300, 37), np.float32)
    lines[[0, 16, 32, 48]] = np.float32([[3e38], [3e38], [-3e38], [-2.5e38]])
    for x in each_arrangement(lines, "float32"):
        assert_matches(x.sum(axis=0), lines.sum(axis=0, dtype=np.float64), "float32")


def test_a_complex_sum_is_two_real_ones():
    for length in LENGTHS:
        parts = noise((length, 2))
        expected = pairwise(parts, True)
        for device in each_device():
            total = upload(parts.astype(np.float32).view(np.complex64), device=device).sum()
            assert total.item() == complex(*expected.astype(np.float32))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_short_adjacent_axes_are_one_line_and_the_last_are_summed_first(layout):
    operand = Operand(lambda rng, shape, dtype: noise(shape), (5, 3, 7, 11), "float64", layout)
    x = operand.values
    inner = pairwise(x.reshape(15, 77).T, False).reshape(5, 3)
    for device in each_device():
        assert_matches(operand.on(device).sum(), pairwise(x.reshape(-1), False), "float64")
        assert_matches(operand.on(device).sum(axis=(0, 2, 3)), pairwise(inner, False), "float64")


def test_a_long_last_axis_is_summed_before_the_one_next_to_it():
    lines = noise((1024, 5), "float64")
    for x in each_arrangement(lines, "float64"):
        assert_matches(x.T.sum(), pairwise(pairwise(lines, False), False), "float64")


@pytest.mark.parametrize("count", [1, 3, 37])
def test_a_running_sum_goes_in_runs_of_eight_and_a_running_product_in_turn(count):
    for length in LENGTHS:
        lines = noise((length, count), "float64")
        for x in each_arrangement(lines, "float64"):
            assert_matches(x.cumsum(axis=0), scanned(lines), "float64")
        factors = 1 + np.tanh(lines) / 64
        for x in each_arrangement(factors, "float64"):
            assert_matches(x.cumprod(axis=0), np.cumprod(factors, axis=0), "float64")


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32"])
@pytest.mark.parametrize("shape", [(20000, 1), (9000, 3), (250, 16), (40, 700)])
def test_long_strided_lines_are_converted_as_they_are_summed(dtype, shape):
    whole = np.random.default_rng(4).integers(0, 2, (*shape, 2)).astype(dtype)
    expected = whole[..., 0].astype(np.float64)
    for device in each_device():
        x = upload(whole, dtype, device)[..., 0]
        for axis in (0, 1, None):
            assert_matches(x.sum(axis=axis, dtype="float64"), expected.sum(axis=axis), "float64")


def test_repeated_indices_add_their_gradients_in_order():
    indices = np.random.default_rng(1).integers(-5, 5, (40, 30))
    weights = noise((40, 30, 70)).astype(np.float32)
    expected = np.zeros((5, 70), np.float32)
    np.add.at(expected, indices, weights)
    for device in each_device():
        table = nd.zeros((5, 70), device=device, requires_grad=True)
        table[upload(indices, device=device)].backward(upload(weights, device=device))
        assert_matches(table.grad, expected, "float32")


ROW_OPS = {
    "sum": lambda x: x.sum(axis=-1),
    "mean": lambda x: x.mean(axis=-1),
    "var": lambda x: x.var(axis=-1),
    "std": lambda x: x.std(axis=-1),
    "norm": lambda x: x.norm(axis=-1),
    "norm of order 3": lambda x: x.norm(axis=-1, p=3),
    "prod": lambda x: (1 + x / 64).prod(axis=-1),
    "cumsum": lambda x: x.cumsum(axis=-1),
    "logsumexp": lambda x: x.logsumexp(axis=-1),
    "softmax": nd.softmax,
    "log_softmax": nd.log_softmax,
    "layer_norm": nd.nn.layer_norm,
    "cross_entropy": lambda x: nd.nn.cross_entropy(x, nd.zeros(len(x), "int64", x.device), "none"),
}


@pytest.mark.parametrize("name", ROW_OPS)
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_a_rows_result_and_gradient_depend_on_that_row_alone(name, dtype):
    def run(x, row):
        x = x.detach()
        x.requires_grad = True
        y = ROW_OPS[name](x)
        y.backward(y.detach() + 1)
        return [download(part.detach()[row]).tobytes() for part in (y, x.grad)]

    rng = np.random.default_rng(2)
    for length, threads in [(7, 1), (301, 2), (9001, 7)]:
        nd.set_num_threads(threads)
        batch = widened(rounded(rng.normal(size=(19, length)), dtype))
        # These take paths of their own, which must leave the others as they are.
        batch[:3] = np.array([[0], [2.0**100], [np.nan]])
        alone = run(upload(batch[11:12], dtype), 0)
        for device in each_device():
            x = upload(batch, dtype, device)
            shifted = nd.pad(x, (1, 0))[1:, 1:]
            for other, row in [(x, 11), (x[9:12], 2), (nd.copy(x.T).T, 11), (shifted, 11)]:
                assert run(other, row) == alone, (length, device, other.shape, other.strides)


def test_a_sum_of_a_hundred_million_floats_is_as_accurate_as_numpys():
    x = nd.random.uniform(shape=10**8, generator=nd.Generator(3))
    exact = np.sum(x.numpy(), dtype=np.longdouble)
    assert abs(x.sum().item() - exact) <= abs(np.sum(x.numpy()) - exact)
