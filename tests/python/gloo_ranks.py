"""Run as a program: forks groups of 1 to 4 ranks, which save digests of the models they gather.

Forking spares each rank the seconds that importing PyTorch takes.
"""

import hashlib
import json
import os
import sys
from collections import OrderedDict
from pathlib import Path

import ndforge as nd
import ndforge.torch
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode

PATTERNS = {
    "conv.weight": nd.init.Dirac(),
    "down.weight": nd.init.Orthogonal(),
    "down.bias": nd.init.LstmBias(),
    "tokens.weight": nd.init.TruncatedNormal(),
}


def make_model():
    """Some sizes do not divide among the ranks, and some leave a rank with nothing."""
    with torch.device("meta"):
        layers = {
            "tokens": nn.Embedding(11, 6, padding_idx=7),
            "up": nn.Linear(6, 24),
            "norm": nn.LayerNorm(24),
            "down": nn.Linear(24, 4),
            "conv": nn.Conv1d(2, 5, 3),
        }
    return nn.Sequential(OrderedDict(layers)).bfloat16()


def distribute(module, mesh, placements):
    for owner in module.modules():
        for name, whole in list(owner.named_parameters(recurse=False)):
            fitting = [Replicate() if p.dim >= whole.ndim else p for p in placements]
            part = distribute_tensor(whole.detach(), mesh, fitting, src_data_rank=None)
            setattr(owner, name, nn.Parameter(part))


def digest(model):
    with CommDebugMode() as communication:
        ndforge.torch.initialize(
            model, nd.init.Kaiming(), patterns=PATTERNS, generator=nd.Generator(42), device="cpu"
        )
    assert communication.get_total_counts() == 0
    if isinstance(model, FSDPModule):
        model.reshard()
        model.unshard()  # What its forward pass would see.
    wholes = [p.full_tensor() if isinstance(p, DTensor) else p for p in model.parameters()]
    flat = torch.cat([whole.detach().flatten() for whole in wholes])
    return hashlib.sha256(flat.view(torch.uint8).numpy()).hexdigest()


def placed_models(count):
    line = init_device_mesh("cpu", (count,))
    grid = init_device_mesh(
        "cpu", (2, 2) if count == 4 else (1, count), mesh_dim_names=("dp", "tp")
    )
    for name, mesh, placements in [
        ("rows", line, [Shard(0)]),
        ("columns", line, [Shard(1)]),
        ("tiles", grid, [Shard(0), Shard(1)]),
        ("rows of rows", grid, [Shard(0), Shard(0)]),
    ]:
        distribute(model := make_model(), mesh, placements)
        yield name, model
    yield "fsdp", fully_shard(make_model(), mesh=line)
    model = fully_shard(make_model(), mesh=line).to_empty(device="cpu")
    model.unshard()
    yield "fsdp, allocated and gathered", model
    model = make_model()
    distribute(model.up, grid["tp"], [Shard(0)])
    yield "fsdp over tensor parallelism", fully_shard(model, mesh=grid["dp"])


def run_rank(rank, count, folder):
    store = f"file://{folder}/store{count}"
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=count)
    digests = {name: digest(model) for name, model in placed_models(count)}
    if rank == 0:
        digests["single process"] = digest(make_model())
        Path(folder, f"{count}.json").write_text(json.dumps(digests))
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    for count in range(1, 5):
        torch.multiprocessing.start_processes(
            run_rank, (count, sys.argv[1]), count, start_method="fork"
        )
