"""The element types."""

import builtins

__all__ = [
    "DType",
    "bfloat16",
    "bool",
    "complex64",
    "complex128",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]


class DType:
    """An element type, such as `ndforge.float32`. There is one object for each."""

    __module__ = "ndforge"
    __slots__ = ("itemsize", "name")

    def __init__(self, name: str, itemsize: int) -> None:
        self.name = name
        self.itemsize = itemsize

    def __repr__(self) -> str:
        return f"ndforge.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> builtins.bool:
        """Any spelling of the same type is equal, as with NumPy's dtypes."""
        return self is (other if isinstance(other, DType) else match(other))

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> str:
        return self.name


# In the order of the ABI's codes.
BY_CODE = (
    float32 := DType("float32", 4),
    float64 := DType("float64", 8),
    float16 := DType("float16", 2),
    uint8 := DType("uint8", 1),
    int32 := DType("int32", 4),
    int8 := DType("int8", 1),
    int64 := DType("int64", 8),
    bool := DType("bool", 1),
    int16 := DType("int16", 2),
    uint16 := DType("uint16", 2),
    uint32 := DType("uint32", 4),
    uint64 := DType("uint64", 8),
    bfloat16 := DType("bfloat16", 2),
    complex64 := DType("complex64", 8),
    complex128 := DType("complex128", 16),
)

_BY_NAME = {dtype.name: dtype for dtype in BY_CODE}
# The types that hold Python's own numbers, as in NumPy and PyTorch.
_OF_PYTHON = {builtins.bool: bool, int: int64, float: float64, complex: complex128}


def match(spelling: object) -> DType | None:
    """Our dtype for a name, a Python number type, or a dtype of NumPy's, PyTorch's or JAX's."""
    if isinstance(spelling, type):
        return _OF_PYTHON.get(spelling) or _BY_NAME.get(spelling.__name__.rstrip("_"))
    return _BY_NAME.get(str(spelling).removeprefix("torch."))


def find(spelling: object) -> DType:
    """As `match`, but an unknown spelling is an error."""
    found = match(spelling)
    if found is None:
        raise TypeError(f"unknown dtype {spelling!r}; the dtypes are {', '.join(sorted(_BY_NAME))}")
    return found
