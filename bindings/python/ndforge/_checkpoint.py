"""Saving and loading arrays: safetensors, MXNet's .params and NumPy's .npy."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from . import _core
from ._core import Array
from ._dtype import DType
from ._mappings import checked, metadata_lists, unzipped
from ._ops import empty
from ._typing import CheckpointHandle, DeviceLike, Tensor, Tensors

__all__ = ["Checkpoint", "load", "load_into", "save"]


class Entry(NamedTuple):
    """An array in a file. If ndforge cannot load it, its dtype is the file's word for it."""

    shape: tuple[int, ...]
    dtype: DType | str


class Checkpoint:
    """An open file in any of the formats, of which only the header has been read.

    Arrays with no names go by "arr_0", "arr_1" and so on. It goes on reading the same file even if
    a save replaces that.

    Attributes:
        metadata: The strings that a safetensors file was saved with.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        file = _core.NDFCheckpointOpen(path)
        self._file: CheckpointHandle | None = file
        self._listed = _core.NDFCheckpointList(file)
        self.metadata = _core.NDFCheckpointGetMetadata(file)

    @functools.cached_property
    def entries(self) -> dict[str, Entry]:
        """The shape and dtype of each array, by name and in the file's order."""
        return {name: Entry(shape, dtype) for name, shape, dtype in self._listed}

    def load(
        self, names: str | Iterable[str] | None = None, *, device: DeviceLike = None
    ) -> dict[str, Array]:
        """Reads the named arrays, or by default all, into new ones on `device` or the CPU."""
        if names is None:
            names = [name for name, _, _ in self._listed]
        chosen = (names,) if isinstance(names, str) else tuple(names)
        file, place = self._open_file(), empty(0, device=device).__dlpack_device__()
        arrays = _core.NDFCheckpointRead(file, chosen, place, None)
        return dict(zip(chosen, arrays, strict=True))

    def load_into(self, tensors: Mapping[str, Tensor]) -> None:
        """Checks every tensor, then fills each with the array of its name.

        The tensors may be ours or another library's, and must have the stored shapes and dtypes.
        A failure leaves them as they were, unless its message says that they may be partly written.
        """
        names, targets = unzipped(checked(tensors, "tensors", "arrays"))
        _core.NDFCheckpointRead(self._open_file(), names, (_core.NDF_CPU, 0), targets)

    def close(self) -> None:
        """Closes the file, once no call is reading it."""
        self._file = None

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Checkpoint of {len(self.entries)} arrays>"

    def _open_file(self) -> CheckpointHandle:
        if (file := self._file) is None:
            raise ValueError("the checkpoint is closed")
        return file


def save(
    path: str | os.PathLike[str],
    arrays: Mapping[str, Tensor] | Tensors | Tensor,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves arrays. The file is on the disk on return, and a failure leaves any old one whole.

    Args:
        path: Its extension chooses the format: .safetensors, .params, or .npy for one array.
        arrays: Ours or another library's, of any layout and device. By name, or else a list of
            them or just one.
        metadata: Strings to keep with them, in a safetensors file.
    """
    names = None
    tensors: tuple[object, ...]
    if isinstance(arrays, Mapping):
        names, tensors = unzipped(arrays)
    else:
        tensors = tuple(arrays) if isinstance(arrays, list | tuple) else (arrays,)
    _core.NDFCheckpointSave(path, names, tensors, *metadata_lists(metadata))


def load(
    path: str | os.PathLike[str],
    names: str | Iterable[str] | None = None,
    *,
    device: DeviceLike = None,
) -> dict[str, Array]:
    """The named arrays of a file, or by default all, as `Checkpoint.load` reads them."""
    with Checkpoint(path) as checkpoint:
        return checkpoint.load(names, device=device)


def load_into(path: str | os.PathLike[str], tensors: Mapping[str, Tensor]) -> None:
    """Fills existing tensors from a file, as `Checkpoint.load_into` does."""
    with Checkpoint(path) as checkpoint:
        checkpoint.load_into(tensors)
