"""The methods of Array and Generator that need not be fast, and so are written in Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _convert, _core, _dtype, _ops
from ._core import Array, Generator

if TYPE_CHECKING:
    from numpy.typing import NDArray


def item(self: Array) -> Any:
    """The only element, as a Python number."""
    if self.size != 1:
        raise ValueError(f"only an array of one element is a number, not one of shape {self.shape}")
    return (_ops.reshape(self, ()) if self.ndim else self).tolist()


def numpy(self: Array) -> NDArray[Any]:
    """A NumPy array that shares this one's memory, or copies it from a GPU.

    bfloat16 needs the package ml_dtypes.
    """
    import numpy as np

    host = self if self.device == "cpu" else _ops.copy(self, device="cpu")
    if host.dtype is not _dtype.bfloat16:
        return np.asarray(memoryview(host))
    import ml_dtypes

    return numpy(_ops.bitcast(host, _dtype.uint16)).view(ml_dtypes.bfloat16)


def as_numpy(self: Array, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    import numpy as np

    if copy is False and self.device != "cpu":
        raise ValueError(f"copy is False, but NumPy cannot share memory on {self.device}")
    return np.asarray(numpy(self), dtype=dtype, copy=copy)


def length(self: Array) -> int:
    if self.ndim == 0:
        raise TypeError("a 0-d array has no length")
    return self.shape[0]


def as_bool(self: Array) -> bool:
    return bool(item(self))


def as_int(self: Array) -> int:
    return int(item(self))


def as_float(self: Array) -> float:
    return float(item(self))


def as_complex(self: Array) -> complex:
    return complex(item(self))


def _array_repr(self: Array) -> str:
    values = self._to_string(len("Array("))
    shape = f", shape={self.shape}" if self.size == 0 or "..." in values else ""
    device = f", device={self.device!r}" if self.device != "cpu" else ""
    return f"Array({values}{shape}, dtype={self.dtype}{device})"


def _array_reduce(self: Array) -> tuple[Any, ...]:
    return _convert.from_bytes, (self.tobytes(), self.shape, self.dtype, self.device)


def _set_state(self: Generator, state: tuple[int, int]) -> None:
    seed, draw = state
    self._set_state(seed, draw)


def attach() -> None:
    array_members = {
        "item": item,
        "numpy": numpy,
        "__array__": as_numpy,
        "__len__": length,
        "__bool__": as_bool,
        "__int__": as_int,
        "__float__": as_float,
        "__complex__": as_complex,
        "__repr__": _array_repr,
        "__str__": lambda self: self._to_string(0),
        "__copy__": lambda self: _ops.copy(self),
        "__deepcopy__": lambda self, _memo: _ops.copy(self),
        "__reduce__": _array_reduce,
    }
    generator_members = {
        "state": property(Generator._get_state, _set_state, doc="The seed and the next draw."),
        "__repr__": lambda self: "Generator(seed={}, draw={})".format(*self.state),
        "__reduce__": lambda self: (Generator, self.state),
    }
    for cls, members in ((Array, array_members), (Generator, generator_members)):
        for name, member in members.items():
            _core.set_member(cls, name, member)
    # SWIG's handles on ownership, with which a caller could leak an array or free it twice.
    for owner in (*Array.__mro__[:2], Generator, _core.InitRules):
        for name in vars(owner).keys() & {
            "acquire",
            "append",
            "disown",
            "next",
            "own",
            "this",
            "thisown",
        }:
            _core.set_member(owner, name, None)
