"""Initializes a whole `torch.nn.Module` by parameter name. Importing this imports PyTorch."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar, cast

import torch
from torch import nn

from . import Generator, Shard, init
from ._dtensor import is_dtensor, is_instance, local_part

__all__ = ["initialize"]

_Module = TypeVar("_Module", bound=nn.Module)

# Where torch.compile, activation checkpointing and FSDP keep the module that they wrap.
_WRAPPED = frozenset({"_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"})
# These call it "module", which anywhere else is a name like any other.
_DATA_PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)

_NORMS = (nn.modules.batchnorm._NormBase, nn.GroupNorm, nn.LayerNorm, nn.RMSNorm)
_NORM_STATE: Mapping[str, init.Initializer] = {
    "weight": init.Ones(),
    "bias": init.Zeros(),
    "running_mean": init.Zeros(),
    "running_var": init.Ones(),
    "num_batches_tracked": init.Zeros(),
}


class _Entry(NamedTuple):
    name: str
    tensor: torch.Tensor
    owner: nn.Module
    attribute: str


class _Part(NamedTuple):
    """What this process holds of a tensor. It has no shard if it is the whole."""

    tensor: torch.Tensor
    shard: Shard | None


def initialize(
    module: _Module,
    weight: init.Initializer | None = None,
    *,
    patterns: Mapping[str, init.Initializer] | None = None,
    prefix: str = "",
    generator: Generator | None = None,
    device: torch.device | str | None = None,
) -> _Module:
    """Fills every parameter of `module` in place, resets its running statistics, and returns it.

    A tensor's values depend on the seed and its own name only. Names leave out what wrappers such
    as `torch.compile` add, and a tied tensor goes by the smallest of its names. Its initializer is
    the first of `patterns` that matches, else the one for its layer's type (normalization,
    recurrent, attention and PReLU layers), else the one that `ndforge.init.Rules` gives its name.
    An embedding's padding row is left zero. If any tensor is refused, none is written.

    Of a `DTensor`, such as an FSDP2 parameter, each process fills only its own part, with the
    values that the whole would have there. Nothing is communicated.

    Args:
        module: The model, or a part of it.
        weight: The initializer for weights of two or more dimensions, as in `Rules`.
        patterns: Initializers by name, such as `{"*.norm.scale": Ones()}`.
        prefix: The name of `module` in the whole model, such as "blocks.3".
        generator: Gives the seed, and is not advanced. If None, the seed comes from one draw of
            the default generator. A module with a `DTensor` needs one, of the same seed everywhere.
        device: Where to allocate the tensors that are on the meta device. Others do not move.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, not {type(module).__name__}")
    for part in module.modules():
        if is_instance(part, "torch.distributed.fsdp", "FSDPModule"):
            part.reshard()  # type: ignore[operator]  # Else we could fill a passing, gathered copy.
    path = tuple(part for part in prefix.split(".") if part and part not in _WRAPPED)
    entries = sorted(_entries(module, path), key=lambda entry: entry.name)
    allocated = _allocate(entries, device)
    parts = [
        _part_of(entry.name, allocated.get(id(entry.tensor), entry.tensor)) for entry in entries
    ]
    distinct: dict[object, tuple[_Entry, _Part]] = {}
    for entry, local in zip(entries, parts, strict=True):
        if generator is None and is_dtensor(entry.tensor):
            raise ValueError(f"{entry.name!r} is a DTensor; give all processes equal generators")
        distinct.setdefault(_memory_of(local.tensor), (entry, local))

    rules = init.Rules(weight, patterns)
    weight = _default_weight_initializer() if weight is None else weight
    for entry, _ in distinct.values():
        if (initializer := _by_layer_type(entry, weight)) is not None:
            rules.add(re.sub(r"[*?\\]", r"\\\g<0>", entry.name), initializer)
    rules.apply(
        {entry.name: local.tensor for entry, local in distinct.values()},
        generator,
        {entry.name: local.shard for entry, local in distinct.values() if local.shard},
    )

    for entry, local in zip(entries, parts, strict=True):
        # Tensors that are tied through their memory alone each have their own counter.
        torch.autograd.graph.increment_version(entry.tensor)
        _clear_padding_row(entry, local)
    if allocated:
        _install(module, entries, allocated)
    return module


def _entries(module: nn.Module, path: tuple[str, ...]) -> Iterator[_Entry]:
    """Lists a tensor under each of its names, where PyTorch's iterators keep only the first."""
    tensors: dict[str, torch.Tensor | None] = dict(module._parameters)
    if isinstance(module, _NORMS):
        tensors |= {key: value for key, value in module._buffers.items() if key in _NORM_STATE}
    for attribute, tensor in tensors.items():
        if tensor is not None:
            yield _Entry(".".join((*path, attribute)), tensor, module, attribute)
    for key, child in module._modules.items():
        is_wrapped = key in _WRAPPED or (key == "module" and isinstance(module, _DATA_PARALLEL))
        if child is not None:
            yield from _entries(child, path if is_wrapped else (*path, key))


def _allocate(entries: list[_Entry], device: torch.device | str | None) -> dict[int, torch.Tensor]:
    """Memory for each meta tensor, by its `id`. The module is not changed yet."""
    allocated = {}
    for name, tensor, _, _ in entries:
        if nn.parameter.is_lazy(tensor):
            raise ValueError(f"{name!r} has no shape yet; run its lazy module once first")
        if tensor.is_meta and id(tensor) not in allocated:
            if device is None or torch.device(device).type == "meta":
                raise ValueError(f"{name!r} is on the meta device; pass device= to allocate it")
            allocated[id(tensor)] = torch.empty_like(tensor.detach(), device=device)
    return allocated


def _install(module: nn.Module, entries: list[_Entry], allocated: dict[int, torch.Tensor]) -> None:
    """Goes the way of `to_empty`, which FSDP2 and recurrent layers watch, but keeps ties."""
    module._apply(lambda tensor: allocated.get(id(tensor), tensor))  # type: ignore[no-untyped-call]
    first: dict[int, nn.Parameter | None] = {}
    for _, tensor, owner, attribute in entries:
        if attribute in owner._parameters:
            own = owner._parameters[attribute]
            if (shared := first.setdefault(id(tensor), own)) is not own:
                setattr(owner, attribute, shared)


def _clear_padding_row(entry: _Entry, part: _Part) -> None:
    owner = entry.owner
    is_table = isinstance(owner, nn.Embedding | nn.EmbeddingBag) and entry.attribute == "weight"
    if is_table and isinstance(owner.padding_idx, int):
        top = cast("tuple[int, ...]", part.shard.offset)[0] if part.shard else 0
        if 0 <= (row := owner.padding_idx - top) < len(part.tensor):
            part.tensor.detach()[row].zero_()


def _part_of(name: str, whole: torch.Tensor) -> _Part:
    tensor, shard = local_part(whole, name) if is_dtensor(whole) else (whole, None)
    # A subclass that intercepts ops keeps its values somewhere else.
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise NotImplementedError(f"{name!r} is a {type(tensor).__name__}, not a plain tensor")
    if tensor.layout != torch.strided:
        raise NotImplementedError(f"{name!r} has layout {tensor.layout}, not a dense one")
    return _Part(tensor, shard)


def _memory_of(tensor: torch.Tensor) -> object:
    """Equal for tied tensors, which `load_state_dict(assign=True)` makes distinct objects."""
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _default_weight_initializer() -> init.Initializer:
    """The choice is the engine's."""
    op = init.Rules().choose("weight", 2)
    initializer: init.Initializer = getattr(init, op.partition(".")[2].title().replace("_", ""))()
    return initializer


def _by_layer_type(entry: _Entry, weight: init.Initializer) -> init.Initializer | None:
    """Covers the tensors of PyTorch's own layers whose names do not say what they need."""
    owner, attribute = entry.owner, entry.attribute
    if isinstance(owner, _NORMS):
        return _NORM_STATE.get(attribute)
    if isinstance(owner, nn.RNNBase | nn.RNNCellBase):
        if re.fullmatch(r"(weight|bias)_(ih|hh|hr)(_l\d+(_reverse)?)?", attribute):
            return weight if attribute.startswith("weight") else init.Zeros()
    elif isinstance(owner, nn.MultiheadAttention) and attribute in ("bias_k", "bias_v"):
        return weight  # A learned key and value, which PyTorch also draws at random.
    elif isinstance(owner, nn.PReLU) and attribute == "weight":
        return init.Constant(owner.init)
    return None
