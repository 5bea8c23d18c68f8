"""Kinds of test values. Each is a function of (rng, shape, dtype), and is rounded afterwards."""

import numpy as np

from .dtypes import COMPLEX, FLOATS, INTEGERS, SIGNED, UNSIGNED


def between(low, high):
    def draw(rng, shape, dtype):
        if dtype == "bool":
            return rng.random(shape) < 0.5
        if dtype in INTEGERS:
            least = max(np.ceil(low), 0) if dtype in UNSIGNED else np.ceil(low)
            return rng.integers(least, np.floor(high), shape, endpoint=True)
        real = rng.uniform(low, high, shape)
        return real + 1j * rng.uniform(low, high, shape) if dtype in COMPLEX else real

    return draw


moderate = between(-8, 8)
unit = between(-1, 1)
positive = between(0.01, 100)
shift_counts = between(-2, 70)


def quarters(rng, shape, dtype):
    """Values whose sums and products are exact, and so the same in any order."""
    values = between(-4, 4)(rng, shape, dtype)
    return np.round(values * 4) / 4 if dtype in FLOATS + COMPLEX else values


def factors(rng, shape, dtype):
    """Values whose product is exact and seldom overflows."""
    if dtype == "bool":
        return mostly_true(rng, shape, dtype)
    values = np.where(rng.random(shape) < 4 / max(np.prod(shape), 8), 2, 1)
    return values * rng.choice([-1, 1], shape) if dtype in SIGNED + FLOATS else values


def anything(rng, shape, dtype):
    """Ordinary values among ties, the limits of integers, NaN, infinities and signed zeros."""
    values = quarters(rng, shape, dtype)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        values = np.asarray(values).astype(dtype)
        wide = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        special = np.array([limits.min, limits.max, 0], dtype)
    elif dtype in FLOATS:
        wide = moderate(rng, shape, dtype)
        special = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0])
    else:
        return values
    kind = rng.random(shape)
    return np.where(kind < 0.2, rng.choice(special, shape), np.where(kind < 0.6, wide, values))


def rare_nans(rng, shape, dtype):
    """Values with ties, and so few NaNs that most rows have none."""
    values = np.round(moderate(rng, shape, "float64") ** 3) if dtype in FLOATS else None
    if values is None:
        return anything(rng, shape, dtype)
    return np.where(rng.random(shape) < 0.3 / max(np.prod(shape), 8), np.nan, values)


def mostly_true(rng, shape, dtype):
    return rng.random(shape) > 2 / max(np.prod(shape), 4)


def mostly_false(rng, shape, dtype):
    return np.logical_not(mostly_true(rng, shape, dtype))
