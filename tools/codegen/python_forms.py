"""Which Python functions and methods there are, and which of an op's arguments each takes."""

from dataclasses import dataclass, replace

from tools.codegen.registry import Arg, Op, Registry, ResultKind

# The module that each family's functions go in. Those of "init" and "optim" become classes.
MODULES = {"array": "_ops", "linalg": "_ops", "math": "_ops", "nn": "nn", "random": "random"}

# The package wraps these by hand, so their functions are private.
_WRAPPED = {"array.split", "array.to"}
_PROPERTIES = {"math.real", "math.imag"}

# These also take their integers as separate arguments, as in zeros(2, 3).
_SEPARATE = {
    "array.empty": "shape",
    "array.ones": "shape",
    "array.zeros": "shape",
    "array.reshape": "shape",
    "array.permute_dims": "axes",
    "array.transpose": "axes",
}

_SHORTHANDS = {
    "rand": ("random.uniform", "Uniform samples from 0 up to 1."),
    "randn": ("random.normal", "Samples of the standard normal distribution."),
}

# Methods that overwrite the array: the op, the arguments, and the summary.
_FILLS = {
    "copy_": ("array.copy", ["x"], "Copies values in, from any dtype and device."),
    "fill_": ("array.full_like", ["fill_value"], "Sets every element to one value."),
    "normal_": ("random.normal", ["loc", "scale", "generator"], "Fills it with normal samples."),
    "uniform_": ("random.uniform", ["low", "high", "generator"], "Fills it with uniform samples."),
    "zero_": ("array.zeros", [], "Sets every element to zero."),
}

_WHERE_NOTE = (
    "This array is the condition, but PyTorch's method takes that as its first argument. So that "
    "such a call is not misread, this array must hold bools and `x1` must not."
)


@dataclass(frozen=True)
class Form:
    """One way to call an op."""

    name: str
    op: Op
    args: tuple[Arg, ...]
    doc: str
    takes_out: bool
    separate: str | None = None
    """The argument whose integers may come separately."""
    receiver: str | None = None
    """What a method's `self` is to the op, in the notation of the extension's signature.h."""


def function_of(op: Op) -> Form:
    return Form(
        name=f"_{op.short_name}" if op.name in _WRAPPED else op.short_name,
        op=op,
        args=op.args,
        doc=op.doc,
        takes_out=op.result in (ResultKind.ARRAY, ResultKind.FILLED),
        separate=_SEPARATE.get(op.name),
    )


def functions(registry: Registry, module: str) -> list[Form]:
    forms = [function_of(op) for op in registry.ops if MODULES.get(op.family) == module]
    if module == "_ops":
        for name, (op_name, doc) in _SHORTHANDS.items():
            op = registry[op_name]
            args = _args_of(op, ["shape", "dtype", "device", "generator", "requires_grad"])
            forms.append(Form(name, op, args, doc, takes_out=True, separate="shape"))
    return forms


def methods(registry: Registry) -> list[Form]:
    forms = []
    for op in filter(_is_method, registry.ops):
        first = op.args[0].name
        method = replace(function_of(op), args=op.args[1:], receiver=first)
        forms.append(method)
        if op.has_in_place_form:
            doc = f"Writes `self.{method.name}(...)` into `self`, and returns it."
            name, receiver = f"{method.name}_", f"{first}=out"
            forms.append(replace(method, name=name, doc=doc, takes_out=False, receiver=receiver))
    where = registry["math.where"]
    doc = f"{where.doc}\n\n{_WHERE_NOTE}"
    forms.append(Form("where", where, where.args[1:], doc, True, receiver="?condition"))
    for name, (op_name, arg_names, doc) in _FILLS.items():
        op = registry[op_name]
        receiver = "x=out" if op_name.endswith("_like") else "out"
        args = _args_of(op, arg_names)
        forms.append(Form(name, op, args, f"{doc} Returns `self`.", False, receiver=receiver))
    return list({form.name: form for form in forms}.values())


def _is_method(op: Op) -> bool:
    return (
        MODULES.get(op.family) == "_ops"
        and op.has_subject
        and op.name not in _WRAPPED | _PROPERTIES
    )


def _args_of(op: Op, names: list[str]) -> tuple[Arg, ...]:
    by_name = {arg.name: arg for arg in op.args}
    return tuple(by_name[name] for name in names)
