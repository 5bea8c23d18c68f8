"""Calls from Python, on one thread.

A fill of another library's tensor includes borrowing it through DLPack, on every call.
"""

import subprocess
import sys
import timeit
from collections.abc import Iterator
from functools import partial

import ndforge as nd
import numpy as np
import torch

from . import native
from .harness import OURS, Case, Contender, Floor, Timer, measured_elsewhere
from .sampling import BIT_GENERATORS

TINY = 16
LIST = 1 << 16
LARGE = 1 << 24
IMPORT_SECONDS = 0.05


def timer(statement: str, **names: object) -> Timer:
    """Times a statement as a user writes it. Wrapping it in a function would blur short calls."""
    nd.set_num_threads(1)
    torch.set_num_threads(1)
    return timeit.Timer(statement, globals={"nd": nd, "np": np, "torch": torch, **names}).timeit


def our_normal(out: object) -> Contender:
    return Contender(OURS, timer("nd.random.normal(out=out)", out=out))


def numpy_normals(size: int) -> Iterator[Contender]:
    statement = "generator.standard_normal(dtype=np.float32, out=out)"
    out = np.empty(size, np.float32)
    for name in BIT_GENERATORS:
        generator = np.random.Generator(getattr(np.random, name)(42))
        yield Contender("NumPy", timer(statement, generator=generator, out=out), name)


def pytorch_normal(out: torch.Tensor) -> Contender:
    return Contender("PyTorch", timer("out.normal_()", out=out))


def fill_our_array() -> Iterator[Contender]:
    yield our_normal(nd.empty(TINY))
    yield from numpy_normals(TINY)
    yield pytorch_normal(torch.empty(TINY))


def against_the_c_abi() -> Iterator[Contender]:
    out = nd.empty(LARGE)
    yield our_normal(out)
    yield Contender("C ABI", native.op_timer("random.normal", out, threads=1))


def fill_numpy_array(size: int) -> Iterator[Contender]:
    yield our_normal(np.empty(size, np.float32))
    yield from numpy_normals(size)


def fill_pytorch_tensor(size: int, dtype: str) -> Iterator[Contender]:
    out = torch.empty(size, dtype=getattr(torch, dtype))
    yield our_normal(out)
    yield pytorch_normal(out)


def round_trip() -> Iterator[Contender]:
    x = np.zeros(TINY, np.float32)
    yield Contender(OURS, timer("np.from_dlpack(nd.from_dlpack(x))", x=x))
    yield Contender("PyTorch", timer("np.from_dlpack(torch.from_dlpack(x))", x=x))


def to_list(size: int) -> Iterator[Contender]:
    x = nd.random.normal(shape=size)
    for name, array in ((OURS, x), ("NumPy", x.numpy()), ("PyTorch", torch.tensor(x.numpy()))):
        yield Contender(name, timer("x.tolist()", x=array))


def from_list(size: int) -> Iterator[Contender]:
    values = nd.random.normal(shape=size).tolist()
    for name, module in ((OURS, "nd"), ("NumPy", "np"), ("PyTorch", "torch")):
        yield Contender(name, timer(f"{module}.asarray(x, dtype={module}.float32)", x=values))


def import_timer(module: str) -> Timer:
    """Times the import alone, in a fresh interpreter each time."""
    script = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    command = [sys.executable, "-c", script]
    return lambda repeats: sum(float(subprocess.check_output(command)) for _ in range(repeats))


def imports() -> Iterator[Contender]:
    yield Contender(OURS, import_timer("ndforge"))
    yield Contender("NumPy", import_timer("numpy"))
    yield Contender("the limit", measured_elsewhere(IMPORT_SECONDS))


def label(size: int) -> str:
    return str(size) if size == TINY else f"2^{size.bit_length() - 1}"


def cases() -> Iterator[Case]:
    yield Case("normal/float32/16", TINY, fill_our_array, [Floor(1, ("NumPy", "PyTorch"))])
    yield Case("normal/float32/2^24", LARGE, against_the_c_abi, [Floor(0.97, ("C ABI",))])
    for size in (TINY, LARGE):
        yield Case(f"fill_numpy/float32/{label(size)}", size, partial(fill_numpy_array, size))
        for dtype in ("float32", "bfloat16"):
            yield Case(
                f"fill_pytorch/{dtype}/{label(size)}",
                size,
                partial(fill_pytorch_tensor, size, dtype),
                [Floor(15, ("PyTorch",))] if (size, dtype) == (LARGE, "bfloat16") else [],
            )
    yield Case("numpy_round_trip", TINY, round_trip, [Floor(1, ("PyTorch",))])
    for size in (TINY, LIST):
        yield Case(f"tolist/float32/{label(size)}", size, partial(to_list, size))
        yield Case(f"asarray/float32/{label(size)}", size, partial(from_list, size))
    yield Case("import", 0, imports, [Floor(1, ("the limit",))])
