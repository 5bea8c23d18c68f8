"""help(), inspect and the stubs describe the ops as the registry's published list does."""

import ast
import importlib
import inspect
import pickle
import pydoc
import re
from pathlib import Path

import ndforge as nd
import pytest
from support import ROOT

PUBLISHED = (ROOT / "tests" / "data" / "ops.txt").read_text()
OPS = {
    name: (arguments.split(", "), result)
    for name, arguments, result in re.findall(r"^([\w.]+)\((.*)\) -> (\w+)$", PUBLISHED, re.M)
}
STUBS = sorted(Path(nd.__file__).parent.glob("*.pyi"))
REQUIRED = inspect.Parameter.empty


def published_parameters(op):
    matches = (re.fullmatch(r"(\w+): [^=]+(?:= (.+))?", argument) for argument in OPS[op][0])
    return [(m[1], ast.literal_eval(m[2]) if m[2] else REQUIRED) for m in matches]


def parameters_of(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


def ops_in(*families):
    return [op for op in OPS if op.partition(".")[0] in families]


FUNCTIONS = ops_in("array", "linalg", "math", "nn", "random")
# Their argument stands for one of two of the op's.
OVERLOADED = {"array.split", "array.to"}
PROPERTIES = {"math.real", "math.imag"}


@pytest.mark.parametrize("op", sorted({*FUNCTIONS} - OVERLOADED))
def test_a_function_has_its_ops_signature_and_help(op):
    family, name = op.split(".")
    function = getattr(getattr(nd, family) if family in ("nn", "random") else nd, name)
    expected = published_parameters(op)
    if OPS[op][1] == "array":
        expected.append(("out", None))
        assert inspect.signature(function).parameters["out"].kind is inspect.Parameter.KEYWORD_ONLY
    assert parameters_of(function) == expected

    text = pydoc.plain(pydoc.render_doc(function))
    assert f"{name}{inspect.signature(function)}" in text
    assert all(re.search(rf"^ +{parameter}: \S", text, re.M) for parameter, _ in expected)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("op", sorted({*ops_in("array", "linalg", "math")} - PROPERTIES))
def test_a_function_of_an_array_is_a_method_too(op):
    name, x = op.partition(".")[2], nd.zeros(1)
    takes_array = re.match(r"\w+: (written )?(array|operand)$", OPS[op][0][0]) is not None
    assert hasattr(x, name) == takes_array
    if takes_array:
        assert parameters_of(getattr(x, name)) == parameters_of(getattr(nd, name))[1:]
        assert getattr(x, name).__doc__.startswith(getattr(nd, name).__doc__.splitlines()[0])


def test_an_in_place_twin_takes_no_out():
    assert parameters_of(nd.zeros(1).add_) == [("x2", REQUIRED), ("alpha", 1)]
    assert "add_(self, /, x2, alpha=1)" in pydoc.plain(pydoc.render_doc(nd.Array))


@pytest.mark.parametrize("op", ops_in("init"))
def test_an_initializer_has_its_ops_settings(op):
    initializer = getattr(nd.init, op.removeprefix("init.").title().replace("_", ""))
    *settings, _generator, _shard = published_parameters(op)
    assert parameters_of(initializer) == settings
    assert all(f"{name}: " in initializer.__doc__ for name, _ in settings)


def test_an_optimizer_has_its_ops_settings():
    _weight, _grad, _state, *settings, _step = published_parameters("optim.sgd")
    assert parameters_of(nd.optim.SGD) == [("params", REQUIRED), *settings]


def test_a_generator_has_a_signature():
    assert parameters_of(nd.Generator) == [("seed", REQUIRED), ("draw", 0)]


def declared_names(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.AnnAssign):
            yield node.target.id
        elif isinstance(node, ast.Assign):
            yield node.targets[0].id


def stub_body(module):
    return ast.parse(Path(nd.__file__).with_name(f"{module}.pyi").read_text()).body


def public(names):
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("stub", STUBS, ids=lambda path: path.name)
def test_a_stub_matches_its_module(stub):
    module = importlib.import_module(f"ndforge.{stub.stem}")
    body = stub_body(stub.stem)
    declared = public(declared_names(body))
    assert set(getattr(module, "__all__", ())) <= declared <= set(dir(module))
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            members, actual = set(declared_names(node.body)), dir(getattr(module, node.name))
            if node.name == "Array":
                members |= set(declared_names(stub_body("_op_methods")[-1].body))
            assert public(members) == public(actual)
            assert members - {"__buffer__"} <= set(actual)  # Python names that from 3.12 on.
        elif isinstance(node, ast.FunctionDef) and node.name in getattr(module, "__all__", ()):
            declared = [*node.args.args, node.args.vararg, *node.args.kwonlyargs]
            names = [argument.arg for argument in declared if argument]
            actual = list(inspect.signature(getattr(module, node.name)).parameters)
            # The overload with separate sizes leaves `out` to the others.
            assert names == [name for name in actual if name != "out" or not node.args.vararg]


def test_the_package_is_marked_as_typed():
    assert STUBS
    assert (Path(nd.__file__).parent / "py.typed").exists()


def test_a_norms_axis_must_be_named_since_others_read_the_order_there():
    x = nd.asarray([[3.0, -4.0]])
    for call in (lambda: nd.norm(x, 1), lambda: x.norm(1)):
        with pytest.raises(TypeError, match=r"positional.*name the others: axis, keepdims, p"):
            call()
    assert (nd.norm(x, axis=1).tolist(), x.norm(p=1).item()) == ([5], 7)
