"""The native loops that time the C ABI, oneMKL and memset without Python's overhead."""

import ctypes
import functools
import weakref
from ctypes import byref, c_char_p, c_double, c_int64, c_void_p
from pathlib import Path

import ndforge as nd

from .harness import Timer

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
LOOPS = BUILD / "benchmarks" / "libnative_loops.so"

# The size of the pool before any timer changes it.
ALL_THREADS = nd.get_num_threads()


@functools.cache
def _loops() -> ctypes.CDLL:
    loops = ctypes.CDLL(str(LOOPS))
    for function in (loops.TimeOp, loops.TimeMemset, loops.TimeMkl):
        function.restype = c_double
    for function in (loops.MklVariant, loops.MklVersion, loops.MXGetLastError):
        function.restype = c_char_p
    return loops


def mkl_version() -> str:
    return str(_loops().MklVersion().decode())


def _handle_of(array: nd.Array) -> c_void_p:
    """A handle of the C ABI to the same memory, for the caller to free."""
    capsule, handle = ctypes.py_object(array.__dlpack__()), c_void_p()
    ctypes.pythonapi.PyCapsule_GetPointer.restype = c_void_p
    tensor = c_void_p(ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor"))
    ctypes.pythonapi.PyCapsule_SetName(capsule, b"used_dltensor")
    if _loops().MXNDArrayFromDLPack(tensor, byref(handle)) != 0:
        raise RuntimeError(_loops().MXGetLastError().decode())
    return handle


def _timer(loop: str, out: nd.Array, *arguments: object) -> Timer:
    handle = _handle_of(out)

    def timer(repeats: int) -> float:
        seconds: float = getattr(_loops(), loop)(c_int64(repeats), handle, *arguments)
        if seconds < 0:
            raise RuntimeError(f"{loop}{arguments} failed: {_loops().MXGetLastError().decode()}")
        return seconds

    weakref.finalize(timer, _loops().MXNDArrayFree, handle)
    return timer


def op_timer(op: str, out: nd.Array, threads: int) -> Timer:
    """Times an op with its default arguments."""
    return _timer("TimeOp", out, op.encode(), threads)


def memset_timer(out: nd.Array, threads: int) -> Timer:
    return _timer("TimeMemset", out, threads)


def mkl_timers(distribution: str, out: nd.Array, threads: int) -> dict[str, Timer]:
    """One timer for each of oneMKL's generators and methods."""
    timers: dict[str, Timer] = {}
    while variant := _loops().MklVariant(distribution.encode(), len(timers)):
        timers[variant.decode()] = _timer(
            "TimeMkl", out, distribution.encode(), len(timers), threads
        )
    return timers
