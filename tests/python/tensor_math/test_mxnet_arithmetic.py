"""MXNet's arithmetic functions, called through the C ABI as its old clients do."""

import ctypes
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_void_p

import numpy as np
import pytest
from support import LIBRARIES

# In the order of MXNet's codes.
DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64"]
ARRAYS_FIRST, MAY_BE_NONE = 1, 4
A, B = np.array([[7, 1, 9], [4, 12, 3]]), np.array([[2, 1, 4], [1, 8, 3]])

# Each function's arrays, scalars and formula. Rounding to an integer dtype truncates.
FUNCTIONS = {
    "_plus": ([A, B], [], A + B),
    "_minus": ([A, B], [], A - B),
    "_mul": ([A, B], [], A * B),
    "_div": ([A, B], [], A / B),
    "_plus_scalar": ([A], [2], A + 2),
    "_minus_scalar": ([A], [1], A - 1),
    "_rminus_scalar": ([A], [20], 20 - A),
    "_mul_scalar": ([A], [3], A * 3),
    "_div_scalar": ([A], [4], A / 4),
    "_rdiv_scalar": ([B], [18], 18 / B),
    "clip": ([A], [3, 8], np.clip(A, 3, 8)),
    "sqrt": ([B * B], [], B),
    "argmax_channel": ([A], [], np.argmax(A, 1)),
}


class MXNetError(Exception):
    pass


class Client:
    def __init__(self, device):
        self.library = ctypes.CDLL(str(LIBRARIES / "libndforge.so"))
        self.library.MXGetLastError.restype = ctypes.c_char_p
        self.device_type = 1 if device == "cpu" else 2
        self.handles = []

    def call(self, name, *arguments):
        if getattr(self.library, name)(*arguments) != 0:
            raise MXNetError(self.library.MXGetLastError().decode())

    def create(self, name, *arguments):
        self.call(name, *arguments, byref(handle := c_void_p()))
        self.handles.append(handle)
        return handle

    def array(self, values, dtype):
        values = np.array(values, dtype, order="C")
        shape, code = (c_uint * values.ndim)(*values.shape), DTYPES.index(dtype)
        handle = self.create("MXNDArrayCreateEx", shape, values.ndim, self.device_type, 0, 0, code)
        self.call("MXNDArraySyncCopyFromCPU", handle, values.ctypes, c_size_t(values.size))
        return handle

    def read(self, handle):
        ndim, dims, code = c_uint(), ctypes.POINTER(c_uint)(), c_int()
        self.call("MXNDArrayGetDType", handle, byref(code))
        self.call("MXNDArrayGetShape", handle, byref(ndim), byref(dims))
        values = np.empty(dims[: ndim.value], DTYPES[code.value])
        self.call("MXNDArraySyncCopyToCPU", handle, values.ctypes, c_size_t(values.size))
        return values

    def function(self, name):
        self.call("MXGetFunction", name.encode(), byref(handle := c_void_p()))
        return handle

    def invoke(self, name, inputs, scalars=(), out=None):
        """Gives the values of `out`, which is by default a none array."""
        out = out or self.create("MXNDArrayCreateNone")
        inputs, scalars = (c_void_p * len(inputs))(*inputs), (c_float * len(scalars))(*scalars)
        self.call("MXFuncInvoke", self.function(name), inputs, scalars, byref(out))
        return self.read(out)


@pytest.fixture
def mx(device):
    client = Client(device)
    yield client
    for handle in client.handles:
        client.call("MXNDArrayFree", handle)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_the_dtype_in_a_none_given_or_aliased_output(mx, name):
    arrays, scalars, exact = FUNCTIONS[name]
    for dtype in DTYPES[:3] if name == "sqrt" else DTYPES:
        inputs = [mx.array(values, dtype) for values in arrays]
        outputs = [None, mx.array(np.zeros_like(exact), dtype)]
        for out in outputs + inputs[:1] * (exact.shape == A.shape):
            result = mx.invoke(name, inputs, scalars, out)
            np.testing.assert_array_equal(result, exact.astype(dtype), strict=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_describes_its_arguments(mx, name):
    arrays, scalars, _ = FUNCTIONS[name]
    description = [c_int() for _ in range(4)]
    mx.call("MXFuncDescribe", mx.function(name), *map(byref, description))
    expected = [len(arrays), len(scalars), 1, ARRAYS_FIRST | MAY_BE_NONE]
    assert [number.value for number in description] == expected


def test_scalars_are_cast_to_the_arrays_dtype(mx):
    x = mx.array([7, -7], "int32")
    assert mx.invoke("_mul_scalar", [x], [0.5]).tolist() == [0, 0]
    assert mx.invoke("_plus_scalar", [x], [-1.9]).tolist() == [6, -8]
    assert mx.invoke("clip", [x], [-2.5, 2.5]).tolist() == [2, -2]


def test_integer_division_truncates_and_never_traps(mx):
    lowest = np.iinfo(np.int64).min
    x = mx.array([7, -7, 1, lowest, 2**62 + 1], "int64")
    y = mx.array([-2, 2, 0, -1, 1], "int64")
    assert mx.invoke("_div", [x, y]).tolist() == [-3, -3, 0, lowest, 2**62 + 1]
    assert mx.invoke("_div_scalar", [x], [2]).tolist()[:2] == [3, -3]
    assert mx.invoke("_rdiv_scalar", [y], [7]).tolist() == [-3, 3, 0, -7, 7]


@pytest.mark.parametrize("name", ["_plus", "_minus", "_mul", "_div"])
def test_nothing_broadcasts_or_promotes(mx, name):
    x, row, double = mx.array(A, "float32"), mx.array(B[0], "float32"), mx.array(B, "float64")
    with pytest.raises(MXNetError, match=r"\(2, 3\).*\(3,\)|\(3,\).*\(2, 3\)"):
        mx.invoke(name, [x, row], out=x)
    for inputs, out in (([x, double], x), ([x, x], double)):
        with pytest.raises(MXNetError, match=r"float32.*float64|float64.*float32"):
            mx.invoke(name, inputs, out=out)
    assert (mx.read(x).tolist(), mx.read(double).tolist()) == (A.tolist(), B.tolist())
