"""DLPack through ctypes, to make tensors that no library would, and to see inside our own."""

import ctypes
import math
from ctypes import (
    POINTER,
    c_char_p,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import ClassVar

CPU, CUDA, OPENCL = 1, 2, 4
READ_ONLY, IS_COPIED = 1, 2
VERSIONED, USED_VERSIONED, LEGACY = b"dltensor_versioned", b"used_dltensor_versioned", b"dltensor"

Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


class Legacy(ctypes.Structure):
    _fields_ = (("tensor", Tensor), ("context", c_void_p), ("deleter", Deleter))


def _python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_new_capsule = _python_api("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_get_pointer = _python_api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
_set_name = _python_api("PyCapsule_SetName", ctypes.c_int, py_object, c_char_p)
name_of = _python_api("PyCapsule_GetName", c_char_p, py_object)


def export(array, **options):
    """The struct of a versioned export, which is valid for as long as it is held."""
    capsule = array.__dlpack__(max_version=(1, 0), **options)
    managed = Versioned.from_address(_get_pointer(capsule, VERSIONED))
    managed.capsule = capsule
    return managed


def consume(array):
    """The same, but the caller must run its deleter."""
    managed = export(array)
    _set_name(managed.capsule, USED_VERSIONED)
    return managed


def read_bytes(contiguous_array):
    managed = export(contiguous_array)
    tensor = managed.tensor
    size = math.prod(tensor.shape[: tensor.ndim]) * tensor.bits // 8
    return ctypes.string_at(tensor.data + tensor.byte_offset, size) if size else b""


class Producer:
    """Offers the float32 values 0 to 5, and counts the calls of its deleter."""

    # Nothing in an exported struct keeps its producer alive.
    _all: ClassVar = []

    def __init__(self, shape=(6,), strides=None, *, major=1, flags=0, is_legacy=False, **fields):
        self.values = (ctypes.c_float * 6)(*range(6))
        self._all.append(self)
        self.deletions = 0
        self.requests = []
        defaults = {"data": ctypes.addressof(self.values), "device_type": CPU, "ndim": len(shape)}
        defaults |= {"code": 2, "bits": 32, "lanes": 1}
        self._sizes = [None if s is None else (c_int64 * len(s))(*s) for s in (shape, strides)]
        tensor = Tensor(shape=self._sizes[0], strides=self._sizes[1], **defaults | fields)
        self._name = LEGACY if is_legacy else VERSIONED
        self.managed = (
            Legacy(tensor=tensor, deleter=Deleter(self._delete))
            if is_legacy
            else Versioned(major=major, flags=flags, tensor=tensor, deleter=Deleter(self._delete))
        )

    def _delete(self, _):
        self.deletions += 1

    def capsule(self):
        return _new_capsule(ctypes.addressof(self.managed), self._name, None)

    def __dlpack__(self, **request):
        self.requests.append(request)
        return self.capsule()

    def __dlpack_device__(self):
        return self.managed.tensor.device_type, self.managed.tensor.device_id


class OldProducer(Producer):
    """Speaks the protocol as it was before versions."""

    def __init__(self):
        super().__init__(is_legacy=True)

    def __dlpack__(self, stream=None):
        return self.capsule()
