"""Groups of dtypes, the documented rules for a result's dtype, and rounding without ndforge."""

import numpy as np

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
COMPLEX = ("complex64", "complex128")
REAL = BOOL + INTEGERS + FLOATS
ALL = REAL + COMPLEX


def holder(dtype):
    """The NumPy dtype in which the tests keep these values."""
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def epsilon(dtype):
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def rounded(values, dtype):
    """The nearest values of the dtype, in a new array."""
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype == "bfloat16":
            values = values.astype(np.float64)
            step = np.ldexp(1.0, np.maximum(np.frexp(values)[1], -125) - 8)
            values = np.asarray(np.rint(values / step) * step)
        return values.astype(holder(dtype))


def widened(values):
    """Floats with enough digits to serve in a reference."""
    return values.astype({"f": np.float64, "c": np.complex128}.get(values.dtype.kind, values.dtype))


def promoted(a, b):
    if "bfloat16" in (a, b) and {a, b} <= {"bfloat16", "bool", "int8", "uint8"}:
        return "bfloat16"
    return np.promote_types(holder(a), holder(b)).name


def promoted_with_number(dtype, number):
    kinds = [BOOL, INTEGERS, FLOATS, COMPLEX]
    kind = [bool, int, float, complex].index(type(number))
    if any(dtype in group for group in kinds[kind:]):
        return dtype
    if dtype == "float64":
        return "complex128"
    return ["bool", "int64", "float32", "complex64"][kind]


def same(dtype):
    return dtype


def floating(dtype):
    return dtype if dtype in FLOATS + COMPLEX else "float32"


def boolean(_):
    return "bool"


def position(_):
    return "int64"


def accumulated(dtype):
    return "uint64" if dtype in UNSIGNED else "int64" if dtype in BOOL + SIGNED else dtype


def real_part(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
