"""No op rounds, overflows or underflows on the way to a result that fits."""

import fnmatch
import math
from fractions import Fraction
from itertools import product

import ndforge as nd
import numpy as np
import pytest

from .arrays import Tolerance, assert_matches, download, each_device, upload
from .dtypes import FLOATS, HALVES, epsilon, holder, rounded
from .harness import OPS, Trial, numpy_quiet
from .table import REAL_FUNCTIONS, ROWS

pytestmark = pytest.mark.usefixtures("restored_settings")


def ids(value):
    return getattr(value, "name", str(value))


def on_each_device(values, dtype):
    for device in each_device():
        yield upload(rounded(values, dtype), dtype, device)


def gradient_of(function, x):
    x.requires_grad = True
    function(x).backward()
    return download(x.grad)


# ---- Numbers as operands

# The 16-bit types round the first ones, and cannot hold the next. float32 cannot hold the last.
NUMBERS = (0.9, 2049, 65536.0, 70000, -1e5, 1e-9, 1e39, 1e-46)
OPERANDS = [
    (row, position)
    for row in ROWS
    if row.name.startswith("math.") and "float16" in row.dtypes and row.result("float16") != "bool"
    for position, (arg, spec) in enumerate(zip(OPS[row.name].args, row.inputs, strict=False))
    if arg.type.name == "OPERAND" and spec.dtype is None
]
SIZES = [0, 1e-4, 0.01, -0.3, 1, 1.5, -7, 1000, 3e4] * 5


def entered(number):
    """At float32's precision, unless it is outside float32's range."""
    return float(np.float32(number)) if 1e-38 < abs(number) < 3e38 else number


def assert_rounded_once(array, exact, dtype):
    """Either neighbour will do only where float32's own error could decide between them."""
    actual = download(array)
    with numpy_quiet():
        low, high = (rounded(exact * (1 + sign * 1e-6), dtype) for sign in (-1, 1))
    is_right = (actual == low) | (actual == high) | (np.isnan(actual) & np.isnan(exact))
    assert is_right.all(), f"expected {low[~is_right]}, but got {actual[~is_right]}"


@pytest.mark.parametrize(("row", "position"), OPERANDS, ids=ids)
def test_a_number_enters_16_bit_math_unrounded(row, position):
    for dtype, number in product(HALVES, NUMBERS):
        values = [
            np.resize(rounded(np.roll(SIZES, i), spec.dtype or dtype), (5, 9))
            for i, spec in enumerate(row.inputs)
        ]
        wide = [each.astype(np.float64) for each in values]
        wide[position] = np.full((5, 9), entered(number))
        with numpy_quiet():
            exact = row.reference(*wide)
        for device, columns in ((d, c) for d in each_device() for c in (9, 3)):
            inputs = [
                upload(each, spec.dtype or dtype, device)[:, :columns]
                for each, spec in zip(values, row.inputs, strict=True)
            ]
            inputs[position] = number
            result = row.function(*inputs)
            assert str(result.dtype) == dtype
            assert_rounded_once(result, exact[:, :columns], dtype)


FACTORS = {
    "math.add": lambda x, k: (nd.add(x, x, alpha=k), 1 + k),
    "math.subtract": lambda x, k: (nd.subtract(x, x, alpha=k), 1 - k),
    "linalg.addmm": lambda x, k: (nd.addmm(x, x, nd.eye(9, 9, 0, x.dtype, x.device), k, k), 2 * k),
}


def test_every_op_that_computes_with_a_scalar_argument_is_tried():
    takers = {name for name, op in OPS.items() if any(a.type.name == "SCALAR" for a in op.args)}
    # The others store the number, or count with it in float64.
    assert {n for n in takers if not n.startswith(("array.", "init.", "random."))} == set(FACTORS)


@pytest.mark.parametrize("name", FACTORS)
def test_a_factor_enters_16_bit_math_unrounded(name):
    for dtype, factor in product(HALVES, (0.3, 2049, 65536.0, 1e5)):
        values = rounded(np.resize(SIZES, (5, 9)), dtype)
        for x in on_each_device(values, dtype):
            result, total = FACTORS[name](x, factor)
            assert_rounded_once(result, values.astype(np.float64) * total, dtype)


@pytest.mark.parametrize(
    ("dtype", "value", "expression", "expected"),
    [
        ("float16", 1e-4, lambda x: x * 65536.0, 6.555),
        ("float16", 1000, lambda x: x / 70000, 0.01428),
        ("float16", 0, lambda x: x * 1e5, 0),
        ("bfloat16", 1.5, lambda x: x * 0.9, 1.3515625),
        ("float32", 2.0**-100, lambda x: x * 2.0**150, 2.0**50),
        ("float32", -(2.0**127), lambda x: nd.add(x, -x, alpha=2), 2.0**127),
    ],
)
def test_a_product_with_a_number(dtype, value, expression, expected):
    for x in on_each_device([value], dtype):
        assert_matches(expression(x), [expected], dtype)


@pytest.mark.parametrize("dtype", [*HALVES, "float32"])
def test_a_comparison_rounds_a_number_unless_that_is_out_of_range(dtype):
    for x in on_each_device([0.1, 0, np.inf], dtype):
        assert (x == 0.1).tolist() == [True, False, False]
        assert (x > 1e60).tolist() == [False, False, True]
        assert (x < 1e-60).tolist() == [False, True, False]


def test_a_scaled_loss_keeps_its_16_bit_gradient(device):
    w = nd.asarray([0.01], "float16", device, requires_grad=True)
    ((w * w).sum() * 65536).backward(0.25)
    assert w.grad.tolist() == [327.75]


@pytest.mark.parametrize("times", [lambda w, x: w * x, lambda w, x: w / (1 / x)])
def test_the_terms_of_a_broadcast_16_bit_gradient_do_not_underflow(times, device):
    w = nd.ones((), "float16", device, requires_grad=True)
    x = nd.full(4096, 2.0**-13, "float16", device)
    times(w, x).backward(x)
    assert w.grad.item() == 2.0**-14


# ---- Inputs near the ends of the range

NOT_TRIED = {
    "the accuracy sweep tries its whole range": " ".join(row.name for row in REAL_FUNCTIONS),
    "it sums products in the compute type, as BLAS does": "linalg.*m* linalg.dot nn.linear",
    "each running total is a result": "math.cumsum math.cumprod",
    "it draws or fills, or its state is stored": "random.* init.* optim.*",
    "it only converts": "array.astype array.to",
}
SKIPPED = " ".join(NOT_TRIED.values()).split()
EXTREME_ROWS = [
    row
    for row in ROWS
    if row.inputs and "float64" in row.dtypes
    if not any(fnmatch.fnmatch(row.name, pattern) for pattern in SKIPPED)
]


def scaled_to(values, dtype, end):
    """So that the greatest finite size is near the top, or the square root of either end."""
    limits = np.finfo(holder(dtype))
    exponent = {"top": limits.maxexp - 1, "large": limits.maxexp * 5 // 8}.get(end)
    exponent = limits.minexp * 5 // 8 if exponent is None else exponent
    greatest = np.abs(values[np.isfinite(values)]).max(initial=1)
    return rounded(np.ldexp(values.astype(np.float64), exponent - np.frexp(greatest)[1] + 1), dtype)


@pytest.mark.parametrize("row", EXTREME_ROWS, ids=ids)
def test_inputs_near_the_ends_of_the_range(row):
    """The reference runs in long double, whose range no square or sum of doubles leaves."""
    tolerance = Tolerance(max(row.tolerance.epsilons, 4), row.tolerance.least_scale)
    for dtype, end, options in product(FLOATS, ("top", "large", "small"), row.options):
        trial = Trial(row, (3, 4, 9), dtype, options)
        if trial.expected() is None or row.updates_first:
            continue
        values = [operand.values for operand in trial.operands]
        is_float = [operand.dtype == dtype for operand in trial.operands]
        # A layer's weights and a loss's labels keep their size.
        count = 1 if row.name in ("nn.layer_norm", "math.pow") else len(values)
        for i in range(count):
            values[i] = scaled_to(values[i], dtype, end) if is_float[i] else values[i]
        if row.name == "nn.cross_entropy":  # Each loss, a difference of two logits, must fit.
            values[0] = values[0] / 2
        wide = [v.astype(np.longdouble) if f else v for v, f in zip(values, is_float, strict=True)]
        with numpy_quiet():
            expected = row.reference(*wide, **trial.options)
        for device in each_device():
            inputs = [
                upload(v, o.dtype, device) for v, o in zip(values, trial.operands, strict=True)
            ]
            result = trial.call(device, inputs)
            pairs = [(result, expected)] if isinstance(result, nd.Array) else zip(result, expected)  # noqa: B905
            for (part, exact), result_dtype in zip(pairs, trial.result_dtypes(), strict=False):
                with trial.described(device, f", {end}"):
                    assert_matches(part, exact, result_dtype, tolerance)


@pytest.mark.parametrize("size", [1e200, 1e-200, 1e307, 1e-310])
def test_a_norm_and_its_gradient_at_any_size(size):
    for x in on_each_device([3 * size, 4 * size], "float64"):
        assert nd.norm(x).item() == pytest.approx(5 * size, rel=1e-13, abs=0)
        np.testing.assert_allclose(gradient_of(nd.norm, x), [0.6, 0.8], rtol=1e-13)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("p", "chosen"), [(80, 1), (5000, 1), (-80, 0), (-5000, 0)])
def test_a_norm_of_high_order_is_the_extreme_size(dtype, p, chosen):
    values = rounded([1e4, 2e4], dtype)
    for x in on_each_device(values, dtype):
        assert nd.norm(x, p=p).item() == pytest.approx(float(values[chosen]), rel=1e-15)
        gradient = gradient_of(lambda x: nd.norm(x, p=p), x)
        np.testing.assert_allclose(gradient, np.eye(2)[chosen], atol=1e-11)


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        ("float64", 1.5e308),
        ("float64", 1e-300),
        ("float64", 1e-320),
        ("float32", 3e38),
        ("float32", 1e-45),
    ],
)
def test_gradients_that_ignore_the_scale_hold_at_any_size(dtype, size):
    for function, slope in ((nd.std, 0.5), (nd.norm, 0.5**0.5)):
        for x in on_each_device([-size, size], dtype):
            np.testing.assert_allclose(
                gradient_of(function, x), [-slope, slope], 2 * epsilon(dtype)
            )


def test_layer_norm_with_next_to_no_eps(device):
    assert nd.nn.layer_norm(nd.ones(2, device=device), eps=1e-80).tolist() == [0, 0]
    assert nd.nn.layer_norm(nd.asarray([1e-40, -1e-40], device=device), eps=0).tolist() == [1, -1]


def test_the_gradient_of_a_running_product_that_underflows():
    for x in on_each_device([2.0**-100] * 2, "float32"):
        assert gradient_of(lambda x: nd.cumprod(x)[1], x).tolist() == [2.0**-100] * 2


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("use", [lambda x: x, lambda x: x[1:], lambda x: x * 1])
def test_the_many_terms_of_a_16_bit_gradient_all_count(dtype, use, device):
    x = nd.ones(2, dtype, device, requires_grad=True)
    nd.concat([use(x)] * 3072).sum().backward()
    assert x.grad[1].item() == 3072


def test_a_line_out_of_range_leaves_the_others_as_they_are():
    for both in on_each_device([[0.1, 0.7, 0.3], [1e308, 1.5e308, -1.7e308]], "float64"):
        for reduce in (nd.sum, nd.mean, nd.var, nd.std, nd.norm, nd.prod, nd.nn.layer_norm):
            assert reduce(both, axis=-1)[0].tolist() == reduce(both[[0, 0]], axis=-1)[0].tolist()


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (nd.mean, [1e308, 1.5e308], 1.25e308),
        (nd.sum, [1e308, 1e308, -1e308], 1e308),
        (nd.sum, [1e308, -1e308] * 64, 0),
        (nd.prod, [2.0**700, 2.0**-700] * 64, 1),
        (nd.prod, [2.0**-700, 2.0**-700, -(2.0**1000)], -(2.0**-400)),
        (nd.prod, [1e300, 1e300, 0], 0),
        (nd.var, [0.1] * 3, 0),
        (nd.var, [1e16, 1e16 + 2], 1),
    ],
)
def test_a_total_whose_parts_leave_the_range(function, values, expected):
    for x in on_each_device(values, "float64"):
        assert function(x).item() == expected


def test_running_totals_do_not_overflow_between_two_that_fit():
    sums = [-1e308, 1e308, 1e308, -1e308] * 20
    factors = [2.0**-900, 2.0**900, 2.0**900, 2.0**-900] * 20
    for level in ("baseline", "avx2", "avx512"):
        nd.set_simd_level(level)
        assert nd.cumsum(upload(sums)).tolist() == np.cumsum(sums).tolist()
        assert nd.cumprod(upload(factors)).tolist() == np.cumprod(factors).tolist()


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_the_variance_of_integers_that_float64_cannot_tell_apart(dtype, device):
    start = 1700000000000000001
    assert nd.var(nd.asarray([start, start + 3, start + 6], dtype, device)).item() == 6


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [3, 7, 1000])
def test_a_constant_row_centres_to_exactly_zero(dtype, length):
    gain = 1e4 if dtype == "float16" else 1e14
    constants = np.array([0.1, -1 / 3, 6e4, 3.3e9 if dtype != "float16" else 7])
    for x in on_each_device(np.repeat(constants[:, None], length, 1), dtype):
        weight, bias = (nd.full(length, value, dtype, x.device) for value in (gain, 2))
        assert (download(nd.nn.layer_norm(x, weight, bias)) == 2).all()


@pytest.mark.parametrize(("dtype", "offset"), [("float32", 5e6), ("float64", 4e15)])
@pytest.mark.parametrize("length", [3, 301])
def test_a_large_mean_costs_layer_norm_no_digits(dtype, offset, length):
    steps = np.resize([0.0, 1, 3], length)
    expected = (steps - steps.mean()) / steps.std()
    for x in on_each_device(steps + offset, dtype):
        normal = download(nd.nn.layer_norm(x, eps=0))
        np.testing.assert_allclose(normal, expected, rtol=8 * epsilon(dtype))
        np.testing.assert_allclose(
            gradient_of(nd.std, x), expected / length, rtol=8 * epsilon(dtype)
        )


def test_a_huge_gradient_is_clipped_by_its_norm(device):
    w = nd.zeros(600, "float64", device)
    grad = nd.zeros_like(w)
    grad[0], grad[599] = 3e200, 4e200
    nd.optim.SGD([w], lr=1, clip_norm=1).step([grad])
    assert [w[0].item(), w[599].item()] == pytest.approx([-0.6, -0.8])


# ---- Ranges

BIG = 1700000000000000001


@pytest.mark.parametrize(
    ("start", "stop", "dtype"),
    [
        (BIG, BIG + 4, "int64"),
        (BIG + 1000, BIG, "int64"),
        (-(2**63), 2**63 - 1, "int64"),
        (2**64 - 1, 7, "uint64"),
        (0, 2, "int32"),
        (100.0, -100.0, "int8"),
    ],
)
def test_linspace_between_whole_numbers_is_exact(start, stop, dtype, device):
    for num, endpoint in product((1, 2, 5, 99), (True, False)):
        step = Fraction(int(stop) - int(start), max(num - endpoint, 1))
        expected = [math.floor(int(start) + i * step) for i in range(num)]
        assert nd.linspace(start, stop, num, endpoint, dtype, device).tolist() == expected


def test_linspace_refuses_a_value_that_would_wrap():
    assert nd.linspace(0, 256, 2, False, "uint8").tolist() == [0, 128]
    with pytest.raises(ValueError, match="500 does not fit in uint8"):
        nd.linspace(0, 1000, 2, False, "uint8")


@pytest.mark.parametrize("num", [2, 3, 129])
def test_linspace_across_the_whole_range(num, device):
    end = 1.5 * 2.0**1023
    expected = np.linspace(-end / 2, end / 2, num) * 2
    assert nd.linspace(-end, end, num, dtype="float64", device=device).tolist() == expected.tolist()


def test_arange_in_whole_floats_is_exact(device):
    assert nd.arange(BIG, BIG + 3, 1.0, "int64", device).tolist() == [BIG, BIG + 1, BIG + 2]
