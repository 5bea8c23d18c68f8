"""The state of the whole process."""

import atexit

from . import _core

__all__ = [
    "default_generator",
    "empty_cache",
    "get_num_threads",
    "get_simd_level",
    "gpu_count",
    "memory_stats",
    "seed",
    "set_num_threads",
    "set_simd_level",
    "synchronize",
]

atexit.register(_core.expect_exit)

default_generator = _core.default_generator()
"""What calls without a generator use. Unseeded, it starts from the system's entropy."""


def seed(seed: int) -> None:
    """Restarts the default generator from a seed, which is from 0 to 2**64 - 1."""
    default_generator.state = (seed, 0)


def get_num_threads() -> int:
    """The most threads that one call uses."""
    return _core.NDFGetNumThreads()


def set_num_threads(count: int) -> None:
    """Sets the most threads that one call uses. Results never depend on it."""
    _core.NDFSetNumThreads(count)


def get_simd_level() -> str:
    """The instruction set in use: "baseline", "avx2" or "avx512"."""
    return _core.NDFGetSimdLevel()


def set_simd_level(cap: str) -> None:
    """Caps the instruction set at "baseline", "avx2" or "avx512"."""
    _core.NDFSetSimdLevel(cap)


def gpu_count() -> int:
    """The number of CUDA devices, which is 0 if CUDA is unavailable."""
    return _core.MXGetGPUCount()


def synchronize() -> None:
    """Waits for every GPU that has been used."""
    _core.MXNDArrayWaitAll()


def empty_cache() -> None:
    """Returns cached host memory to the system."""
    _core.NDFEmptyCache()


def memory_stats() -> dict[str, int]:
    """The counts `live_arrays`, `cached_bytes`, and `held_bytes` in buffers over 8 KiB."""
    return _core.NDFGetMemoryStats()
