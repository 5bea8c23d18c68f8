"""Every op on 35 elements through the C ABI, against the fastest peer in Python.

Each call makes its result, except that a prepared one writes an existing array where it can. A text
call passes all but its arrays as strings.
"""

import ctypes
import timeit
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_void_p
from functools import partial
from itertools import product
from typing import Any

import ndforge as nd

from tools.codegen.registry import ArgType, ResultKind

from .. import native
from ..harness import OURS, Case, Contender, Floor, Timer
from ..timers import on_threads
from .inputs import operands
from .python import TINY, statements
from .rows import REGISTRY, ROWS, Row

# NDFValueKind.
BOOL, INT, FLOAT, STRING, INTS, DTYPE, ARRAY, LIST = 1, 2, 4, 6, 7, 8, 10, 12
DTYPE_CODES = {"float32": 0, "float64": 1, "float16": 2, "int32": 4}


class Payload(ctypes.Union):
    _fields_ = (
        ("integer", c_int64),
        ("real", c_double),
        ("string", c_char_p),
        ("pointer", c_void_p),
        ("room", c_double * 2),
    )


class Value(ctypes.Structure):
    _fields_ = (("kind", c_int32), ("count", c_int32), ("payload", Payload))


class Arguments:
    """A row's arguments as NDFValues, and all that those point to."""

    def __init__(self, row: Row, as_text: bool) -> None:
        self.as_text, self.kept = as_text, list[object]()
        call = f"(lambda *given, **named: (given, named))({row.arguments})"
        given, named = eval(call, operands(OURS, call, TINY))
        self.out = named.pop("out", None)
        names = [arg.name for arg in REGISTRY[row.op].args]
        named |= dict(zip(names, given, strict=False))
        self.values = (Value * len(names))(*(self.convert(named.get(name)) for name in names))

    def handle(self, array: nd.Array) -> c_void_p:
        self.kept.append(handle := native.Handle(array))
        return handle.pointer

    def listed(self, kind: int, items: Any) -> Value:
        self.kept.append(items)
        return Value(kind, len(items), Payload(pointer=ctypes.addressof(items)))

    def convert(self, value: Any) -> Value:
        if value is None:
            return Value()
        if isinstance(value, nd.Array):
            return Value(ARRAY, 0, Payload(pointer=self.handle(value)))
        if isinstance(value, tuple) and isinstance(value[0], nd.Array):
            return self.listed(LIST, (Value * len(value))(*map(self.convert, value)))
        if self.as_text:
            self.kept.append(text := str(value).encode())
            return Value(STRING, 0, Payload(string=text))
        if isinstance(value, tuple):
            return self.listed(INTS, (c_int64 * len(value))(*value))
        if isinstance(value, float):
            return Value(FLOAT, 0, Payload(real=value))
        if isinstance(value, int):
            return Value(BOOL if isinstance(value, bool) else INT, 0, Payload(integer=value))
        return Value(DTYPE, 0, Payload(integer=DTYPE_CODES[str(value)]))


def timer(row: Row, interface: str) -> Timer:
    arguments, op = Arguments(row, interface == "text"), c_void_p()
    native.loops().NDFGetOp(row.op.encode(), byref(op))
    out = arguments.out
    if interface == "prepared" and REGISTRY[row.op].result is ResultKind.ARRAY:
        statement = row.statements[OURS]
        result = eval(statement, operands(OURS, statement, TINY))
        out = nd.asarray(result)
    loop = "TimePrepared" if interface == "prepared" else "TimeTyped"
    handle = None if out is None else arguments.handle(out)
    return lambda repeats: native.seconds_of(
        loop, repeats, op, arguments.values, len(arguments.values), handle
    )


def contenders(row: Row, interface: str) -> Iterator[Contender]:
    yield Contender(OURS, on_threads(timer(row, interface), 1))
    yield Contender("an empty call", partial(native.seconds_of, "TimeEmptyCall"))
    for library, statement in statements(row, TINY, threads=0).items():
        if library != OURS:
            names = operands(library, statement, TINY)
            yield Contender(library, timeit.Timer(statement, globals=names).timeit)


def cases() -> Iterator[Case]:
    for interface, row in product(("typed", "text", "prepared"), ROWS):
        kinds = {arg.type for arg in REGISTRY[row.op].args}
        if interface == "text" and kinds <= {ArgType.ARRAY, ArgType.OPERAND}:
            continue  # It would be the typed call again.
        if interface == "prepared" and REGISTRY[row.op].result_names:
            continue  # The native loop has room for one result.
        peers = tuple(name for name in statements(row, TINY, threads=0) if name != OURS)
        yield Case(
            f"{interface}/{row.label}",
            TINY.size,
            partial(contenders, row, interface),
            [Floor(0.9, peers)],
            ceiling="an empty call",
            group=f"{row.group}, {interface}",
        )
