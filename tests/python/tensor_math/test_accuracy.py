"""The errors of math functions and of long reductions, against more precise arithmetic."""

import math

import ndforge as nd
import numpy as np
import pytest
import scipy.special

from .accuracy import FUNCTIONS, PAGE, TEST_SAMPLES, ulps, worst_errors
from .arrays import Tolerance, assert_matches, cpu_backends, each_device, upload

# The 16-bit types round a float32 result, whose 4 ULPs are a small part of one of theirs.
MOST_ULPS = {"float16": 0.501, "bfloat16": 0.501, "float32": 4, "float64": 4}
# Below zero, digamma is a difference of two terms, one of them a cotangent.
EXCEPTIONS = {("digamma", "float32"): 8, ("digamma", "float64"): 8}


@pytest.mark.parametrize("dtype", MOST_ULPS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_within_its_ulps(name, dtype):
    backends = (*cpu_backends(), "cuda")
    too_far = [
        f"{error:.2f} ULPs on {backend}: {description}"
        for backend, error, description in worst_errors(name, dtype, TEST_SAMPLES, backends)
        if error > EXCEPTIONS.get((name, dtype), MOST_ULPS[dtype])
    ]
    assert not too_far, "\n".join(too_far)


@pytest.mark.parametrize(
    ("dtype", "last_power", "last_factorial"), [("float32", 10, 13), ("float64", 22, 22)]
)
def test_whole_results_are_exact(dtype, last_power, last_factorial):
    powers, counts, roots = range(last_power + 1), range(last_factorial + 1), range(-255, 256)
    cases = [
        (nd.log10, [float(10**n) for n in powers], powers),
        (nd.log2, [2.0**n for n in range(-149, 128)], range(-149, 128)),
        (nd.cbrt, [n**3 for n in roots], roots),
        (nd.gamma, [n + 1 for n in counts], [float(math.factorial(n)) for n in counts]),
    ]
    for device in each_device():
        for function, x, expected in cases:
            assert_matches(function(upload(x, dtype, device)), list(expected), dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sine_and_cosine_reach_one_and_never_pass_it(dtype, device):
    offsets = np.linspace(-4, 4, 20_001) * np.sqrt(np.finfo(dtype).eps)
    for function, peak in [(nd.cos, 0), (nd.sin, np.pi / 2), (nd.cos, 2 * np.pi)]:
        assert function(upload(peak, dtype, device)).item() == 1
        assert function(upload(peak + offsets, dtype, device)).max().item() == 1


def test_the_measure_counts_ulps_and_rejects_wrong_special_values():
    tiny, inf = 2.0**-149, np.inf
    actual = np.float32([1 + 2**-22, 3 * tiny, inf, np.nan, 0.0, np.nan, 3e38])
    exact = np.float64([1, tiny / 2, 1e39, np.nan, -0.0, 1, inf])
    assert ulps(actual, exact, "float32").tolist() == [2, 2.5, 0, 0, inf, inf, inf]


def test_the_docs_state_every_functions_error():
    page = PAGE.read_text()
    assert [name for name in FUNCTIONS if f"\n| `{name}` |" not in page] == [], "run ./dev docs"


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("shape", [(400_000, 2), (2, 400_000), (20_000, 40)], ids=str)
def test_long_float32_sums_stay_accurate(shape, axis):
    values = np.random.default_rng(0).random(shape, np.float32)
    exact = values.sum(axis, np.float64)
    for device in each_device():
        assert_matches(nd.sum(upload(values, device=device), axis), exact, "float32", Tolerance(8))


def test_a_long_float64_sum_stays_accurate():
    values = np.full(1 << 20, 0.1)
    for device in each_device():
        total = nd.sum(upload(values, device=device))
        assert_matches(total, math.fsum(values), "float64", Tolerance(16))


def test_a_long_float32_cumsum_keeps_growing():
    values = np.float32([2**24, *[1] * 1000])
    assert nd.cumsum(values)[-1].item() == pytest.approx(2**24 + 1000, abs=2)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_variance_survives_a_large_mean(axis):
    values = np.random.default_rng(0).normal(1e4, 1, (300, 500)).astype(np.float32)
    exact = values.var(axis, np.float64)
    for device in each_device():
        variance = nd.var(upload(values, device=device), axis)
        assert_matches(variance, exact, "float32", Tolerance(100))


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1])
def test_exponential_sums_survive_large_and_masked_values(name, axis):
    rows = np.float32([[1000, 1001, 999], [-1000, -1001, -np.inf], [3e38, 0, -np.inf]])
    values = rows if axis == 1 else rows.T
    exact = getattr(scipy.special, name)(values.astype(np.float64), axis=axis)
    for device in each_device():
        result = getattr(nd, name)(upload(values, device=device), axis)
        assert_matches(result, exact, "float32", Tolerance(4))


def test_logsumexp_of_infinities_and_nan(device):
    inf = np.inf
    values = upload([[-inf, -inf], [inf, 1], [inf, inf], [np.nan, inf]], "float32", device)
    assert_matches(nd.logsumexp(values, 1), [-inf, inf, inf, np.nan], "float32")


def test_logaddexp_has_a_gradient_at_infinities(device):
    inf = np.inf
    a = nd.asarray([-inf, inf, inf, -inf, 1e30], device=device, requires_grad=True)
    nd.logaddexp(a, upload([-inf, inf, 1, 1, 1e30], "float32", device)).sum().backward()
    assert a.grad.tolist() == [0.5, 0.5, 1, 0, 0.5]


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_the_gradient_of_atan2_neither_overflows_nor_underflows(size, device):
    y = nd.asarray([3 * size], device=device, requires_grad=True)
    nd.atan2(y, 4 * size).sum().backward()
    assert_matches(y.grad, [0.16 / size], "float32", Tolerance(4))


@pytest.mark.parametrize(("dtype", "size"), [("complex64", 1e30), ("complex128", 1e200)])
def test_complex_abs_and_division_neither_overflow_nor_underflow(dtype, size, device):
    values = np.array([(3 + 4j) * size, (3 + 4j) / size], dtype)
    z = upload(values, device=device)
    assert_matches(abs(z), abs(values), values.real.dtype.name, Tolerance(2))
    assert_matches(z / z, [1, 1], dtype, Tolerance(4))
