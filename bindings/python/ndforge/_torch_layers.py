"""What a PyTorch layer's type says about its tensors."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from torch import nn

from . import init

NORMS = (nn.modules.batchnorm._NormBase, nn.GroupNorm, nn.LayerNorm, nn.RMSNorm)
NORM_STATE: Mapping[str, init.Initializer] = {
    "weight": init.Ones(),
    "bias": init.Zeros(),
    "running_mean": init.Zeros(),
    "running_var": init.Ones(),
    "num_batches_tracked": init.Zeros(),
}


class Description(NamedTuple):
    """What a tensor needs.

    Attributes:
        initializer: None for the weight initializer.
        transposed_groups: 0, or the groups of a weight that is stored as (in, out / groups, ...).
    """

    initializer: init.Initializer | None = None
    transposed_groups: int = 0


def describe(layer: nn.Module, attribute: str) -> Description | None:
    """Covers the tensors for which ending in weight or bias does not say it all."""
    if isinstance(layer, NORMS) and attribute in NORM_STATE:
        return Description(NORM_STATE[attribute])
    if isinstance(layer, nn.RNNBase | nn.RNNCellBase) and re.fullmatch(
        r"(weight|bias)_(ih|hh|hr)(_l\d+(_reverse)?)?", attribute
    ):
        return Description(None if attribute.startswith("weight") else init.Zeros())
    if isinstance(layer, nn.MultiheadAttention) and attribute in ("bias_k", "bias_v"):
        return Description()  # A learned key and value, which PyTorch also draws at random.
    if attribute != "weight":
        return None
    if isinstance(layer, nn.PReLU):
        return Description(init.Constant(layer.init))
    if isinstance(layer, nn.modules.conv._ConvTransposeNd):
        return Description(transposed_groups=layer.groups)
    if _is_gpt2_linear(layer):
        return Description(transposed_groups=1)
    return None


def _is_gpt2_linear(layer: nn.Module) -> bool:
    """Transformers' `Conv1D`. It has moved between modules, and models hold copies of it."""
    return any(cls.__name__ == "Conv1D" for cls in type(layer).__mro__) and hasattr(layer, "nf")
