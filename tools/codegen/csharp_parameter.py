"""How each type of op argument is declared in C# and passed to the engine."""

from dataclasses import dataclass

from tools.codegen.csharp_syntax import camel_case, literal, pascal_case
from tools.codegen.registry import Arg, ArgType, Op, ResultKind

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
}

# .NET spells out what Python's frameworks abbreviate.
_RESPELLED = {"lr": "learning_rate"}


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
        return pascal_case(f"{self.op.short_name}_{self.arg.name}")

    @property
    def is_handle(self) -> bool:
        return self.arg.type in (ArgType.ARRAY, ArgType.GENERATOR)

    @property
    def is_span(self) -> bool:
        return self.arg.type is ArgType.INTS

    @property
    def default(self) -> str | None:
        """Where C# has no constant for the default, `null` or an empty span stands for it."""
        if self.arg.default is None:
            return None
        if self.is_span:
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
        name = self.enum_name if self.arg.type is ArgType.CHOICE else _TYPES[self.arg.type]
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
    def lease(self) -> str:
        """The statement that keeps a handle open until the method returns."""
        access = "?." if self.default else "."
        return f"using var {self.bare_name}Lease = new Lease({self.name}{access}Handle);"

    def pin(self, source: str) -> str:
        return f"fixed (long* {self.bare_name}Items = {source})"

    def value(self, source: str) -> str:
        """The expression that makes an NDFValue of `source`, after any lease or pin."""
        match self.arg.type:
            case ArgType.ARRAY | ArgType.GENERATOR:
                return f"OpValue.Of{_TYPES[self.arg.type]}({self.bare_name}Lease)"
            case ArgType.CHOICE:
                return f"OpValue.Of(({'long?' if self.default == 'null' else 'long'}){source})"
            case ArgType.INTS:
                value = f"OpValue.Of({self.bare_name}Items, {source}.Length)"
                if not self.default:
                    return value
                omitted = f"{source}.IsEmpty"
                # C# cannot tell [] from an omitted span. With no array to take it from, it is 0-d.
                if self.arg.name == "shape" and self.op.result is ResultKind.ARRAY:
                    omitted += " && destination is not null"
                return f"{omitted} ? default : {value}"
            case _:
                return f"OpValue.Of({source})"


def parameters_of(op: Op) -> list[Parameter]:
    return [Parameter(op, arg) for arg in op.args]
