"""Emits the Python op functions, their stubs, and the initializer and optimizer classes."""

import textwrap
from collections.abc import Sequence

from tools.codegen.registry import Arg, ArgType, Op, Registry, ResultKind

_NOTICE = "# Written by tools/codegen from the engine's op registry. Do not edit."

# The module that each family's functions go in. Those of "init" and "optim" become classes.
_MODULES = {"array": "_ops", "linalg": "_ops", "math": "_ops", "random": "random"}
_SUMMARIES = {
    "_ops": "The array functions.",
    "random": "Seeded sampling.",
    "init": "Weight initializers.",
    "optim": "Optimizers.",
}

# A module's own names, such as `bool` and `slice`, can hide the built-in ones.
_TYPES = {
    ArgType.BOOL: "builtins.bool",
    ArgType.INT: "t.SupportsIndex",
    ArgType.FLOAT: "t.SupportsFloat",
    ArgType.SCALAR: "t.Number",
    ArgType.INTS: "t.Integers",
    ArgType.DTYPE: "t.DTypeLike",
    ArgType.DEVICE: "t.DeviceLike",
    ArgType.ARRAY: "t.Tensor",
    ArgType.GENERATOR: "Generator",
    ArgType.OPERAND: "t.Operand",
    ArgType.ARRAYS: "t.Tensors",
    ArgType.INDEX: "t.Index",
}
_TYPE_IMPORTS = [
    "import builtins",
    "from collections.abc import Iterable",
    "from typing import Literal, overload",
    "from . import _typing as t",
    "from ._core import Array, Generator",
]
_RETURNS = {ResultKind.OPTIONAL: "Array | None", ResultKind.NONE: "None", ResultKind.LIST: "list[Array]"}
_CLASS_NAMES = {"sgd": "SGD"}


def emit(registry: Registry) -> dict[str, str]:
    files = {}
    for module in sorted(set(_MODULES.values())):
        ops = [op for op in registry.ops if _MODULES.get(op.family) == module]
        names = [op.short_name for op in ops]
        functions = [f"{op.short_name} = {_function(op, module)}" for op in ops]
        stubs = [line for op in ops for line in _stub(op)]
        files[f"{module}.py"] = _module(module, ["from . import _core"], names, functions)
        files[f"{module}.pyi"] = _module(module, _TYPE_IMPORTS, names, stubs)

    by_name = {op.name: op for op in registry.ops}
    initializers = [op for op in registry.ops if op.family == "init"]
    files["init.py"] = _class_module(
        "init",
        "_initializer",
        ["Initializer", "Rules"],
        {op: _initializer(op) for op in initializers},
    )
    optimizers = [op for op in registry.ops if f"{op.name}_state" in by_name]
    files["optim.py"] = _class_module(
        "optim",
        "_optimizer",
        ["Optimizer"],
        {op: _optimizer(op, by_name[f"{op.name}_state"]) for op in optimizers},
    )
    if strays := {op.family for op in registry.ops} - {*_MODULES, "init", "optim"}:
        raise ValueError(f"{__name__} has no module for the families {sorted(strays)}")
    return files


def _module(name: str, imports: list[str], exports: list[str], body: list[str]) -> str:
    head = [_NOTICE, f'"""{_SUMMARIES[name]}"""', "", *imports, "", f"__all__ = {exports}", ""]
    return "\n".join([*head, *body, ""])


def _class_module(name: str, base: str, bases: list[str], classes: dict[Op, list[str]]) -> str:
    imports = [
        "from __future__ import annotations",
        *_TYPE_IMPORTS,
        "from . import _core",
        f"from .{base} import {', '.join(bases)}",
    ]
    body = [line for lines in classes.values() for line in ["", *lines, ""]]
    return _module(name, imports, [*bases, *map(_class_name, classes)], body)


def _class_name(op: Op) -> str:
    return _CLASS_NAMES.get(op.short_name, op.short_name.title().replace("_", ""))


def _takes_out(op: Op) -> bool:
    return op.result in (ResultKind.ARRAY, ResultKind.FILLED)


def _doc(op: Op, args: Sequence[Arg], extra: Sequence[tuple[str, str]] = ()) -> str:
    paragraphs = [textwrap.fill(paragraph, 88) for paragraph in op.doc.split("\n\n")]
    entries = [
        textwrap.fill(f"{name}: {text}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, text in [*((arg.name, arg.doc) for arg in args), *extra]
    ]
    return "\n\n".join(paragraphs + (["\n".join(["Args:", *entries])] if entries else []))


def _function_doc(op: Op) -> str:
    out = ("out", "An array, or another library's tensor, to write and return.")
    return _doc(op, op.args, [out] if _takes_out(op) else [])


def _docstring(text: str) -> list[str]:
    return textwrap.indent(f'r"""{text}\n"""', "    ").splitlines()


def _function(op: Op, module: str) -> str:
    """The expression that makes the op's function."""
    parameters = [arg.name + (f"={arg.default}" if arg.default else "") for arg in op.args]
    parameters += ["*", "out=None"] if _takes_out(op) else []
    doc = f"{op.short_name}({', '.join(parameters)})\n--\n\n{_function_doc(op)}"
    public = "ndforge" if module.startswith("_") else f"ndforge.{module}"
    return f"_core.function({op.name!r}, {public!r}, {doc!r})"


def _parameter(arg: Arg) -> str:
    annotation = f"Literal{list(arg.choices)}" if arg.choices else _TYPES[arg.type]
    if arg.default == "None":
        annotation += " | None"
    return f"{arg.name}: {annotation}" + (f" = {arg.default}" if arg.default else "")


def _stub(op: Op) -> list[str]:
    def form(out: list[str], returns: str) -> list[str]:
        parameters = ", ".join([*map(_parameter, op.args), *out])
        return [f"def {op.short_name}({parameters}) -> {returns}:", *_docstring(_function_doc(op))]

    if not _takes_out(op):
        return form([], _RETURNS.get(op.result, "Array"))
    new, given = form(["*", "out: None = None"], "Array"), form(["*", "out: t.Out"], "t.Out")
    return ["@overload", *new, "@overload", *given]


def _class(
    op: Op, base: str, leading: list[str], settings: list[Arg], members: list[str]
) -> list[str]:
    parameters = ", ".join(["self", *leading, *map(_parameter, settings)])
    passed = [p.partition(":")[0] for p in leading] + [f"{a.name}={a.name}" for a in settings]
    return [
        f"class {_class_name(op)}({base}):",
        *_docstring(_doc(op, settings)),
        "",
        *(f"    {member}" for member in members),
        "",
        f"    def __init__({parameters}) -> None:",
        f"        super().__init__({', '.join(passed)})",
    ]


def _initializer(op: Op) -> list[str]:
    settings = [arg for arg in op.args if arg.type is not ArgType.GENERATOR]
    members = [f"op_name = {op.name!r}", f"_fill = staticmethod({_function(op, 'init')})"]
    return _class(op, "Initializer", [], settings, members)


def _optimizer(update: Op, create_state: Op) -> list[str]:
    def settings(op: Op) -> list[Arg]:
        return [arg for arg in op.args if arg.type is not ArgType.ARRAY]

    members = [
        f"_update = staticmethod({_function(update, 'optim')})",
        f"_create_state = staticmethod({_function(create_state, 'optim')})",
        f"_state_settings = {tuple(arg.name for arg in settings(create_state))}",
    ]
    return _class(update, "Optimizer", ["params: Iterable[t.Tensor]"], settings(update), members)
