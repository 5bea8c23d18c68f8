"""The gradient of every registered op, through its row of the table, on the CPU and on CUDA."""

import fnmatch
import functools
from dataclasses import replace

import ndforge as nd
import numpy as np
import pytest
import scipy.special

from . import domains
from .gradients import DEVICES, Gradients
from .harness import OPS, Trial, numpy_quiet
from .table import KEYS, ROWS, Input

SHAPE = (3, 2, 4)

WITHOUT_GRADIENT = {
    "it has no input array": (
        "array.arange array.empty array.eye array.full array.linspace array.ones array.zeros"
    ),
    "it takes only its input's shape, dtype and device": "array.*_like",
    "it gives bools": (
        "math.all math.any math.allclose math.*equal math.greater math.less math.is* math.logical_*"
    ),
    "it gives positions": "math.arg*",
    "it works on bits": "math.bitwise_* array.bitcast",
    "it takes only complex numbers": "math.imag",
    "it draws or fills; normal and uniform have a test of their own": "random.* init.*",
    "it updates weights, unrecorded": "optim.*",
}
EXCUSED = {
    name
    for patterns in WITHOUT_GRADIENT.values()
    for pattern in patterns.split()
    for name in fnmatch.filter(OPS, pattern)
}

# Differences need values away from ties, poles and NaNs, and a real result.
SMOOTH = domains.between(-2, 2)
ROUGH = (domains.anything, domains.quarters, domains.factors, domains.rare_nans, domains.moderate)
POSITIVE = Input(domains.between(0.5, 2))
CHANGES = {
    "math.sqrt": {"inputs": (POSITIVE,)},
    "math.rsqrt": {"inputs": (POSITIVE,)},
    "math.pow": {"inputs": (POSITIVE, Input())},
    "math.atanh": {"inputs": (Input(domains.between(-0.8, 0.8)),)},
    "math.erfinv": {"inputs": (Input(domains.between(-0.8, 0.8)),)},
    "math.gamma": {"inputs": (POSITIVE,)},
    "math.lgamma": {"inputs": (POSITIVE,)},
    "math.digamma": {"inputs": (POSITIVE,)},
    "math.tan": {"inputs": (Input(domains.unit),)},
    # Its first key overwrites everything, after which nothing depends on x.
    "array.assign": {"options": KEYS[1:]},
    "array.astype": {"options": ({"dtype": "float64"},)},
    "array.to": {"options": ({}, {"dtype": "float64"})},
}


def smoothed(row):
    row = replace(row, **CHANGES.get(row.name, {}))
    inputs = [replace(x, domain=SMOOTH) if x.domain in ROUGH else x for x in row.inputs]
    return replace(row, inputs=tuple(inputs))


CHECKED = {row.name: smoothed(row) for row in ROWS if row.name not in EXCUSED}
BROADCASTING = [
    name
    for name, row in CHECKED.items()
    if name.startswith("math.") and len(row.inputs) > 1 and row.inputs[-1].shape is tuple
]
WITH_OUT = [name for name in CHECKED if OPS[name].result.name == "ARRAY"]


class Case:
    """One call of a row. The leaves are the bases, so gradients pass through the layouts too."""

    def __init__(self, trial):
        self.trial, self.row = trial, trial.row
        self.gradients = Gradients(self.reference, [operand.base for operand in trial.operands])

    def views(self, xp, bases):
        pairs = zip(self.trial.operands, bases, strict=True)
        return [operand.layout.view(xp, base, operand.shape) for operand, base in pairs]

    def reference(self, *bases):
        with numpy_quiet():
            return self.row.reference(*self.views(np, bases), **self.trial.options)

    def function(self, *bases, **out):
        inputs = self.views(nd, bases)
        if self.row.updates_first:
            inputs[0] = nd.copy(inputs[0])
        result = self.trial.call(None, inputs, **out)
        return inputs[0] if self.row.updates_first else result

    def check(self, tracked=None):
        self.gradients.check(self.function, tracked, self.trial.description)


def cases_of(row, shape=SHAPE, layout="contiguous"):
    trials = (Trial(row, shape, "float64", options, (layout,)) for options in row.options)
    return [Case(trial) for trial in trials if trial.expected() is not None]


@functools.cache
def plain_cases(name):
    return cases_of(CHECKED[name])


def assert_right_or_refused(case, inputs, loss):
    try:
        loss.backward()
    except ValueError as error:
        if "overwritten" not in str(error):
            raise
        assert all(array.grad is None for array in inputs)
    else:
        case.gradients.assert_found_in(inputs, case.trial.description)


def test_every_registered_op_is_checked_or_has_a_reason():
    assert sorted([*CHECKED, *EXCUSED]) == sorted(OPS)
    patterns = " ".join(WITHOUT_GRADIENT.values()).split()
    assert [pattern for pattern in patterns if not fnmatch.filter(OPS, pattern)] == []


@pytest.mark.parametrize("name", sorted(fnmatch.filter(EXCUSED, "math.*")))
def test_a_math_op_with_a_reason_gives_no_float_from_floats(name):
    (row,) = (row for row in ROWS if row.name == name)
    if "float64" in row.dtypes:
        inputs = [nd.ones(3, dtype="float64", requires_grad=True) for _ in row.inputs]
        result = row.function(*inputs, **row.options[0])
        assert (str(result.dtype), result.requires_grad) in [("bool", False), ("int64", False)]
    else:
        assert "float32" not in row.dtypes


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_derivatives_of_digamma_are_the_polygamma_functions(order):
    values = np.array([-20.3, -2.75, -0.4, 1e-3, 0.5, 1, 2, 11.5, 1e3, 1e9])
    x = nd.asarray(values, requires_grad=True)
    y = nd.digamma(x)
    for _ in range(order):
        (y,) = nd.grad(y.sum(), x, create_graph=True)
    # SciPy's takes no negative arguments, so the recurrence brings those up.
    steps = values[:, None] + np.arange(21)
    terms = (-1) ** (order + 1) * scipy.special.factorial(order) / steps ** (order + 1)
    expected = scipy.special.polygamma(order, values + 21) + terms.sum(axis=1)
    np.testing.assert_allclose(y.tolist(), expected, rtol=1e-13)


@pytest.mark.parametrize("name", CHECKED)
def test_all_inputs_together_and_each_alone(name):
    assert plain_cases(name)
    for case in plain_cases(name):
        case.check()
        for i in case.gradients.floats:
            case.check([i])


@pytest.mark.parametrize("name", CHECKED)
def test_through_views(name):
    row = CHECKED[name]
    for i, layout in enumerate(("transposed", "stepped", "reversed", "rotated")):
        if layout in row.layouts:
            one_call = replace(row, options=(row.options[i % len(row.options)],))
            for case in cases_of(one_call, layout=layout):
                case.check()


@pytest.mark.parametrize("name", CHECKED)
def test_few_dimensions_and_no_elements(name):
    row = CHECKED[name]
    for shape in ((), (1,), (3,), (1, 3), (0, 2), (2, 0)):
        # NumPy lets a 0-d array have an axis 0, and ndforge does not.
        tried = row if shape else replace(row, options=row.options[:1])
        for case in cases_of(tried, shape) if len(shape) >= row.least_ndim else ():
            if all(np.isfinite(part).all() for part in case.gradients.expected.values()):
                case.check()


@pytest.mark.parametrize("name", BROADCASTING)
@pytest.mark.parametrize("shapes", [((3, 1, 4), (2, 1)), ((), (2, 3)), ((2, 3), ())], ids=str)
def test_broadcasting(name, shapes):
    row = CHECKED[name]
    inputs = [replace(x, shape=lambda _, i=i: shapes[i % 2]) for i, x in enumerate(row.inputs)]
    for case in cases_of(replace(row, inputs=tuple(inputs))):
        case.check()


@pytest.mark.parametrize("name", BROADCASTING)
def test_a_number_in_place_of_an_array(name):
    case = plain_cases(name)[0]
    for i in case.gradients.floats:
        if OPS[name].args[i].type.name != "OPERAND":
            continue

        def with_number(function, i=i):
            return lambda *arrays: function(*arrays[:i], 0.75, *arrays[i:])

        def reference(*values):
            return case.row.reference(*map(np.asarray, values))

        others = [value for j, value in enumerate(case.gradients.values) if j != i]
        Gradients(with_number(reference), others).check(with_number(case.row.function))


@pytest.mark.parametrize("name", CHECKED)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_a_gradient_has_the_dtype_of_its_leaf(name, dtype):
    """The other inputs stay float64. Where there are none, the op runs in the narrow type."""
    case = plain_cases(name)[0]
    first = case.gradients.floats[0]
    for device in DEVICES:
        narrow, wide = case.gradients.inputs(device, []), case.gradients.inputs(device, [])
        narrow[first] = nd.asarray(narrow[first], dtype, requires_grad=True)
        wide[first] = nd.asarray(narrow[first], "float64", requires_grad=True)
        for inputs in (narrow, wide):
            case.gradients.loss(case.function(*inputs)).backward()
        if wide[first].grad is not None:
            assert narrow[first].grad.dtype == dtype
            expected = wide[first].grad.numpy()
            error = (1e-5 if dtype == "float32" else 0.03) * np.abs(expected).max()
            np.testing.assert_allclose(narrow[first].grad.to("float64"), expected, atol=error)


@pytest.mark.parametrize("name", WITH_OUT)
def test_into_a_view_of_another_array(name):
    for case in plain_cases(name):

        def into_view(*inputs, case=case):
            shape = case.gradients.weights[0].shape
            whole = nd.ones((*shape, 2), "float64", inputs[0].device)
            case.function(*inputs, out=whole[..., 1])
            return whole.sum(axis=-1)

        case.gradients.check(into_view, description=case.trial.description)


@pytest.mark.parametrize("name", WITH_OUT)
def test_in_place(name):
    for case in plain_cases(name):
        for i in case.gradients.floats:
            if case.gradients.values[i].shape == case.gradients.weights[0].shape:
                leaves = case.gradients.inputs("cpu")
                inputs = [nd.copy(leaf) for leaf in leaves]
                result = case.function(*inputs, out=inputs[i])
                case.gradients.loss(result).backward()
                case.gradients.assert_found_in(leaves, case.trial.description)


@pytest.mark.parametrize("name", CHECKED)
def test_overwriting_an_input_or_the_result_never_gives_a_wrong_gradient(name):
    for case in plain_cases(name):
        for target in range(len(case.row.inputs) + 1):
            inputs = case.gradients.inputs("cpu")
            result = case.function(*inputs)
            loss = case.gradients.loss(result)
            overwritten = [*inputs, result][target]
            if name != "array.broadcast_to" and isinstance(overwritten, nd.Array):
                overwritten.detach().fill_(1)
            assert_right_or_refused(case, inputs, loss)


@pytest.mark.parametrize("sampler", [nd.random.normal, nd.random.uniform])
def test_a_draw_has_a_gradient_for_its_array_parameters(sampler):
    def draw(*parameters):
        return sampler(*parameters, shape=(2, 3), generator=nd.Generator(42))

    parameters = [np.array([[-1.0], [0.5]]), np.array([1.0, 2.0, 3.0])]
    Gradients(lambda *values: draw(*values).numpy(), parameters).check(draw)


def assigned(key, value=lambda y: y):
    def function(xp, x, y):
        z = x * 2
        z[key] = value(y)
        return z * z

    return function


def added_at(key):
    def function(xp, x, y):
        z = x * 2
        z[key] += y
        return z * z

    return function


def accumulated(xp, x, y):
    total = xp.zeros_like(x > 0, dtype="float64")
    total += x
    total -= y
    total *= 3
    total += total
    return total


def written_after_its_view_was_taken(xp, x, y):
    z = x * 1
    row = z[1]
    z += x * x
    z[:, 1] *= 3
    return row * y


def written_through_a_transposed_view(xp, x, y):
    z = x * 1
    view = z.T[::-1]
    view += y[:, None]
    return z * z


def shifted_onto_itself(xp, x, y):
    z = x * y
    z[1:] = z[:-1]
    return z


def written_into_a_plain_array(xp, x, y):
    z = xp.ones_like(x > 0, dtype="float64")
    early_view = z[1:]
    z[0], z[2] = y, x[1]
    return early_view * x[:2] + z[0]


def partly_filled(xp, x, y):
    z = x * y
    z[1, 1:3] = 5
    z[z > 1] = 0
    return z


PROGRAMS = {
    "assign a row": assigned(1),
    "assign with broadcasting": assigned(np.s_[::2]),
    "assign by indices": assigned([2, 0]),
    "assign twice to one place": assigned(np.s_[1, [0, 3, 0, 1]]),
    "assign by a mask": assigned([True, False, True]),
    "assign with a leading axis": assigned(1, lambda y: y[None]),
    "add to a slice": added_at(np.s_[1:]),
    "add by indices": added_at([0, 2]),
    "accumulate": accumulated,
    "view, then write": written_after_its_view_was_taken,
    "write through a view": written_through_a_transposed_view,
    "overlapping assignment": shifted_onto_itself,
    "write into a plain array": written_into_a_plain_array,
    "fill a part": partly_filled,
    "one array twice": lambda xp, x, y: x * x + xp.concat([y, y])[2:6] / (x * x + 1),
    "repeated indices": lambda xp, x, y: x[[0, 0, 2], [1, 1, 3]] * y[[1, 1, -1]],
    "separated indices": lambda xp, x, y: (x[..., None] * y)[[0, 2], :, [1, 1]],
    "overlapping views": lambda xp, x, y: x[:2] * x[1:] * xp.broadcast_to(y, (2, 4)),
    "reshape that copies": lambda xp, x, y: x.T.reshape(2, 6)[:, 1:5] * y,
    "vector and matrix": lambda xp, x, y: (x @ y) @ x + y @ y,
    "batches that broadcast": lambda xp, x, y: x.reshape(3, 1, 2, 2) @ y.reshape(2, 2, 1),
    "diagonal of a vector": lambda xp, x, y: x @ xp.diag(y),
    "products with zeros": lambda xp, x, y: xp.prod(x - placed_like(xp, x, ZEROS), axis=1) + y[0],
    "running products with zeros": lambda xp, x, y: xp.cumprod(
        x - placed_like(xp, x, ZEROS), axis=1
    ),
    "powers at zero": lambda xp, x, y: (x - placed_like(xp, x, ZEROS)) ** 2 + y**0 + y**3,
}
X, Y = (np.random.default_rng(3).uniform(-2, 2, shape) for shape in ((3, 4), (5,)))
# Subtracted from X, these leave rows with no zero, one and two.
ZEROS = X * [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 1, 0]]


def placed_like(xp, x, values):
    return xp.asarray(values, device=x.device)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_of_views_and_writes(name):
    program = PROGRAMS[name]
    Gradients(functools.partial(program, np), [X, Y[1:]]).check(functools.partial(program, nd))
