"""The members of Array and Generator that are written in Python, and attaching the others."""

import sys
from functools import partial
from types import ModuleType
from typing import Any

from . import _convert, _core, _numpy, _op_methods, _ops, _overloads
from ._core import Array, Generator
from ._typing import DeviceLike, Tensor


def as_complex(self: Array) -> complex:
    return complex(self.item())


def as_text(self: Array, spec: str) -> str:
    if not spec:
        return str(self)
    if self.ndim:
        raise TypeError(f"only a 0-d array takes a format, not one of shape {self.shape}")
    return format(self.item(), spec)


def contains(self: Array, value: object) -> bool:
    matches: object = self == value
    return isinstance(matches, Array) and bool(matches.any())


def namespace(self: Array, /, *, api_version: str | None = None) -> ModuleType:
    """The module `ndforge`, whose names follow the Python array API standard."""
    if api_version is not None:
        raise ValueError(f"ndforge implements no version of the standard in full: {api_version!r}")
    return sys.modules["ndforge"]


def to_device(self: Array, device: DeviceLike, /, *, stream: None = None) -> Array:
    """The array API standard's name for `to(device)`."""
    if stream is not None:
        raise ValueError(f"stream must be None, not {stream!r}; the copy runs on ndforge's stream")
    return _ops._to(self, device)


def backward(
    self: Array,
    grad: Tensor | float | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> None:
    """Adds this array's gradient to the `grad` of each leaf that it was computed from.

    Args:
        grad: Weights for this array's elements, or one for all. A single element needs none.
        retain_graph: Whether to keep the saved values, so that `backward` can run again. By
            default, as `create_graph`.
        create_graph: Whether to record the gradients, so that they can be differentiated in turn.
    """
    if grad is not None and isinstance(grad, int | float):
        grad = _ops.full_like(self, grad)
    if create_graph:
        _core.NDFRecordBackward(self, grad, retain_graph is None or bool(retain_graph))
    else:
        _core.NDFBackward(self, grad, bool(retain_graph))


def detach(self: Array) -> Array:
    """A view of the same memory that requires no gradient."""
    return _core.MXNDArrayDetach(self)


def _array_copy(self: Array, _memo: object = None) -> Array:
    """A leaf's copy is a leaf of its own, as a copied model needs. No copy keeps history."""
    return _convert.asarray(self.detach(), copy=True, requires_grad=self.is_leaf)


def _array_repr(self: Array) -> str:
    values = _core.NDFArrayToString(self, len("Array("))
    shape = f", shape={self.shape}" if self.size == 0 or "..." in values else ""
    device = f", device={self.device!r}" if self.device != "cpu" else ""
    grad = ", requires_grad=True" if self.requires_grad else ""
    return f"Array({values}{shape}, dtype={self.dtype}{device}{grad})"


def _array_str(self: Array) -> str:
    return repr(self) if self.device == "meta" else _core.NDFArrayToString(self, 0)


def _array_reduce(self: Array) -> tuple[Any, ...]:
    state = (None, {"requires_grad": True}) if self.is_leaf else None
    if self.device == "meta":
        return _ops.empty, (self.shape, self.dtype, self.device), state
    return _convert.from_bytes, (self.tobytes(), self.shape, self.dtype, self.device), state


def named(self: Generator, name: str) -> Generator:
    """A new generator that depends only on this one's seed and the name."""
    return _core.NDFGeneratorNamed(self, name)


named.__qualname__ = "Generator.named"  # For Python's errors about its arguments.


def _set_state(self: Generator, state: Any) -> None:
    try:
        seed, draw = [] if isinstance(state, str | bytes) else state
    except (TypeError, ValueError):
        raise TypeError(f"state must be a pair of integers, (seed, draw), not {state!r}") from None
    _core.NDFGeneratorSetState(self, seed, draw)


def attach() -> None:
    array_members = {
        **_op_methods.METHODS,
        "T": property(_ops.permute_dims, doc="A view with the axes reversed."),
        "mT": property(
            partial(_ops.swapaxes, axis1=-2, axis2=-1),
            doc="A view with the last two axes swapped.",
        ),
        "real": property(_ops.real, doc="A view of the real parts."),
        "imag": property(_ops.imag, doc="A view of the imaginary parts."),
        "grad": property(
            _core.MXNDArrayGetGrad,
            _core.NDFArraySetGrad,
            doc="What `backward` has added up for a leaf, or None. Setting None starts afresh.",
        ),
        "backward": backward,
        "detach": detach,
        "split": _overloads.split,
        "to": _overloads.to,
        "to_device": to_device,
        "numpy": _numpy.numpy,
        "__array__": _numpy.as_numpy,
        "__array_ufunc__": _numpy.run_ufunc,
        "__array_function__": _numpy.run_function,
        "__array_namespace__": namespace,
        "__complex__": as_complex,
        "__contains__": contains,
        "__format__": as_text,
        "__repr__": _array_repr,
        "__str__": _array_str,
        "__copy__": _array_copy,
        "__deepcopy__": _array_copy,
        "__reduce__": _array_reduce,
    }
    generator_members = {
        "named": named,
        "state": property(
            _core.NDFGeneratorGetState, _set_state, doc="The seed and the next draw."
        ),
        "__repr__": lambda self: "Generator(seed={}, draw={})".format(*self.state),
        "__reduce__": lambda self: (Generator, self.state),
    }
    for cls, members in ((Array, array_members), (Generator, generator_members)):
        for name, member in members.items():
            setattr(cls, name, member)
