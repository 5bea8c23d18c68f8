"""Questions about two arrays."""

from ._convert import asarray
from ._typing import Tensor

__all__ = ["same_shape", "shares_storage"]


def same_shape(a: Tensor, b: Tensor) -> bool:
    """Whether the shapes are equal, without broadcasting."""
    return asarray(a).shape == asarray(b).shape


def shares_storage(a: Tensor, b: Tensor) -> bool:
    """Whether the buffers behind the two arrays overlap, even if their elements do not."""
    return asarray(a, copy=False)._shares_storage(asarray(b, copy=False))
