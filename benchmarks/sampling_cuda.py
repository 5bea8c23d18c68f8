"""Sampling into an existing array on a GPU.

The program cuda_sampling times ndforge, cuRAND and cudaMemset in turns. PyTorch follows it.
"""

import functools
import json
import subprocess
from collections.abc import Iterator
from functools import partial
from typing import Any

import ndforge as nd
import torch

from . import native
from .harness import OURS, Case, Contender, Floor, Timer, measured_elsewhere

PROGRAM = native.BUILD / "benchmarks" / "cuda_sampling"
SIZE = 1 << 28
FLOORS = {
    ("normal", "float32"): {"cuRAND": 1.45, "PyTorch": 1.7},
    ("uniform", "float32"): {"cudaMemset": 0.95},
    ("normal", "bfloat16"): {"PyTorch": 1.7},
    ("uniform", "bfloat16"): {},
    ("normal", "float64"): {},
}


@functools.cache
def program_output() -> Any:
    return json.loads(subprocess.check_output([PROGRAM]))


def pytorch(distribution: str, dtype: str) -> Timer:
    fill = getattr(
        torch.empty(SIZE, dtype=getattr(torch, dtype), device="cuda"), f"{distribution}_"
    )
    start, stop = (torch.Event("cuda", enable_timing=True) for _ in range(2))

    def timer(repeats: int) -> float:
        fill()  # Keeps the GPU busy while the first timed call is queued.
        start.record()
        for _ in range(repeats):
            fill()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / 1e3

    return timer


def contenders(distribution: str, dtype: str) -> Iterator[Contender]:
    output = program_output()
    variants = {OURS: output["gpu"], "cuRAND": f"{output['curand']}, Philox"}
    for name, seconds in output["seconds"][f"{distribution}/{dtype}"].items():
        yield Contender(name, measured_elsewhere(seconds), variants.get(name, ""))
    if torch.cuda.is_available():
        yield Contender("PyTorch", pytorch(distribution, dtype))


def cases() -> Iterator[Case]:
    if not PROGRAM.exists() or nd.gpu_count() == 0:
        return
    for (distribution, dtype), ratios in FLOORS.items():
        yield Case(
            f"{distribution}/{dtype}/2^28",
            SIZE,
            partial(contenders, distribution, dtype),
            [
                Floor(ratio, (peer,))
                for peer, ratio in ratios.items()
                if peer != "PyTorch" or torch.cuda.is_available()
            ],
            ceiling="cudaMemset",
        )
