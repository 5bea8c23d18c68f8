"""Functions with an argument whose type decides its meaning, as in NumPy or PyTorch."""

from . import _dtype, _ops
from ._core import Array
from ._typing import DeviceLike, DTypeLike, Integers, SupportsIndex, Tensor

__all__ = ["split", "to"]


def split(x: Tensor, indices_or_sections: Integers, axis: SupportsIndex = 0) -> list[Array]:
    """Views of consecutive parts of an array.

    Args:
        x: The array to split.
        indices_or_sections: The indices to cut before, or the number of equal parts.
        axis: The axis to cut.
    """
    cuts = indices_or_sections
    if isinstance(cuts, SupportsIndex) and not getattr(cuts, "ndim", 0):
        return _ops._split(x, sections=cuts, axis=axis)
    return _ops._split(x, indices=cuts, axis=axis)


def to(x: Tensor, device: DeviceLike | None = None, dtype: DTypeLike | None = None) -> Array:
    """The values on a device and in a dtype: a view if nothing has to change, else a copy.

    Args:
        x: The values.
        device: By default that of `x`. A dtype may stand here too, as in `x.to(nd.float16)`.
        dtype: By default that of `x`.
    """
    if dtype is None and _dtype.match(device) is not None:
        return _ops._to(x, dtype=device)
    return _ops._to(x, device, dtype)
