"""Finds this process's part of a DTensor, with no communication."""

import operator
import sys
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from ._shard import Shard


class _Cut(NamedTuple):
    """One mesh axis's division of a tensor's axis, and this process's place in it."""

    chunks: int
    rank: int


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

    held = [range(size) for size in shape]
    for axis, cuts in _cuts_by_axis(tensor, name, coordinate).items():
        for chunks, rank in cuts:
            step = -(
                -len(held[axis]) // chunks
            )  # As `torch.chunk`: the last may be short or empty.
            held[axis] = held[axis][rank * step : (rank + 1) * step]

    with torch.no_grad():
        local = tensor.to_local()
    if tuple(map(len, held)) != local.shape:
        raise _not_one_block(tensor, name)
    return local, Shard(shape, tuple(indices[0] if indices else 0 for indices in held))


def _cuts_by_axis(tensor: Any, name: str, coordinate: list[int]) -> dict[int, list[_Cut]]:
    """The cuts of each sharded axis, in the order in which they are made.

    That is the mesh's order, except that FSDP2 cuts what tensor parallelism has already cut into
    `split_factor` chunks, though its mesh axis comes first.
    """
    by_axis: dict[int, list[_Cut]] = {}
    placed = zip(tensor.placements, tensor.device_mesh.shape, coordinate, strict=True)
    for placement, chunks, rank in reversed(list(placed)):
        if placement.is_replicate():
            continue
        if not hasattr(placement, "dim"):
            raise NotImplementedError(f"{name!r} is placed as {placement}, not shards or replicas")
        if chunks == 1:
            continue
        cuts = by_axis.setdefault(placement.dim % tensor.ndim, [])
        made_so_far = list(accumulate((cut.chunks for cut in cuts), operator.mul, initial=1))
        if (split_factor := getattr(placement, "split_factor", 1)) not in made_so_far:
            raise _not_one_block(tensor, name)
        cuts.insert(made_so_far.index(split_factor), _Cut(chunks, rank))
    return by_axis


def _not_one_block(tensor: Any, name: str) -> NotImplementedError:
    return NotImplementedError(
        f"{name!r} has a local part of shape {tuple(tensor.to_local().shape)} that is not one "
        f"block of {tuple(tensor.shape)} under {tensor.placements}"
    )
