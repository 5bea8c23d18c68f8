"""NDArray's operators. `==` stays reference equality, as .NET's collections expect."""

from tools.codegen.csharp_syntax import Lines

_UNARY = {"-": "Negative", "~": "BitwiseInvert", "!": "LogicalNot"}
_ARITHMETIC = {
    "+": "Add",
    "-": "Subtract",
    "*": "Multiply",
    "/": "Divide",
    "%": "Fmod",  # C#'s remainder has the dividend's sign.
    "&": "BitwiseAnd",
    "|": "BitwiseOr",
    "^": "BitwiseXor",
}
# C# wants the array on the left of these.
_SHIFTS = {"<<": "BitwiseLeftShift", ">>": "BitwiseRightShift"}
_COMPARISONS = {"<": "Less", "<=": "LessEqual", ">": "Greater", ">=": "GreaterEqual"}


def operators() -> list[Lines]:
    members = [_new(symbol, method, {"x": "NDArray"}) for symbol, method in _UNARY.items()]
    for symbol, method in (_ARITHMETIC | _SHIFTS | _COMPARISONS).items():
        members.append(_new(symbol, method, {"x1": "NDArray", "x2": "Operand"}))
        if symbol not in _SHIFTS:
            members.append(_new(symbol, method, {"x1": "Scalar", "x2": "NDArray"}))
        if symbol not in _COMPARISONS:
            members.append(_in_place(symbol, method))
    return members


def _new(symbol: str, method: str, types: dict[str, str]) -> Lines:
    parameters = ", ".join(f"{type} {name}" for name, type in types.items())
    return [
        f"/// <summary>Gives <c>{method}({', '.join(types)})</c>, to dispose.</summary>",
        f"public static NDArray operator {symbol}({parameters}) =>",
        f"    NDArray.{method}({', '.join(types)});",
    ]


def _in_place(symbol: str, method: str) -> Lines:
    return [
        f"/// <summary>Writes <c>{method}(this, x2)</c> into this array.</summary>",
        f"public void operator {symbol}=(Operand x2) =>",
        f"    NDArray.{method}(this, x2, destination: this);",
    ]
