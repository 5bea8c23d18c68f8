"""Reads the op registry of a built library, through the C ABI of include/c_api.h."""

import ast
import ctypes
import enum
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_void_p
from dataclasses import dataclass
from pathlib import Path


class ArgType(enum.IntEnum):
    """NDFArgType."""

    BOOL = 0
    INT = 1
    FLOAT = 2
    SCALAR = 3
    CHOICE = 4
    INTS = 5
    DTYPE = 6
    DEVICE = 7
    ARRAY = 8
    GENERATOR = 9
    OPERAND = 10
    ARRAYS = 11
    INDEX = 12
    SHARD = 13


class ResultKind(enum.IntEnum):
    """NDFResultKind."""

    ARRAY = 0
    FILLED = 1
    NEW = 2
    OPTIONAL = 3
    NONE = 4
    LIST = 5


@dataclass(frozen=True)
class Arg:
    name: str
    doc: str
    type: ArgType
    default: str | None
    """The default in Python's syntax, such as "1.0" or "None". None if the argument is required."""
    choices: tuple[str, ...]
    is_written: bool

    @property
    def is_setting(self) -> bool:
        """Whether an initializer keeps it, rather than taking it with each weight."""
        return self.type not in (ArgType.GENERATOR, ArgType.SHARD)

    @property
    def is_rule_setting(self) -> bool:
        """Whether an optimizer keeps it, rather than taking it with each weight."""
        return self.type in (ArgType.FLOAT, ArgType.BOOL)

    def default_value(self) -> object:
        """The default as a Python value. The argument must have one."""
        if self.default is None:
            raise ValueError(f"argument '{self.name}' has no default")
        if self.type is ArgType.FLOAT and self.default != "None":
            return float(self.default)  # Unlike literal_eval, this reads "inf".
        return ast.literal_eval(self.default)


@dataclass(frozen=True)
class Op:
    name: str
    doc: str
    args: tuple[Arg, ...]
    result: ResultKind
    has_in_place_form: bool
    result_names: tuple[str, ...] = ()
    """For a list of results that is always the same arrays."""

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.partition(".")[2]

    @property
    def result_text(self) -> str:
        """How a signature shows the result."""
        return (
            f"({', '.join(self.result_names)})" if self.result_names else self.result.name.lower()
        )

    @property
    def has_subject(self) -> bool:
        """Whether its first argument is the array that it works on, and so suits a method's self.

        Other libraries' methods put that array first even where their function does not, as with
        `where`. So a first array of another name gets no method that is not written by hand.
        """
        first = self.args[0]
        is_array = first.type in (ArgType.ARRAY, ArgType.OPERAND)
        return is_array and first.name in ("x", "x1", "a", "c")

    @property
    def first_named_argument(self) -> str | None:
        """From this argument on, callers must give names: NumPy and PyTorch have another there."""
        return {"math.norm": "axis"}.get(self.name)

    @property
    def lone_argument_error(self) -> str | None:
        """Why an initializer refuses one unnamed number, which other libraries read differently."""
        first = self.args[0].name
        if first == "rnd_type":
            return (
                f"{self.name}: a lone number would be the gain or the slope in PyTorch, "
                "but is not here; name the setting that you mean"
            )
        advice = {"loc": "(0, s)", "low": "(-s, s)"}.get(first)
        return advice and (
            f"{self.name}: a lone argument would be {first}, but in MXNet it is the scale; "
            f"name it, or for a scale s give {advice}"
        )


@dataclass(frozen=True)
class Registry:
    abi_version: tuple[int, int]
    ops: tuple[Op, ...]

    def __getitem__(self, name: str) -> Op:
        for op in self.ops:
            if op.name == name:
                return op
        raise ValueError(f"the library has no op named {name}")


class _ArgInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("doc", c_char_p),
        ("default_value", c_char_p),
        ("choices", POINTER(c_char_p)),
        ("num_choices", c_int32),
        ("type", c_int32),
        ("is_written", c_int32),
    )


class _OpInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("doc", c_char_p),
        ("args", POINTER(POINTER(_ArgInfo))),
        ("num_args", c_int32),
        ("result", c_int32),
        ("has_in_place_form", c_int32),
        ("num_results", c_int32),
        ("result_names", POINTER(c_char_p)),
    )


def read_registry(path: Path) -> Registry:
    """Loads the library at `path` and describes its native ops, sorted by name."""
    library = ctypes.CDLL(str(path.resolve()))
    library.MXGetLastError.restype = c_char_p

    def check(status: int) -> None:
        if status != 0:
            raise OSError(f"{path}: {library.MXGetLastError().decode()}")

    major, minor = c_int(), c_int()
    check(library.NDFGetAbiVersion(byref(major), byref(minor)))

    count, handles = c_int(), POINTER(c_void_p)()
    check(library.NDFListOps(byref(count), byref(handles)))
    ops = []
    for handle in handles[: count.value]:
        info = POINTER(_OpInfo)()
        check(library.NDFOpGetInfo(c_void_p(handle), byref(info)))
        ops.append(_to_op(info.contents))
    return Registry((major.value, minor.value), tuple(sorted(ops, key=lambda op: op.name)))


def _to_op(info: _OpInfo) -> Op:
    return Op(
        name=info.name.decode(),
        doc=info.doc.decode(),
        args=tuple(_to_arg(arg.contents) for arg in info.args[: info.num_args]),
        result=ResultKind(info.result),
        has_in_place_form=bool(info.has_in_place_form),
        result_names=tuple(name.decode() for name in info.result_names[: info.num_results]),
    )


def _to_arg(info: _ArgInfo) -> Arg:
    return Arg(
        name=info.name.decode(),
        doc=info.doc.decode(),
        type=ArgType(info.type),
        default=None if info.default_value is None else info.default_value.decode(),
        choices=tuple(choice.decode() for choice in info.choices[: info.num_choices]),
        is_written=bool(info.is_written),
    )
