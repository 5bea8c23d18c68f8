"""Ops whose parameters are bound once."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._core import PreparedOp

__all__ = ["PreparedOp", "prepare"]


def prepare(op: Callable[..., Any] | str, /, **params: object) -> PreparedOp:
    """Reads and checks an op's parameters once, for many calls of `run`.

    Args:
        op: A function such as `ndforge.add`, or an op's name, such as "init.xavier".
        params: Its arguments. The arrays that are left out are the inputs of each run.
    """
    return _core.prepare(op, params)
