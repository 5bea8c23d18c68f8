"""Initializes an FSDP2 model that was built on the meta device. Each process fills its own part.

./dev install peers && ./dev run python examples/python/cluster/fsdp.py
"""

import os
import tempfile

import ndforge as nd
import ndforge.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor


def make_model() -> nn.Module:
    with torch.device("meta"):
        return nn.Sequential(nn.Embedding(1000, 64), nn.LayerNorm(64), nn.Linear(64, 10))


def initialize(model: nn.Module) -> nn.Module:
    weight = nd.init.TruncatedNormal(scale=0.02)
    return ndforge.torch.initialize(model, weight, generator=nd.Generator(42), device="cpu")


def run_rank(rank: int, count: int, store: str) -> None:
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=count)
    model = make_model()
    fully_shard(model, mesh=init_device_mesh("cpu", (count,)))
    initialize(model)

    # Only this check communicates.
    gathered = [p.full_tensor() for p in model.parameters() if isinstance(p, DTensor)]
    if rank == 0:
        pairs = zip(gathered, initialize(make_model()).parameters(), strict=True)
        print("The shards equal the whole model:", all(a.equal(b) for a, b in pairs))
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        # A forked rank exits without finalizing Python, which Gloo's threads may still be using.
        torch.multiprocessing.start_processes(  # type: ignore
            run_rank, (3, f"{folder}/store"), nprocs=3, start_method="fork"
        )
