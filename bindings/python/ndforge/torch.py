"""Initializes a whole `torch.nn.Module` by parameter name. Importing this imports PyTorch."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar, cast

import torch
from torch import nn

from . import Generator, Shard, _core, init
from ._dtensor import is_dtensor, is_instance, local_part
from ._torch_layers import NORM_STATE, NORMS, describe

__all__ = ["initialize"]

_Module = TypeVar("_Module", bound=nn.Module)

# Where torch.compile, activation checkpointing and FSDP keep the module that they wrap.
_WRAPPED = frozenset({"_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"})
# These call it "module", which anywhere else is a name like any other.
_DATA_PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)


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
    partial: bool = False,
    leave_on_meta: str | Iterable[str] = (),
) -> _Module:
    """Fills every parameter of `module` in place, resets its running statistics, and returns it.

    A tensor's values depend on the seed and its own name only. Names leave out what wrappers such
    as `torch.compile` add. Its initializer is the first of `patterns` that matches, else the one
    for its layer's type (normalization, recurrent, attention and PReLU layers), else `weight` or
    zeros if its name ends in weight or bias. Fans follow the layer's inputs and outputs, however it
    stores them. An embedding's padding row is left zero. If any tensor is refused, none is written.

    A tied tensor draws under the smallest of its names. A pattern on any of them applies, and
    patterns that disagree are an error.

    Of a `DTensor`, such as an FSDP2 parameter, each process fills only its own part, with the
    values that the whole would have there. Nothing is communicated.

    Args:
        module: The model, or a part of it.
        weight: The initializer for weights of two or more dimensions, as in `Rules`.
        patterns: Initializers by name, such as `{"*.norm.scale": Ones()}`.
        prefix: The name of `module` in the whole model, such as "blocks.3". Implies `partial`.
        generator: Gives the seed, and is not advanced. If None, the seed comes from one draw of
            the default generator. A module with a `DTensor` needs one, of the same seed everywhere.
        device: Where to allocate the tensors that are on the meta device. Others do not move.
        partial: Whether `module` is only part of a model. If not, a pattern must match something.
        leave_on_meta: Names or patterns of the buffers that may stay on the meta device, such as a
            rotary table that you compute afterwards. Any other that would stay there is an error.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, not {type(module).__name__}")
    for part in module.modules():
        if is_instance(part, "torch.distributed.fsdp", "FSDPModule"):
            part.reshard()  # type: ignore[operator]  # Else we could fill a passing, gathered copy.
    path = tuple(part for part in prefix.split(".") if part and part not in _WRAPPED)
    partial = bool(partial or path)
    entries, others = _entries(module, path)
    allocated = _allocate(entries, device)
    unfilled = [entry for entry in others if id(entry.tensor) not in allocated]
    _check_meta_buffers(unfilled, leave_on_meta, partial)
    parts = [
        _part_of(entry.name, allocated.get(id(entry.tensor), entry.tensor)) for entry in entries
    ]

    rules = init.Rules(weight, patterns)
    for name, tensor, owner, attribute in entries:
        if generator is None and is_dtensor(tensor):
            raise ValueError(f"{name!r} is a DTensor; give all processes equal generators")
        if (description := describe(owner, attribute)) is not None:
            rules._describe(name, *description)
    rules._apply(
        [entry.name for entry in entries],
        [local.tensor for local in parts],
        [local.shard for local in parts],
        generator,
        _core.NDF_INIT_MODULE | (_core.NDF_INIT_PARTIAL if partial else 0),
    )

    for entry, local in zip(entries, parts, strict=True):
        # A DTensor counts its versions apart from its local part.
        torch.autograd.graph.increment_version(entry.tensor)
        _clear_padding_row(entry, local)
    if allocated:
        _install(module, entries, allocated)
    return module


def _layers(
    module: nn.Module, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], nn.Module]]:
    """Lists a layer under each of its paths, where PyTorch's iterators keep only the first."""
    yield path, module
    for key, child in module._modules.items():
        is_wrapped = key in _WRAPPED or (key == "module" and isinstance(module, _DATA_PARALLEL))
        if child is not None:
            yield from _layers(child, path if is_wrapped else (*path, key))


def _entries(module: nn.Module, prefix: tuple[str, ...]) -> tuple[list[_Entry], list[_Entry]]:
    """The tensors to fill, in order of name, and the other buffers and tensor attributes."""
    filled: list[_Entry] = []
    others: list[_Entry] = []
    for path, layer in _layers(module, prefix):
        for attribute, tensor in (vars(layer) | layer._buffers | layer._parameters).items():
            if isinstance(tensor, torch.Tensor):
                is_statistic = isinstance(layer, NORMS) and attribute in NORM_STATE
                is_filled = attribute in layer._parameters or (
                    is_statistic and attribute in layer._buffers
                )
                entry = _Entry(".".join((*path, attribute)), tensor, layer, attribute)
                (filled if is_filled else others).append(entry)
    return sorted(filled, key=lambda entry: entry.name), others


def _check_meta_buffers(
    buffers: list[_Entry], leave_on_meta: str | Iterable[str], partial: bool
) -> None:
    """PyTorch runs some ops on a meta tensor without complaint, and their results are garbage."""
    named: set[int] = set()
    for pattern in [leave_on_meta] if isinstance(leave_on_meta, str) else leave_on_meta:
        matched = {id(entry.tensor) for entry in buffers if _core.NDFMatchName(entry.name, pattern)}
        if not matched and not partial:
            raise ValueError(f"leave_on_meta has {pattern!r}, which matches no unfilled buffer")
        named |= matched
    if left := [
        name for name, tensor, _, _ in buffers if tensor.is_meta and id(tensor) not in named
    ]:
        raise ValueError(
            f"the buffers {left} would stay on the meta device, with no values; create them on a "
            "real device first, or name them in leave_on_meta= and compute them afterwards"
        )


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
