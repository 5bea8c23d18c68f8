"""Arrays from other objects."""

from collections.abc import Callable
from typing import Any

from . import _core, _dtype, _ops
from ._core import Array
from ._typing import DeviceLike, DTypeLike

__all__ = ["asarray", "asarrays", "from_dlpack"]

# The struct module's codes, by the name of their dtype without its bits.
_BUFFER_KINDS = {"bool": "?", "int": "bhilqn", "uint": "BHILQN", "float": "efd"}
# DLPack's device types: the CPU and pinned memory, then CUDA's own and its managed memory.
_HOST_MEMORY = (1, 3)
_CUDA_MEMORY = (2, 13)


def asarray(
    obj: object,
    /,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Array:
    """An array from a tensor of any library, a buffer, nested lists or a number.

    Args:
        obj: The values. A tensor's memory is shared if it can be. Lists may hold arrays.
        dtype: By default that of `obj`, or the common dtype of the arrays in it. Python's numbers
            alone give bool, int64, float32 or complex64.
        device: By default that of `obj`, or the CPU.
        copy: True always copies, and False fails rather than copy.
        requires_grad: True gives a new leaf, and False an array with no gradient; `obj` stays as
            it is. By default, gradients flow back to `obj` if it requires them.
    """
    if requires_grad is not None:
        return _cut_off(asarray(obj, dtype, device, copy), requires_grad)
    if type(obj) is list and device is None and copy is None:
        return _core.from_list(obj, dtype)
    if isinstance(obj, Array):
        return _converted(obj, dtype, device, copy, ValueError)
    if hasattr(obj, "__dlpack__"):
        return _imported(obj, dtype, device, copy, ValueError, may_repack=True)
    if copy is False:
        raise ValueError(
            f"copy is False, but an array cannot share memory with {type(obj).__name__}"
        )
    return _converted(_read(obj, dtype), dtype, device, None, ValueError)


def asarrays(*values: Any, conversion: Callable[[Any], Array] | None = None) -> tuple[Array, ...]:
    """The values as arrays. Numbers become 0-d arrays like the leftmost array, by `scalar_like`.

    A number stays a constant, even beside an array that requires a gradient.

    Args:
        values: Numbers, and arrays of any library.
        conversion: What converts each value if none is an array. By default `asarray`.
    """
    arrays = [asarray(value) if hasattr(value, "__dlpack__") else None for value in values]
    template = next((array for array in arrays if array is not None), None)
    if template is None:
        return tuple(map(conversion or asarray, values))
    return tuple(
        _ops.scalar_like(value, template, requires_grad=False) if array is None else array
        for value, array in zip(values, arrays, strict=True)
    )


def from_dlpack(
    x: object,
    /,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Array:
    """An array that shares the memory of another library's tensor, or of a DLPack capsule.

    Args:
        x: The tensor. If it is read-only or immutable, so is the array.
        device: If this is not where `x` is, the result is a copy.
        copy: True always copies, and False fails rather than copy.
        requires_grad: As for `asarray`.
    """
    array = _imported(x, None, device, copy, BufferError, may_repack=bool(copy))
    return array if requires_grad is None else _cut_off(array, requires_grad)


def from_bytes(data: bytes, shape: tuple[int, ...], dtype: DTypeLike, device: DeviceLike) -> Array:
    """Pickles name this function, so it keeps its place and its arguments."""
    array = _ops.empty(shape, dtype, device)
    array._set_bytes(data)
    return array


def _cut_off(x: Array, requires_grad: bool) -> Array:
    view = x.detach()
    view.requires_grad = requires_grad
    return view


def _imported(
    source: Any,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    copy: bool | None,
    error: type[Exception],
    may_repack: bool,
) -> Array:
    if device is not None and (capsule := _copy_on_host(source, device, copy, error)) is not None:
        source, copy = capsule, None
    try:
        shared = _core.from_dlpack(source, error if copy is False else None)
    except BufferError as refusal:
        if not may_repack or (repacked := _core.repacked(source)) is None:
            raise
        if copy is False:
            raise error(f"copy is False, but the array cannot be shared: {refusal}") from None
        shared, copy = _core.from_dlpack(repacked, None), None
    if dtype is None and device is None and not copy:
        return shared
    return _converted(shared, dtype, device, copy, error)


def _copy_on_host(
    source: Any, device: DeviceLike, copy: bool | None, error: type[Exception]
) -> object:
    """A capsule of the producer's own copy, which takes no add-on of ours. None if none is due."""
    if isinstance(source, Array) or not hasattr(source, "__dlpack_device__"):
        return None
    memory = source.__dlpack_device__()[0]
    is_cuda = memory in _CUDA_MEMORY
    if memory in _HOST_MEMORY or (is_cuda and _ops.empty(0, device=device).device != "cpu"):
        return None
    if copy is False:
        raise error("copy is False, but another device needs a copy")
    try:
        return source.__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=True)
    except (TypeError, ValueError, BufferError, NotImplementedError):
        if not is_cuda:
            raise
        return None  # The producer predates dl_device, or does not copy. We can.


def _read(obj: object, dtype: DTypeLike | None) -> Array:
    if hasattr(obj, "dtype"):  # A NumPy scalar.
        return _core.from_list(obj, obj.dtype)
    try:
        view = memoryview(obj)  # type: ignore[arg-type]
    except TypeError:
        return _core.from_list(obj, dtype)
    for kind, codes in _BUFFER_KINDS.items():
        if view.format.lstrip("@=<>!") in tuple(codes):
            name = kind if kind == "bool" else f"{kind}{8 * view.itemsize}"
            data, shape = view.tobytes(), view.shape or ()
            if not view.format.startswith((">", "!")):
                return from_bytes(data, shape, name, "cpu")
            # Reversing big-endian data swaps each element's bytes, and the order of the elements.
            return _ops.copy(_ops.flip(from_bytes(data[::-1], shape, name, "cpu")))
    raise TypeError(f"no dtype matches the buffer format {view.format!r}")


def _converted(
    x: Array,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    copy: bool | None,
    error: type[Exception],
) -> Array:
    same_dtype = dtype is None or _dtype.find(dtype) is x.dtype
    # The engine knows which spellings name the same device.
    same_device = device is None or _ops.empty(0, device=device).device == x.device
    if same_dtype and same_device and not copy:
        return x
    if copy is False:
        raise error(
            f"copy is False, but another {'device' if same_dtype else 'dtype'} needs a copy"
        )
    return _ops.copy(x, dtype, device)
