"""A part of an array that may never exist in one place."""

from typing import NamedTuple

from ._typing import Integers


class Shard(NamedTuple):
    """Where an array sits in a larger one.

    A sampler or initializer given `shard=` writes what the larger array would hold there.

    Attributes:
        full_shape: The shape of the larger array.
        offset: The index there of the shard's first element.
    """

    full_shape: Integers
    offset: Integers
