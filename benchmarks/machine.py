"""What the benchmarks run on."""

import platform
from pathlib import Path

import jax
import ndforge as nd
import numpy as np
import torch

from . import native


def processor_field(name: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""


def describe() -> dict[str, str]:
    processor = processor_field("model name") or platform.machine()
    if family := processor_field("cpu family"):
        processor += f" (family {family}, model {processor_field('model')})"
    setup = {
        "Processor": processor,
        "ndforge": f"{nd.__version__}, {nd.get_simd_level()}, {native.ALL_THREADS} threads",
        "PyTorch": f"{torch.__version__}, {torch.backends.cpu.get_cpu_capability()}",
        "NumPy": np.__version__,
        "JAX": jax.__version__,
    }
    if native.LOOPS.exists():
        setup["oneMKL"] = native.mkl_version()
    return setup
