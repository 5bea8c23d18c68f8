"""How each type of op argument is declared in C# and passed to the engine."""

from dataclasses import dataclass

from tools.codegen.csharp_syntax import camel_case, literal, pascal_case
from tools.codegen.registry import Arg, ArgType, Op

_TYPES = {
    ArgType.BOOL: "bool",
    ArgType.INT: "long",
    ArgType.FLOAT: "double",
    ArgType.SCALAR: "Scalar",
    ArgType.INTS: "ReadOnlySpan<long>",
    ArgType.DTYPE: "DType",
    ArgType.DEVICE: "Device",
    ArgType.ARRAY: "NDArray",
    ArgType.GENERATOR: "Generator",
    ArgType.OPERAND: "Operand",
    ArgType.ARRAYS: "ReadOnlySpan<NDArray>",
    ArgType.INDEX: "ReadOnlySpan<Subscript>",
    ArgType.SHARD: "Shard",
}

# .NET spells out what Python's frameworks abbreviate.
_RESPELLED = {"keepdims": "keep_dims", "lr": "learning_rate"}

# Choices that mean the same in every op.
_SHARED_ENUMS = {"layout": "Layout", "reduction": "Reduction"}


@dataclass(frozen=True)
class Parameter:
    op: Op
    arg: Arg

    @property
    def name(self) -> str:
        return camel_case(_RESPELLED.get(self.arg.name, self.arg.name))

    @property
    def bare_name(self) -> str:
        """The name without the @ that escapes a keyword."""
        return self.name.removeprefix("@")

    @property
    def property_name(self) -> str:
        return pascal_case(_RESPELLED.get(self.arg.name, self.arg.name))

    @property
    def enum_name(self) -> str:
        """Includes the op's name, so that a new op never changes an existing enum."""
        own = pascal_case(f"{self.op.short_name}_{self.arg.name}")
        return _SHARED_ENUMS.get(self.arg.name, own)

    @property
    def is_enum(self) -> bool:
        return self.arg.type is ArgType.CHOICE

    @property
    def is_leaf_mode(self) -> bool:
        """A bool that may also be "like"."""
        return self.arg.type is ArgType.BOOL and bool(self.arg.choices)

    @property
    def is_handle(self) -> bool:
        return self.arg.type in (ArgType.ARRAY, ArgType.GENERATOR)

    @property
    def is_span(self) -> bool:
        return self.arg.type is ArgType.INTS and not self.is_dims

    @property
    def is_dims(self) -> bool:
        """A span cannot tell [] from an omitted argument."""
        return self.arg.type is ArgType.INTS and self.arg.default is not None

    @property
    def is_pinned(self) -> bool:
        return self.arg.type in (ArgType.INTS, ArgType.SHARD)

    @property
    def property_type(self) -> str:
        """A class cannot hold a span, so it keeps a copy."""
        if self.arg.type is not ArgType.INTS:
            return self.type
        return "ReadOnlyMemory<long>" + ("?" if self.is_dims else "")

    @property
    def to_property(self) -> str:
        return self.name + (".ToMemory()" if self.is_dims else ".ToArray()" if self.is_span else "")

    @property
    def from_property(self) -> str:
        if self.is_dims:
            return f"Dims.FromMemory({self.property_name})"
        return self.property_name + (".Span" if self.is_span else "")

    @property
    def default(self) -> str | None:
        """Where C# has no constant for the default, `null` or `default` stands for it."""
        if self.arg.default is None:
            return None
        if self.is_dims or self.is_leaf_mode or self.arg.type is ArgType.OPERAND:
            return "default"
        match self.arg.type, self.arg.default_value():
            case ArgType.BOOL | ArgType.INT | ArgType.FLOAT, bool() | int() | float() as number:
                return literal(number)
            case ArgType.CHOICE, str(choice):
                return f"{self.enum_name}.{pascal_case(choice)}"
            case _:
                return "null"

    @property
    def type(self) -> str:
        if self.is_dims:
            return "Dims"
        if self.is_leaf_mode:
            return "LeafMode"
        name = self.enum_name if self.is_enum else _TYPES[self.arg.type]
        return f"{name}?" if self.default == "null" else name

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}" + (f" = {self.default}" if self.default else "")

    @property
    def doc(self) -> str:
        if self.default in ("null", "default") and self.arg.default != "None":
            return f"{self.arg.doc} The default is `{self.arg.default}`."
        return self.arg.doc

    @property
    def lease(self) -> str | None:
        """The statement that keeps the argument's handles open until the method returns."""
        match self.arg.type:
            case ArgType.ARRAY | ArgType.GENERATOR:
                lease = f"Lease({self.name}{'?' if self.default else ''}.Handle)"
            case ArgType.OPERAND:
                lease = f"Lease({self.name}.Handle)"
            case ArgType.ARRAYS:
                lease = f"ListLease({self.name})"
            case ArgType.INDEX:
                lease = f"ListLease({self.name}, {parameters_of(self.op)[0].name}.Shape)"
            case _:
                return None
        return f"using var {self.bare_name}Lease = new {lease};"

    def pin(self, source: str) -> str:
        items = "?.Items" if self.arg.type is ArgType.SHARD else ".Items" if self.is_dims else ""
        return f"fixed (long* {self.bare_name}Items = {source}{items})"

    def value(self, source: str) -> str:
        """The expression that makes an NDFValue of `source`, after any lease or pin."""
        match self.arg.type:
            case ArgType.ARRAY | ArgType.GENERATOR:
                return f"OpValue.Of{_TYPES[self.arg.type]}({self.bare_name}Lease)"
            case ArgType.CHOICE:
                return f"OpValue.Of(({'long?' if self.default == 'null' else 'long'}){source})"
            case ArgType.BOOL if self.is_leaf_mode:
                return f"{source}.Value"
            case ArgType.OPERAND:
                return f"{source}.ToValue({self.bare_name}Lease)"
            case ArgType.ARRAYS | ArgType.INDEX:
                return f"{self.bare_name}Lease.Value"
            case ArgType.SHARD:
                return f"OpValue.OfShard({source}, {self.bare_name}Items)"
            case ArgType.INTS if self.is_dims:
                return f"{source}.ToValue({self.bare_name}Items)"
            case ArgType.INTS:
                return f"OpValue.Of({self.bare_name}Items, {source}.Length)"
            case _:
                return f"OpValue.Of({source})"


def parameters_of(op: Op) -> list[Parameter]:
    return [Parameter(op, arg) for arg in op.args]
