"""Arguments that give something for each name."""

from collections.abc import Mapping
from typing import TypeVar

_Item = TypeVar("_Item")


def checked(mapping: Mapping[str, _Item], name: str, items: str) -> Mapping[str, _Item]:
    """Takes what only acts like a Mapping too, such as PyTorch's ParameterDict."""
    if not hasattr(mapping, "items"):
        raise TypeError(f"{name} must be a dict of {items}, not {type(mapping).__name__}")
    return mapping


def unzipped(mapping: Mapping[str, _Item]) -> tuple[tuple[str, ...], tuple[_Item, ...]]:
    """The names and the items, as the two lists that the C ABI takes."""
    copy = mapping if type(mapping) is dict else dict(mapping.items())
    return tuple(copy), tuple(copy.values())


def metadata_lists(metadata: Mapping[str, str] | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return unzipped({} if metadata is None else checked(metadata, "metadata", "strings"))
