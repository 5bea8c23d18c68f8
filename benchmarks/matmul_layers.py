"""Linear layers of few rows, and their gradients, from Python on the CPU.

The weight is stored as (out, in), as PyTorch does, or as (in, out). The second is also the product
that gives the gradient of the first one's input. NumPy has no bfloat16.
"""

import ctypes
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import ndforge as nd
import numpy as np
import torch
from torch.utils.dlpack import from_dlpack

from .harness import OURS, Case, Contender, Floor
from .matmul import AS_IS, OPENBLAS, ROW_MAJOR, with_openblas_threads
from .timers import THREAD_COUNTS, on_threads

ROWS = (1, 4, 16, 64, 256)
# Outputs and inputs: one weight that fits a last-level cache, and one that does not.
WEIGHTS = ((3072, 768), (4096, 4096))
HUGE_WEIGHT = (16384, 5120)
DTYPES = ("float32", "bfloat16")
STATEMENTS = {"out,in": "x @ w.T", "in,out": "x @ w"}
WEIGHT_GRADIENT = "g.T @ x"


@cache
def noise(rows: int, cols: int) -> Any:
    return np.random.default_rng(0).standard_normal((rows, cols), np.float32)


def openblas_gemv(matrix: Any) -> Callable[[], object]:
    rows, cols = matrix.shape
    w, x, y = (
        array.ctypes.data_as(ctypes.c_void_p)
        for array in (matrix, np.ones(cols, np.float32), np.zeros(rows, np.float32))
    )
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    function = ctypes.CDLL(str(OPENBLAS)).cblas_sgemv
    return partial(function, ROW_MAJOR, AS_IS, rows, cols, one, w, cols, x, 1, zero, y, 1)


def contenders(
    statement: str, shapes: dict[str, tuple[int, int]], dtype: str, threads: int
) -> Iterator[Contender]:
    """All read the same memory, so none is luckier with its pages or the cache."""
    ours = {
        name: nd.asarray(noise(*shape), dtype=dtype, copy=True) for name, shape in shapes.items()
    }

    def enter(name: str, text: str, arrays: dict[str, Any], variant: str = "") -> Contender:
        timer = with_openblas_threads(timeit.Timer(text, globals={**arrays}).timeit, threads)
        return Contender(name, on_threads(timer, threads), variant)

    theirs = {name: from_dlpack(array) for name, array in ours.items()}
    yield enter(OURS, statement, ours)
    yield enter("PyTorch", statement, theirs)
    if dtype == "float32":
        yield enter("NumPy", statement, {name: array.numpy() for name, array in theirs.items()})
    if shapes.get("w") in (HUGE_WEIGHT, HUGE_WEIGHT[::-1]):
        # The fastest of these ways to read the weight's bytes stands for the memory's bandwidth.
        words = theirs["w"].view(torch.float32)
        yield enter("Memory", "w.sum()", {"w": words}, "sum")
        yield enter("Memory", "gemv()", {"gemv": openblas_gemv(words.numpy())}, "OpenBLAS")


def forward(rows: int, weight: tuple[int, int], layout: str, dtype: str, threads: int) -> Case:
    outputs, inputs = weight
    shapes = {"x": (rows, inputs), "w": weight if layout == "out,in" else (inputs, outputs)}
    is_huge = weight == HUGE_WEIGHT
    return Case(
        f"{dtype}/{layout}/{outputs}x{inputs}/rows={rows}/threads={threads}",
        2 * rows * outputs * inputs,
        partial(contenders, STATEMENTS[layout], shapes, dtype, threads),
        [Floor(0.8, ("Memory",)) if is_huge else Floor(0.9, ("NumPy", "PyTorch"))],
        ceiling="Memory" if is_huge else None,
        group=dtype,
    )


def cases() -> Iterator[Case]:
    for dtype, layout, threads in product(DTYPES, STATEMENTS, THREAD_COUNTS):
        for weight, rows in product(WEIGHTS, ROWS):
            yield forward(rows, weight, layout, dtype, threads)
        yield forward(1, HUGE_WEIGHT, layout, dtype, threads)
    outputs, inputs = WEIGHTS[0]
    for rows, threads in product((16, 256), THREAD_COUNTS):
        shapes = {"g": (rows, outputs), "x": (rows, inputs)}
        yield Case(
            f"float32/gradient/{outputs}x{inputs}/rows={rows}/threads={threads}",
            2 * rows * outputs * inputs,
            partial(contenders, WEIGHT_GRADIENT, shapes, "float32", threads),
            [Floor(0.9, ("NumPy", "PyTorch"))],
            group="float32",
        )
