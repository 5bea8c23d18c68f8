"""Finds this process's part of a DTensor, with no communication."""

import sys
from collections.abc import Sequence
from typing import Any

import torch

from ._shard import Shard


def is_instance(value: object, module: str, name: str) -> bool:
    """Spares the import of a distributed package: until then, it can have no instances."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_dtensor(tensor: torch.Tensor) -> bool:
    return is_instance(tensor, "torch.distributed.tensor", "DTensor")


def local_part(tensor: Any, name: str) -> tuple[torch.Tensor, Shard]:
    """The memory that this process holds of a DTensor, and where that sits in the whole."""
    mesh, shape = tensor.device_mesh, tuple(tensor.shape)
    coordinate = mesh.get_coordinate()
    if coordinate is None:  # This process is outside the mesh, and holds nothing.
        return torch.empty([0] * len(shape), dtype=tensor.dtype), Shard(shape, [0] * len(shape))

    held: list[Sequence[int]] = [range(size) for size in shape]
    for placement, count, rank in zip(tensor.placements, mesh.shape, coordinate, strict=True):
        if placement.is_replicate():
            continue
        if not hasattr(placement, "dim"):
            raise NotImplementedError(f"{name!r} is placed as {placement}, not shards or replicas")
        axis = placement.dim
        # FSDP2 over tensor parallelism takes its share of each of `split_factor` blocks.
        if (blocks := getattr(placement, "split_factor", 1)) > 1:
            pieces = (_chunk(_chunk(held[axis], blocks, i), count, rank) for i in range(blocks))
            held[axis] = [index for piece in pieces for index in piece]
        else:
            held[axis] = _chunk(held[axis], count, rank)

    with torch.no_grad():
        local = tensor.to_local()
    is_block = all(indices[-1] - indices[0] + 1 == len(indices) for indices in held if indices)
    if not is_block or tuple(map(len, held)) != local.shape:
        raise NotImplementedError(
            f"{name!r} has a local part of shape {tuple(local.shape)} that is not one block of "
            f"{shape} under {tensor.placements}"
        )
    return local, Shard(shape, tuple(indices[0] if indices else 0 for indices in held))


def _chunk(indices: Sequence[int], count: int, which: int) -> Sequence[int]:
    """As `torch.chunk` cuts: the last chunks may be short or empty."""
    step = -(-len(indices) // count)
    return indices[which * step : (which + 1) * step]
