"""The C ABI, and the native loops that time it, oneMKL and memset without Python's overhead."""

import ctypes
import functools
import weakref
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_uint, c_void_p
from pathlib import Path

from .harness import Timer

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
LOOPS = BUILD / "benchmarks" / "libnative_loops.so"

# The values of NDFDType and NDF_CPU.
_DTYPES = {"float32": 0, "float64": 1, "bfloat16": 12}
_CPU = 1


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(BUILD / "lib" / "libndforge.so"))
    library.MXGetLastError.restype = c_char_p
    return library


@functools.cache
def _loops() -> ctypes.CDLL:
    loops = ctypes.CDLL(str(LOOPS))
    for function in (loops.TimeOp, loops.TimeMemset, loops.TimeMkl):
        function.restype = c_double
    for function in (loops.MklVariant, loops.MklVersion):
        function.restype = c_char_p
    return loops


def _call(function: str, *arguments: object) -> None:
    if _library()[function](*arguments) != 0:
        raise RuntimeError(_library().MXGetLastError().decode())


def _get_text(function: str) -> str:
    text = c_char_p()
    _call(function, byref(text))
    return (text.value or b"").decode()


def _get_int(function: str) -> int:
    number = c_int()
    _call(function, byref(number))
    return number.value


def version() -> str:
    return _get_text("NDFGetVersion")


def simd_level() -> str:
    return _get_text("NDFGetSimdLevel")


def gpu_count() -> int:
    return _get_int("MXGetGPUCount")


@functools.cache
def all_threads() -> int:
    """The size of the pool before any timer changed it."""
    return _get_int("NDFGetNumThreads")


def mkl_version() -> str:
    return str(_loops().MklVersion().decode())


class Array:
    def __init__(self, size: int, dtype: str) -> None:
        self.handle = c_void_p()
        shape = byref(c_uint(size))
        _call("MXNDArrayCreateEx", shape, 1, _CPU, 0, 0, _DTYPES[dtype], byref(self.handle))
        weakref.finalize(self, _call, "MXNDArrayFree", self.handle)


def _timer(loop: str, out: Array, *arguments: object) -> Timer:
    def timer(repeats: int) -> float:
        seconds: float = getattr(_loops(), loop)(c_int64(repeats), out.handle, *arguments)
        if seconds < 0:
            raise RuntimeError(f"{loop}{arguments} failed: {_library().MXGetLastError().decode()}")
        return seconds

    return timer


def op_timer(op: str, out: Array, threads: int) -> Timer:
    """Times an op with its default arguments."""
    return _timer("TimeOp", out, op.encode(), threads)


def memset_timer(out: Array, threads: int) -> Timer:
    return _timer("TimeMemset", out, threads)


def mkl_timers(distribution: str, out: Array, threads: int) -> dict[str, Timer]:
    """One timer for each of oneMKL's generators and methods."""
    timers: dict[str, Timer] = {}
    while variant := _loops().MklVariant(distribution.encode(), len(timers)):
        timers[variant.decode()] = _timer(
            "TimeMkl", out, distribution.encode(), len(timers), threads
        )
    return timers
