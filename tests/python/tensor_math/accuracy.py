"""Measures the error of each math function in ULPs.

As a program, it adds the rows that the table of docs/math.md lacks, and renews those of the
functions named, or of `all`.
"""

import functools
import re
import sys

import numpy as np
from support import ROOT

from .arrays import cpu_backends, download, running_on, upload
from .dtypes import FLOATS, HALVES, epsilon, holder, rounded
from .harness import numpy_quiet
from .table import BINARY, REAL_FUNCTIONS

FUNCTIONS = {row.short_name: row for row in REAL_FUNCTIONS} | {
    row.short_name: row for row in BINARY if row.short_name in ("pow", "divide")
}
TEST_SAMPLES = {"float32": 1 << 16, "float64": 1 << 13}
TABLE_SAMPLES = {"float32": 1 << 22, "float64": 1 << 18}
PAGE = ROOT / "docs" / "math.md"
# Where trying every float32 of a range has found some function's greatest error.
FOUND_BY_SEARCH = (
    *(0.34761741757392883, -0.06594336032867432, 215.18325805664062, -0.13936126232147217),
    *(868.5863647460938, 0.30912381410598755, 29771.30078125, 1.017199993133545),
    *(0.5019363164901733, 0.5011712908744812, 1.4889577627182007, 4.5296854972839355),
    *(-4.157293796539307, 0.007808460853993893, 0.01562493946403265, 1.405950665473938),
    *(0.7498198747634888, 0.7499262690544128, -0.25081509351730347, 0.515838623046875),
    *(1.0072652101516724, 0.06217274069786072, 0.11799108237028122, 2.8339757919311523),
)


def special_values(dtype):
    limits = np.finfo(holder(dtype))
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, 2.5, limits.max, np.inf]
    return rounded([np.nan, *sizes, *(-np.array(sizes, np.float64))], dtype)


def with_neighbors(values, dtype, count):
    bits = rounded(values, dtype).view(f"i{holder(dtype).itemsize}")
    return np.add.outer(bits, np.arange(-count, count + 1, dtype=bits.dtype)).ravel().view(dtype)


def hard_spots(dtype):
    limits = np.finfo(dtype)
    powers_of_two = np.ldexp(1.0, np.arange(limits.minexp - limits.nmant, limits.maxexp))
    # Where exp and its relatives overflow, turn subnormal, vanish or saturate.
    logs = np.log(np.float64([limits.max, limits.tiny, limits.smallest_subnormal, limits.eps]))
    edges = np.concatenate([logs, logs + np.log(2), logs - np.log(2), logs / 2])
    quarter_turns = np.concatenate([np.arange(1, 600), np.round(1.02 ** np.arange(320, 1200))])
    # The floats that lie nearest of all to a multiple of pi/2.
    nearest = {"float32": 16367173 * 2.0**72, "float64": 6381956970095103 * 2.0**797}[dtype]
    spots = [
        with_neighbors(powers_of_two, dtype, 1),
        with_neighbors([*edges, *np.sqrt(2 * abs(edges)), 1, 0.5, np.sqrt(0.5)], dtype, 32),
        with_neighbors([*(quarter_turns * np.pi / 2), nearest], dtype, 1),
        # The poles and roots of the gamma functions, up to where gamma vanishes.
        with_neighbors(np.arange(1, 400) / 2, dtype, 2),
        rounded(FOUND_BY_SEARCH, dtype),
    ]
    return np.concatenate([*spots, *map(np.negative, spots)])


@functools.cache
def arguments(dtype, samples):
    """Every 16-bit value. Else random bit patterns, everyday ranges and the hard spots."""
    if dtype in HALVES:
        bits = np.arange(1 << 16, dtype=np.uint32)
        if dtype == "float16":
            return bits.astype(np.uint16).view(np.float16)
        return (bits << 16).view(np.float32)
    rng = np.random.default_rng(0)
    patterns = np.frombuffer(rng.bytes(samples * holder(dtype).itemsize), dtype)
    reach = 1.1 * np.log(np.finfo(dtype).max)
    ranges = [rng.uniform(-r, r, samples // 4) for r in (1, 4, 16, 40, reach)]
    scales = rng.choice([-1, 1], samples) * np.exp2(rng.uniform(-30, 40, samples))
    everyday = rounded(np.concatenate([*ranges, scales]), dtype)
    return np.concatenate([special_values(dtype), patterns, everyday, hard_spots(dtype)])


@functools.cache
def argument_pairs(dtype, samples):
    """Special values with each other, random pairs, and powers whose results span the range."""
    rng = np.random.default_rng(1)
    x = arguments(dtype, samples)
    count = samples or len(x)
    near_one = 1 + rng.choice([-0.5, 1], count) * epsilon(dtype) ** rng.random(count)
    bases = rounded(np.concatenate([near_one, abs(rng.choice(x, count))]), dtype)
    reach = 1.2 * np.log(np.finfo(holder(dtype)).max.astype(np.float64))
    exponents = rng.uniform(-reach, reach, len(bases)) / np.log(bases.astype(np.float64))
    pairs = [
        [grid.ravel() for grid in np.meshgrid(*[special_values(dtype)] * 2)],
        (x, rng.permutation(x)),
        (bases, exponents),
        (rng.uniform(-9, 9, count), rng.integers(-20, 20, count)),
    ]
    return [np.concatenate([rounded(pair[i], dtype) for pair in pairs]) for i in (0, 1)]


def ulps(actual, exact, dtype, least_size=0):
    """Infinite where a NaN, an infinity or the sign of a zero is wrong."""
    limits = np.finfo(holder(dtype))
    # A result that overflows stands for the next power of two.
    overflow = np.ldexp(exact.dtype.type(1), limits.maxexp)
    near, true = (np.clip(v.astype(exact.dtype), -overflow, overflow) for v in (actual, exact))
    size = np.maximum(abs(true), least_size)
    exponent = np.clip(np.frexp(size)[1] - 1, limits.minexp, limits.maxexp - 1)
    errors = abs(near - true) / np.ldexp(exact.dtype.type(epsilon(dtype)), exponent)
    is_same = (actual == exact) & (np.signbit(actual) == np.signbit(exact))
    is_same |= np.isnan(actual) & np.isnan(exact)
    is_special = np.isnan(actual) | ~np.isfinite(exact) | (exact == 0)
    return np.where(is_same, 0, np.where(is_special, np.inf, errors))


def worst_errors(name, dtype, samples, backends):
    """Yields the backend, its greatest error and a description of it, for each backend."""
    row, count = FUNCTIONS[name], samples.get(dtype, 0)
    with numpy_quiet():
        inputs = argument_pairs(dtype, count) if len(row.inputs) == 2 else [arguments(dtype, count)]
        # Multiplying quiets signaling NaNs, which the C library's pow treats apart.
        inputs = [x * 1 for x in inputs]
        wide = np.longdouble if dtype == "float64" else np.float64
        widened = [x.astype(wide) for x in inputs]
        exact, least_size = row.reference(*widened), row.least_size(*widened)
    errors_by_result = {}
    for backend in backends:
        with running_on(backend) as device:
            actual = download(row.function(*(upload(x, dtype, device) for x in inputs)))
        if (key := actual.tobytes()) not in errors_by_result:
            with numpy_quiet():
                errors_by_result[key] = ulps(actual, exact, dtype, least_size)
        errors = errors_by_result[key]
        i = errors.argmax()
        call = f"{name}({', '.join(repr(float(x[i])) for x in inputs)})"
        yield backend, float(errors[i]), f"{call} is {exact[i]}, but gave {float(actual[i])!r}"


def measured_row(name):
    widest = cpu_backends()[-1:]
    errors = [next(worst_errors(name, dtype, TABLE_SAMPLES, widest))[1] for dtype in FLOATS]
    return f"| `{name}` | {' | '.join(f'{error:.2f}' for error in errors)} |\n"


def update_table(renewed):
    if unknown := {*renewed} - {*FUNCTIONS}:
        sys.exit(f"no function is named {' or '.join(sorted(unknown))}")
    heading = f"| Function | {' | '.join(FLOATS)} |\n|---|{'--:|' * len(FLOATS)}\n"
    before, table, after = re.split(rf"{re.escape(heading)}((?:\|.*\n)*)", PAGE.read_text())
    kept = {row.split("`")[1]: row for row in table.splitlines(keepends=True)}
    rows = [kept[n] if n in kept and n not in renewed else measured_row(n) for n in FUNCTIONS]
    PAGE.write_text("".join([before, heading, *rows, after]))


if __name__ == "__main__":
    update_table(FUNCTIONS if sys.argv[1:] == ["all"] else sys.argv[1:])
