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


@pytest.mark.parametrize("op", ops_in("array", "random"))
def test_a_function_has_its_ops_signature_and_help(op):
    family, name = op.split(".")
    function = getattr(nd if family == "array" else getattr(nd, family), name)
    expected = published_parameters(op)
    if OPS[op][1] == "array":
        expected.append(("out", None))
        assert inspect.signature(function).parameters["out"].kind is inspect.Parameter.KEYWORD_ONLY
    assert parameters_of(function) == expected

    text = pydoc.plain(pydoc.render_doc(function))
    assert f"{name}{inspect.signature(function)}" in text
    assert all(re.search(rf"^ +{parameter}: \S", text, re.M) for parameter, _ in expected)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("op", ops_in("init"))
def test_an_initializer_has_its_ops_settings(op):
    initializer = getattr(nd.init, op.removeprefix("init.").title().replace("_", ""))
    *settings, _generator = published_parameters(op)
    assert parameters_of(initializer) == settings
    assert all(f"{name}: " in initializer.__doc__ for name, _ in settings)


def test_an_optimizer_has_its_ops_settings():
    _weight, _grad, _state, *settings = published_parameters("optim.sgd")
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


def public(names):
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("stub", STUBS, ids=lambda path: path.name)
def test_a_stub_matches_its_module(stub):
    module = importlib.import_module(f"ndforge.{stub.stem}")
    body = ast.parse(stub.read_text()).body
    declared = public(declared_names(body))
    assert set(getattr(module, "__all__", ())) <= declared <= set(dir(module))
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            members, actual = set(declared_names(node.body)), dir(getattr(module, node.name))
            assert public(members) == public(actual)
            assert members - {"__buffer__"} <= set(actual)  # Python names that from 3.12 on.
        elif isinstance(node, ast.FunctionDef) and node.name in getattr(module, "__all__", ()):
            names = [argument.arg for argument in node.args.args + node.args.kwonlyargs]
            assert names == list(inspect.signature(getattr(module, node.name)).parameters)


def test_the_package_is_marked_as_typed():
    assert STUBS
    assert (Path(nd.__file__).parent / "py.typed").exists()
