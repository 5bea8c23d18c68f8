"""Each rank's part under FSDP2 over tensor parallelism. A fake process group plays each in turn."""

import contextlib
import importlib
import math

import ndforge as nd
import numpy as np
import pytest

SEED = nd.Generator(42)
FEW_ROWS = [*range(1, 31), 50]


@contextlib.contextmanager
def playing(torch, rank, shape):
    """Gives the mesh of this shape, as one rank sees it."""
    importlib.import_module("torch.testing._internal.distributed.fake_pg")
    distributed = torch.distributed
    distributed.init_process_group(
        "fake", store=distributed.HashStore(), rank=rank, world_size=math.prod(shape)
    )
    # PyTorch's caches would take another rank's mesh for this one, if it had the same names.
    names = tuple(f"axis {axis} for rank {rank}" for axis in range(len(shape)))
    try:
        yield distributed.init_device_mesh("cpu", shape, mesh_dim_names=names)
    finally:
        distributed.destroy_process_group()


def chunk(tensor, count, which):
    chunks = tensor.chunk(count)
    return chunks[which] if which < len(chunks) else tensor[:0]


@pytest.mark.parametrize(
    ("shape", "row_counts"),
    [
        ((3, 4), FEW_ROWS),
        ((4, 2), [*FEW_ROWS, 50_257]),
        ((2, 3), FEW_ROWS),
        ((1, 3), FEW_ROWS),
        ((2, 3, 2), FEW_ROWS),
    ],
    ids=lambda sizes: "x".join(map(str, sizes)) if isinstance(sizes, tuple) else "rows",
)
def test_a_rank_holds_its_chunk_of_its_tensor_parallel_chunk(torch, shape, row_counts):
    initialize = importlib.import_module("ndforge.torch").initialize
    tensors = importlib.import_module("torch.distributed.tensor")
    fully_shard = importlib.import_module("torch.distributed.fsdp").fully_shard
    nn = torch.nn
    wholes = {f"{rows}_weight": torch.empty(rows, 2) for rows in row_counts}
    nd.init.Rules().apply(wholes, SEED)

    for rank, (data_rank, *tensor_ranks) in enumerate(np.ndindex(shape)):
        with playing(torch, rank, shape) as mesh:
            inner, model = mesh[mesh.mesh_dim_names[1:]], nn.Module()
            for name, whole in wholes.items():
                placements = [tensors.Shard(0)] * inner.ndim
                part = tensors.distribute_tensor(0 * whole, inner, placements, src_data_rank=None)
                model.register_parameter(name, nn.Parameter(part))
            initialize(fully_shard(model, mesh=mesh[mesh.mesh_dim_names[0]]), generator=SEED)

            for name, expected in wholes.items():
                for count, which in [
                    *zip(shape[1:], tensor_ranks, strict=True),
                    (shape[0], data_rank),
                ]:
                    expected = chunk(expected, count, which)
                assert model.get_parameter(name).to_local().equal(expected), (name, rank)


def test_a_part_of_several_blocks_is_refused(torch):
    tensors = importlib.import_module("torch.distributed.tensor")
    strided = tensors.placement_types._StridedShard(0, split_factor=2)
    with playing(torch, 0, (2,)) as mesh:
        layer = torch.nn.Linear(2, 4, bias=False)
        layer.weight = torch.nn.Parameter(tensors.DTensor.from_local(layer.weight, mesh, [strided]))
        with pytest.raises(NotImplementedError, match=r"'weight' .* not one block"):
            importlib.import_module("ndforge.torch").initialize(layer, generator=SEED)
