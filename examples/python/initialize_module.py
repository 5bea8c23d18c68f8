"""Initializes a PyTorch model by parameter name, then one of its layers alone.

./dev install peers && ./dev run python examples/python/initialize_module.py
"""

import ndforge as nd
import ndforge.torch
import torch
from torch import nn

WIDTH = 64


def make_block() -> nn.Module:
    return nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=4 * WIDTH)


def initialize(module: nn.Module, prefix: str = "") -> None:
    ndforge.torch.initialize(
        module,
        nd.init.Normal(scale=0.02),
        patterns={"*.linear2.weight": nd.init.Normal(scale=0.005)},
        prefix=prefix,
        generator=nd.Generator(42),
    )


def main() -> None:
    blocks = nn.Sequential(*(make_block() for _ in range(4)))
    model = nn.ModuleDict({"tokens": nn.Embedding(1000, WIDTH), "blocks": blocks})
    initialize(model)

    # A pipeline stage that builds only its own block gets the weights of the whole model.
    stage = make_block()
    initialize(stage, prefix="blocks.2")
    is_same = all(map(torch.equal, stage.parameters(), blocks[2].parameters()))
    print("The block alone has the same weights:", is_same)


if __name__ == "__main__":
    main()
