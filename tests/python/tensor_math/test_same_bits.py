"""An elementwise op gives the same bits on every backend, whatever an element's neighbors are."""

import ctypes
import ctypes.util
import functools

import ndforge as nd
import numpy as np
import pytest

from .accuracy import TEST_SAMPLES, argument_pairs, arguments, special_values
from .arrays import assert_matches, cpu_backends, download, each_device, running_on, upload
from .dtypes import ALL, COMPLEX, FLOATS, INTEGERS, real_part
from .harness import numpy_quiet
from .table import BINARY, OTHER_ELEMENTWISE, REAL_FUNCTIONS, UNARY

CASES = [
    (row, dtype)
    for row in (*REAL_FUNCTIONS, *UNARY, *BINARY, *OTHER_ELEMENTWISE)
    for dtype in FLOATS + COMPLEX
    if dtype in row.dtypes and not row.is_view
]


@functools.cache
def operands(dtype, count):
    """Random bit patterns, everyday values and edges, for up to three inputs."""
    if dtype in COMPLEX:
        real, imag = operands(real_part(dtype), 2)
        z = np.stack([real, imag], axis=1).view(dtype).ravel()
        return [z, np.roll(z, 7), z[::-1]][:count]
    if dtype not in FLOATS:
        rng = np.random.default_rng(0)
        words = rng.integers(-(2**63), 2**63, 1 << 14) >> rng.integers(0, 64, 1 << 14)
        return [words.astype(dtype)]
    samples = TEST_SAMPLES.get(dtype, 0) // 4
    with numpy_quiet():
        if count == 1:
            return [arguments(dtype, samples)]
        first, second = argument_pairs(dtype, samples)
    return [first, second, first[::-1]][:count]


def bits_of(values):
    """Each element's words, with one pattern for every NaN."""
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype).reshape(-1, 2)
    if values.dtype.kind == "f":
        with numpy_quiet():
            values = np.where(np.isnan(values), values.dtype.type(np.nan), values)
    return values.view(f"u{values.itemsize}")


def assert_same_everywhere(function, inputs, dtypes):
    """A CUDA thread sees one element. In order, whole vectors take a formula's short path, and
    shuffled, most have a lane that takes them off it."""

    def result(backend, order):
        with running_on(backend) as device:
            arrays = [upload(x[order], d, device) for x, d in zip(inputs, dtypes, strict=True)]
            return bits_of(download(function(*arrays)))

    in_order = np.arange(len(inputs[0]))
    shuffled = np.random.default_rng(0).permutation(in_order)[3:]
    expected = result("cuda", in_order)
    for backend in cpu_backends():
        for order in (in_order, shuffled):
            wrong = order[np.nonzero(result(backend, order) != expected[order])[0]]
            assert not wrong.size, f"{backend} differs from CUDA at {[x[wrong[0]] for x in inputs]}"


@pytest.mark.parametrize(("row", "dtype"), CASES, ids=str)
def test_an_elementwise_op_gives_the_same_bits_everywhere(row, dtype):
    dtypes = [spec.dtype or dtype for spec in row.inputs]
    inputs = operands(dtype, len(dtypes))
    inputs = [x.real > 0 if d == "bool" else x for x, d in zip(inputs, dtypes, strict=True)]
    for options in row.options:
        assert_same_everywhere(functools.partial(row.function, **options), inputs, dtypes)


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS + COMPLEX)
def test_a_cast_gives_the_same_bits_everywhere(dtype):
    for target in ALL:
        cast = functools.partial(nd.astype, dtype=target)
        assert_same_everywhere(cast, operands(dtype, 1), [dtype])


def library_fma(dtype):
    name, number = {"float32": ("fmaf", ctypes.c_float), "float64": ("fma", ctypes.c_double)}[dtype]
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    function.argtypes, function.restype = [number] * 3, number
    return np.vectorize(function, otypes=[dtype])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_multiply_add_rounds_once_even_without_the_instruction(dtype):
    limits, rng, fma = np.finfo(dtype), np.random.default_rng(0), library_fma(dtype)
    digits, specials = limits.nmant + 1, special_values(dtype)

    def sparse(exponent, spread, count):
        """Numbers with few bits set, whose sums and products fall on and beside ties."""
        terms = rng.integers(-1, 2, (2, count)) * 0.5 ** rng.integers(1, digits, (2, count))
        significands = (rng.choice([-1, 1], count) * (1 + terms.sum(0))).astype(dtype)
        return np.ldexp(significands, exponent + rng.integers(-spread, spread + 1, count))

    with numpy_quiet():
        grid = [axis.ravel() for axis in np.meshgrid(specials, specials)]
        cases = [(a, *grid) for a in specials]
        # Products near 1, near underflow and near overflow.
        for exponent in (0, limits.minexp // 2, (limits.minexp - digits) // 2, limits.maxexp // 2):
            # Its product with a number as far below 1 is just short of a power of two.
            above_one = np.ldexp(np.asarray(1 + limits.eps, dtype), exponent)
            for a in (above_one, *sparse(exponent, 1, 15)):
                b = sparse(exponent, 1, 1024)
                b[::4] = np.ldexp(1 - limits.eps, exponent)
                cases += [(a, b, sparse(2 * exponent, digits + 2, 1024)), (a, b, -a * b)]
        cases = [(a, b, c, fma(a, b, c)) for a, b, c in cases]
    for device in each_device():
        for a, b, c, expected in cases:
            total = nd.add(upload(c, dtype, device), upload(b, dtype, device), alpha=float(a))
            assert_matches(total, expected, dtype)
