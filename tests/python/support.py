"""What the tests share: paths, dtype lists, child processes and raw bytes."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ndforge as nd
import numpy as np
import pytest
from dlpack_by_hand import read_bytes

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = ROOT / "build" / "lib"
# The CUDA backend compiled for the host, which the tests use where there is no GPU.
STAND_IN = LIBRARIES / "testing" / "libndforge_cuda.so"

NUMPY_DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "complex64", "complex128"),
]
DTYPES = [*NUMPY_DTYPES, "bfloat16"]

# The first float32 normals of seed 42, from the stream's specification.
NORMALS_OF_42 = np.uint32([0xBE46ACE8, 0x3F785E5B, 0xBFF6433D, 0x3F9E28D1]).view(np.float32)


def lacks_peer(name):
    reason = f"needs {name}; run ./dev install peers"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def run(*command, **options):
    """Gives the output of a program that must succeed. The timeout turns a hang into an error."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def run_python(source, *arguments):
    """Runs source in a fresh interpreter, which can import the modules in this folder."""
    return run(sys.executable, "-c", textwrap.dedent(source), *arguments, cwd=Path(__file__).parent)


def bytes_of(array):
    """The row-major bytes of an array on any device, even in a dtype that NumPy lacks."""
    return read_bytes(nd.copy(array, device="cpu"))


def sample_values(dtype):
    """Nested lists of shape (2, 3) that the dtype holds exactly."""
    if dtype == "bool":
        return [[True, False, False], [True, True, False]]
    if "complex" in dtype:
        return [[1 + 2j, -0.5j, 3], [4, 5 - 1j, 6]]
    if "float" in dtype:
        return [[0.5, -1.25, 2.0], [3.0, 96.0, -0.0]]
    limits = np.iinfo(dtype)
    return [[limits.min, limits.max, 2], [3, 4, 5]]


def werror(flag):
    """A compiler's flag that makes warnings errors, which only CI asks for."""
    return [flag] if os.environ.get("NDFORGE_WERROR") == "ON" else []
