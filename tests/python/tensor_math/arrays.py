"""Moves values between NumPy and any device and layout, and compares them."""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import ndforge as nd
import numpy as np

from .dtypes import COMPLEX, FLOATS, HALVES, epsilon, rounded, widened

SIMD_LEVELS = ("baseline", "avx2", "avx512")


@contextlib.contextmanager
def running_on(backend):
    """Gives the device of "cuda" or of a SIMD level, which is in force meanwhile."""
    before = nd.get_simd_level()
    if backend != "cuda":
        nd.set_simd_level(backend)
    try:
        yield "cuda:0" if backend == "cuda" else "cpu"
    finally:
        nd.set_simd_level(before)


@functools.cache
def cpu_backends():
    """The SIMD levels that this processor has."""

    def level_under(cap):
        with running_on(cap):
            return nd.get_simd_level()

    return tuple(dict.fromkeys(map(level_under, SIMD_LEVELS)))


def each_device():
    """Yields a device for each SIMD level, which is in force meanwhile, and then CUDA's."""
    for backend in (*cpu_backends(), "cuda"):
        with running_on(backend) as device:
            yield device


def upload(values, dtype=None, device="cpu"):
    """A row-major array of values that the dtype holds exactly."""
    values = np.array(values, order="C")
    if dtype == "bfloat16":
        bits = np.asarray(values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
        return nd.bitcast(nd.copy(bits, device=device), "bfloat16")
    return nd.copy(values.astype(dtype or values.dtype), device=device)


def download(array):
    array = nd.copy(array, device="cpu")
    if array.dtype is nd.bfloat16:
        bits = nd.bitcast(array, "uint16").numpy().astype(np.uint32)
        return np.asarray(bits << np.uint32(16)).view(np.float32)
    return array.numpy()


@dataclass(frozen=True)
class Layout:
    """Lays an array of any shape inside a row-major base, alike in NumPy and ndforge (`xp`)."""

    base_shape: Callable
    view: Callable


def _permuted(order):
    return Layout(
        lambda shape: tuple(shape[axis] for axis in np.argsort(order(len(shape)))),
        lambda xp, base, shape: xp.permute_dims(base, order(len(shape))),
    )


def _slice(xp, base, key):
    return base[..., key] if xp is np else nd.slice(base, -1, key.start, key.stop, key.step or 1)


def _sliced(last_size, key):
    return Layout(
        lambda shape: (*shape[:-1], *map(last_size, shape[-1:])),
        lambda xp, base, shape: _slice(xp, base, key) if shape else base,
    )


def _broadcast(base_shape):
    return Layout(
        lambda shape: shape and base_shape(shape),
        lambda xp, base, shape: xp.broadcast_to(base, shape),
    )


WRITABLE_LAYOUTS = {
    "contiguous": Layout(tuple, lambda xp, base, shape: base),
    "transposed": _permuted(lambda ndim: tuple(reversed(range(ndim)))),
    "rotated": _permuted(lambda ndim: tuple((axis + 1) % ndim for axis in range(ndim))),
    "stepped": _sliced(lambda size: 2 * size + 1, slice(1, None, 2)),
    "padded": _sliced(lambda size: size + 3, slice(1, -2)),
    "reversed": Layout(tuple, lambda xp, base, shape: xp.flip(base) if shape else base),
    "unaligned": Layout(
        lambda shape: (math.prod(shape) + 65,),
        lambda xp, base, shape: xp.reshape(_slice(xp, base, slice(1, -64)), shape),
    ),
}
LAYOUTS = {
    **WRITABLE_LAYOUTS,
    "repeated rows": _broadcast(lambda shape: (1, *shape[1:])),
    "repeated columns": _broadcast(lambda shape: (*shape[:-1], 1)),
}


class Operand:
    """Random values in a layout, which can be put on any device."""

    def __init__(self, domain, shape, dtype, layout="contiguous", seed=0):
        self.shape, self.dtype, self.layout = tuple(shape), dtype, LAYOUTS[layout]
        self.base = _drawn(domain, self.layout.base_shape(self.shape), dtype, seed)
        self.values = self.layout.view(np, self.base, self.shape)

    def base_and_view(self, device):
        base = upload(self.base, self.dtype, device)
        return base, self.layout.view(nd, base, self.shape)

    def on(self, device):
        return self.base_and_view(device)[1]

    def base_holding(self, values):
        """What the base must be once the view has been given these values."""
        base = self.base.copy()
        self.layout.view(np, base, self.shape)[...] = values
        return base


@functools.lru_cache(maxsize=4096)
def _drawn(domain, shape, dtype, seed):
    values = rounded(domain(np.random.default_rng(seed), shape, dtype), dtype)
    values.flags.writeable = False
    return values


@dataclass(frozen=True)
class Tolerance:
    """An error of `epsilons` times the value, or times `least_scale` if that is greater."""

    epsilons: float = 0
    least_scale: float = 0
    checks_zero_signs: bool = False


IDENTICAL = Tolerance(checks_zero_signs=True)
EQUAL = Tolerance()


def assert_matches(array, expected, dtype, tolerance=IDENTICAL):
    """Checks the dtype, the shape and the values, once `expected` is rounded to the dtype."""
    expected = rounded(expected, dtype)
    assert (str(array.dtype), array.shape) == (dtype, expected.shape)
    actual = download(array)
    if actual.tobytes() == expected.tobytes():
        return
    is_right = actual == expected
    if dtype in FLOATS and tolerance.checks_zero_signs:
        is_right &= np.signbit(actual) == np.signbit(expected)
    if dtype in FLOATS + COMPLEX:
        is_right |= np.isnan(actual) & np.isnan(expected)
        if tolerance.epsilons:
            is_right |= _is_close(widened(actual), widened(expected), dtype, tolerance)
    if not is_right.all():
        wrong = np.argwhere(~is_right)
        first = tuple(wrong[0].tolist())
        raise AssertionError(
            f"{len(wrong)} of {actual.size} elements differ; "
            f"at {first}, expected {expected[first]!r} but got {actual[first]!r}"
        )


def _is_close(actual, expected, dtype, tolerance):
    # The 16-bit types are computed as float32, so only their last rounding shows.
    epsilons = 1 if dtype in HALVES else tolerance.epsilons
    least_normal = np.finfo("float32" if dtype == "bfloat16" else dtype).tiny
    scale = np.maximum(abs(expected), max(tolerance.least_scale, float(least_normal)))
    with np.errstate(all="ignore"):
        return np.isfinite(expected) & (abs(actual - expected) <= epsilons * epsilon(dtype) * scale)
