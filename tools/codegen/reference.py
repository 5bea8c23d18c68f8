"""Emits the manual's op reference."""

from collections import Counter
from itertools import groupby

from tools.codegen import csharp, python
from tools.codegen.registry import Arg, Op, Registry, ResultKind

_INTRODUCTION = """\
<!-- Written by tools/codegen from the engine's op registry. To refresh it, run ./dev docs. -->

# Op reference

Each op has its name in [the C ABI](c-abi.md), then its arguments in order, then its names in
[Python](python.md#ops) and [C#](csharp.md#ops). C# spells arguments in camel case.
"""

_RESULTS = {
    ResultKind.ARRAY: "Writes `out` (`destination` in C#) if given, or else a new array",
    ResultKind.FILLED: "Writes the array that it is given",
    ResultKind.NEW: "A new array, or a view",
    ResultKind.OPTIONAL: "A new array, or nothing",
    ResultKind.NONE: "Nothing: it updates its arguments",
    ResultKind.LIST: "A list of arrays",
}

# An argument that this many ops describe alike is described once.
_COMMON = 6


def emit(registry: Registry) -> dict[str, str]:
    uses = Counter((arg.name, arg.doc) for op in registry.ops for arg in op.args)
    common: dict[str, str] = {}
    for (name, doc), count in uses.most_common():
        if count >= _COMMON:
            common.setdefault(name, doc)

    families = {name: list(ops) for name, ops in groupby(registry.ops, lambda op: op.family)}
    lines = [_INTRODUCTION, "| Family | Ops |", "|---|---|"]
    lines += [f"| {name} | {', '.join(map(_link, ops))} |" for name, ops in families.items()]
    lines += ["", "| After `->` | Result |", "|---|---|"]
    lines += [f"| `{kind.name.lower()}` | {text} |" for kind, text in _RESULTS.items()]
    lines += ["| Names in parentheses | A tuple of new arrays with those names |"]
    lines += ["", "## Common arguments", "", "These hold unless an op says otherwise.", ""]
    lines += [f"- `{name}`: {doc}" for name, doc in sorted(common.items())]
    for name, ops in families.items():
        lines += ["", f"## {name}"]
        lines += [line for op in ops for line in _entry(op, common)]
    return {"ops.md": "\n".join([*lines, ""])}


def _link(op: Op) -> str:
    return f"[{op.short_name}](#{op.family}{op.short_name})"


def _entry(op: Op, common: dict[str, str]) -> list[str]:
    parameters = ", ".join(a.name + (f"={a.default}" if a.default else "") for a in op.args)
    names = f"`{python.public_name(op)}`, `{csharp.public_name(op)}`"
    signature = f"`({parameters}) -> {op.result_text}` · {names}"
    own = [_argument(arg) for arg in op.args if arg.choices or common.get(arg.name) != arg.doc]
    return ["", f"### {op.name}", "", signature, "", op.doc, *(["", *own] if own else [])]


def _argument(arg: Arg) -> str:
    choices = ", ".join(f"`{choice}`" for choice in arg.choices)
    return f"- `{arg.name}`{f' ({choices})' if choices else ''}: {arg.doc}"
