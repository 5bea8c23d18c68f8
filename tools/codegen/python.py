"""Emits the Python op functions and methods, their stubs, and the initializers and optimizers."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from tools.codegen.python_forms import MODULES, Form, function_of, functions, methods
from tools.codegen.registry import Arg, ArgType, Op, Registry, ResultKind

_NOTICE = "# Written by tools/codegen from the engine's op registry. Do not edit."

_SUMMARIES = {
    "_ops": "The array functions.",
    "_op_methods": "The methods of Array that run an op.",
    "random": "Seeded sampling.",
    "nn": "Layers and losses, as functions.",
    "init": "Weight initializers.",
    "optim": "Optimizers.",
    "_results": "The tuples that ops with several results give.",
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
    ArgType.SHARD: "Shard",
}
_TYPE_IMPORTS = [
    "import builtins",
    "from typing import Literal, overload",
    "from . import _results, _typing as t",
    "from ._core import Array, Generator",
    "from ._shard import Shard",
]
_RETURNS = {
    ResultKind.OPTIONAL: "Array | None",
    ResultKind.NONE: "None",
    ResultKind.LIST: "list[Array]",
}
_CLASS_NAMES = {"adamw": "AdamW", "rmsprop": "RMSprop", "sgd": "SGD"}


def emit(registry: Registry) -> dict[str, str]:
    files = {"_abi.py": f"{_NOTICE}\n\nVERSION = {registry.abi_version}\n"}
    for module in sorted(set(MODULES.values())):
        forms = functions(registry, module)
        names = [form.name for form in forms if not form.name.startswith("_")]
        definitions = [f"{form.name} = {_function(form, module)}" for form in forms]
        stubs = [line for form in forms for line in _stub(form)]
        files[f"{module}.py"] = _module(module, ["from . import _core"], names, definitions)
        files[f"{module}.pyi"] = _module(module, _TYPE_IMPORTS, names, stubs)
    files |= _method_files(methods(registry))
    files["_results.py"] = _result_classes([op for op in registry.ops if op.result_names])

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
        ["Groups", "Optimizer", "ParamGroup", "Parameters"],
        {op: _optimizer(op, by_name[f"{op.name}_state"]) for op in optimizers},
    )
    if strays := {op.family for op in registry.ops} - {*MODULES, "init", "optim"}:
        raise ValueError(f"{__name__} has no module for the families {sorted(strays)}")
    return files


def public_name(op: Op) -> str:
    """The function, method or class through which Python runs the op."""
    if op.family in MODULES:
        module = MODULES[op.family]
        return f"nd.{op.short_name}" if module.startswith("_") else f"nd.{module}.{op.short_name}"
    if op.name.endswith("_state"):
        return f"{public_name(replace(op, name=op.name.removesuffix('_state')))}.create_state"
    return f"nd.{op.family}.{_class_name(op)}"


def _module(name: str, imports: list[str], exports: list[str], body: list[str]) -> str:
    head = [_NOTICE, f'"""{_SUMMARIES[name]}"""', "", *imports, "", f"__all__ = {exports}", ""]
    return "\n".join([*head, *body, ""])


def _method_files(forms: list[Form]) -> dict[str, str]:
    name, exports = "_op_methods", ["METHODS"]
    table = ["METHODS = {", *(f"    {form.name!r}: {_method(form)}," for form in forms), "}"]
    stubs = [f"    {line}" for form in forms for line in _stub(form)]
    declarations = ["METHODS: dict[str, object]", "", "class _OpMethods:", *stubs]
    return {
        f"{name}.py": _module(name, ["from . import _core"], exports, table),
        f"{name}.pyi": _module(name, _TYPE_IMPORTS, exports, declarations),
    }


def _result_classes(ops: list[Op]) -> str:
    imports = ["from typing import NamedTuple", "from ._core import Array"]
    body = []
    for op in ops:
        body += [f"class {_class_name(op)}(NamedTuple):"]
        body += [f"    {name}: Array" for name in op.result_names]
    makers = ", ".join(f"{op.name!r}: {_class_name(op)}._make" for op in ops)
    return _module(
        "_results", imports, list(map(_class_name, ops)), [*body, f"MAKERS = {{{makers}}}"]
    )


def _return_type(op: Op) -> str:
    return f"_results.{_class_name(op)}" if op.result_names else _RETURNS.get(op.result, "Array")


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


def _doc(doc: str, args: Sequence[Arg], extra: Sequence[tuple[str, str]] = ()) -> str:
    paragraphs = [textwrap.fill(paragraph, 88) for paragraph in doc.split("\n\n")]
    entries = [
        textwrap.fill(f"{name}: {text}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, text in [*((arg.name, arg.doc) for arg in args), *extra]
    ]
    return "\n\n".join(paragraphs + (["\n".join(["Args:", *entries])] if entries else []))


def _function_doc(form: Form) -> str:
    out = ("out", "An array, or another library's tensor, to write and return.")
    note = f"\n\n`{form.separate}` may also be given as separate integers." if form.separate else ""
    return _doc(form.doc + note, form.args, [out] if form.takes_out else [])


def _docstring(text: str) -> list[str]:
    return textwrap.indent(f'r"""{text}\n"""', "    ").splitlines()


def _parameters(form: Form, spell: Callable[[Arg], str], out: str) -> list[str]:
    """The arguments and `out`, with a star before those that must be named."""
    parameters = [*map(spell, form.args), *([out] if form.takes_out else [])]
    names = [arg.name for arg in form.args]
    first_named = form.op.first_named_argument
    star = names.index(first_named) if first_named in names else len(names)
    return [*parameters[:star], "*", *parameters[star:]] if parameters[star:] else parameters


def _names(form: Form) -> tuple[str, ...]:
    """The parameters, in the notation of the extension's signature.h."""
    names = _parameters(form, lambda arg: "*" * (arg.name == form.separate) + arg.name, "out")
    return (*([form.receiver] if form.receiver else []), *names)


def _help(form: Form) -> str:
    """The docstring of a built-in function, which starts with its signature."""
    parameters = ["self", "/"] if form.receiver else []
    parameters += _parameters(
        form, lambda arg: arg.name + (f"={arg.default}" if arg.default else ""), "out=None"
    )
    return f"{form.name}({', '.join(parameters)})\n--\n\n{_function_doc(form)}"


def _function(form: Form, module: str) -> str:
    """The expression that makes the function."""
    public = "ndforge" if module.startswith("_") else f"ndforge.{module}"
    return f"_core.function({form.op.name!r}, {_names(form)}, {public!r}, {_help(form)!r})"


def _method(form: Form) -> str:
    return f"_core.method({form.op.name!r}, {_names(form)}, {_help(form)!r})"


def _parameter(arg: Arg) -> str:
    annotation = f"Literal{list(arg.choices)}" if arg.choices else _TYPES[arg.type]
    if arg.choices and arg.type is not ArgType.CHOICE:
        annotation = f"{_TYPES[arg.type]} | {annotation}"
    if (arg.type, arg.name) == (ArgType.ARRAY, "indices"):
        annotation = "t.Indices"
    if arg.name == "betas":
        annotation = f"tuple[{annotation}, {annotation}]"
    if arg.default == "None":
        annotation += " | None"
    return f"{arg.name}: {annotation}" + (f" = {arg.default}" if arg.default else "")


def _stub(form: Form) -> list[str]:
    def parameters_with(out: str) -> list[str]:
        return [*(["self"] if form.receiver else []), *_parameters(form, _parameter, out)]

    if form.takes_out:
        overloads = [
            (parameters_with("out: None = None"), "Array"),
            (parameters_with("out: t.Out"), "t.Out"),
        ]
    else:
        overloads = [(parameters_with(""), _return_type(form.op))]
    if form.separate:
        first, rest = f"{form.separate}: ", f"*{form.separate}: t.SupportsIndex"
        together = [p for p in parameters_with("*") if p != "*"]
        overloads.append(([rest if p.startswith(first) else p for p in together], "Array"))
    lines = []
    for parameters, returns in overloads:
        lines += ["@overload"] if len(overloads) > 1 else []
        lines += [f"def {form.name}({', '.join(parameters)}) -> {returns}:"]
        lines += _docstring(_function_doc(form))
    return lines


def _class(
    op: Op, base: str, leading: list[str], settings: list[Arg], members: list[str]
) -> list[str]:
    parameters = ", ".join(["self", *leading, *map(_parameter, settings)])
    passed = [p.partition(":")[0] for p in leading] + [f"{a.name}={a.name}" for a in settings]
    return [
        f"class {_class_name(op)}({base}):",
        *_docstring(_doc(op.doc, settings)),
        "",
        *(f"    {member}" for member in members),
        "",
        f"    def __init__({parameters}) -> None:",
        f"        super().__init__({', '.join(passed)})",
    ]


def _initializer(op: Op) -> list[str]:
    settings = [arg for arg in op.args if arg.is_setting]
    members = [
        f"op_name = {op.name!r}",
        f"_fill = staticmethod({_function(function_of(op), 'init')})",
    ]
    if op.lone_argument_error:
        members.append(f"_lone_argument_error = {op.lone_argument_error!r}")
    return _class(op, "Initializer", [], settings, members)


def _optimizer(update: Op, create_state: Op) -> list[str]:
    members = [
        f"op_name = {update.name!r}",
        f"_update = staticmethod({_function(function_of(update), 'optim')})",
        f"_create_state = staticmethod({_function(function_of(create_state), 'optim')})",
        f"_state_settings = {tuple(a.name for a in create_state.args if a.is_rule_setting)}",
    ]
    settings = {arg.name: arg for arg in update.args if arg.is_rule_setting}
    if "beta1" in settings:  # PyTorch takes them as a pair.
        first, second = settings["beta1"], settings.pop("beta2")
        default, doc = f"({first.default}, {second.default})", f"{first.doc} {second.doc}"
        settings["beta1"] = replace(first, name="betas", default=default, doc=doc)
    leading = ["params: Parameters | Groups"]
    return _class(update, "Optimizer", leading, list(settings.values()), members)
