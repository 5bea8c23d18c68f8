"""Second and third derivatives of every op. Each order is held to central differences of the one
below it, and test_gradients.py holds the first to NumPy."""

import functools
from dataclasses import replace

import ndforge as nd
import numpy as np
import pytest

from .gradients import Gradients
from .harness import numpy_quiet
from .test_gradients import BROADCASTING, CHECKED, PROGRAMS, WITH_OUT, X, Y, cases_of, plain_cases

NAMES = list(CHECKED)


def check(gradients, function, order=2, description=""):
    for _ in range(order - 1):
        gradients, function = gradients.of_next_order(function)
    gradients.check(function, description=description)


def check_case(case, order=2):
    check(case.gradients, case.function, order, case.trial.description)


@pytest.mark.parametrize("name", NAMES)
def test_second_derivatives(name):
    assert plain_cases(name)
    for case in plain_cases(name):
        check_case(case)


@pytest.mark.parametrize("name", NAMES)
def test_third_derivatives_through_a_transposed_view(name):
    row = CHECKED[name]
    layout = "transposed" if "transposed" in row.layouts else "contiguous"
    cases = cases_of(row, (2, 3), layout) or plain_cases(name)
    check_case(cases[-1], order=3)


@pytest.mark.parametrize("name", BROADCASTING)
def test_broadcasting(name):
    row = CHECKED[name]
    shapes = ((3, 1, 2), (2, 1))
    inputs = [replace(x, shape=lambda _, i=i: shapes[i % 2]) for i, x in enumerate(row.inputs)]
    check_case(cases_of(replace(row, inputs=tuple(inputs)))[0])


@pytest.mark.parametrize("name", WITH_OUT)
def test_into_a_view_of_another_array(name):
    case = plain_cases(name)[0]

    def into_view(*inputs):
        whole = nd.ones((*case.gradients.weights[0].shape, 2), "float64", inputs[0].device)
        case.function(*inputs, out=whole[..., 1])
        return whole.sum(axis=-1)

    check(case.gradients, into_view)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_recording_a_gradient_changes_none_of_its_bits(name, dtype):
    case = plain_cases(name)[0]
    inputs = case.gradients.inputs("cpu", [])
    for i in case.gradients.floats:
        inputs[i] = nd.asarray(inputs[i], dtype, requires_grad=True)
    leaves = [inputs[i] for i in case.gradients.floats]
    loss = case.gradients.loss(case.function(*inputs)) + sum(leaf.sum() for leaf in leaves)
    recorded = nd.grad(loss, leaves, create_graph=True)
    loss.backward()
    for leaf, grad in zip(leaves, recorded, strict=True):
        assert grad.dtype == dtype
        np.testing.assert_array_equal(grad.tolist(), leaf.grad.tolist())


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("order", [2, 3])
def test_a_program_of_views_and_writes(name, order):
    program = PROGRAMS[name]
    gradients = Gradients(functools.partial(program, np), [X, Y[1:]])
    check(gradients, functools.partial(program, nd), order)


@pytest.mark.parametrize("sampler", [nd.random.normal, nd.random.uniform])
def test_a_draw_with_array_parameters(sampler):
    def draw(*parameters):
        return sampler(*parameters, shape=(2, 3), generator=nd.Generator(42)) ** 2

    parameters = [np.array([[-1.0], [0.5]]), np.array([1.0, 2.0, 3.0])]
    check(Gradients(lambda *values: draw(*values).numpy(), parameters), draw)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_round_and_equal_values_where_the_op_is_smooth(name, value):
    """Gradients treat zeros and ties apart, and must not lose a slope in doing so."""
    case = plain_cases(name)[0]
    for chosen in [case.gradients.floats, *([i] for i in case.gradients.floats)]:
        values = [x.copy() for x in case.gradients.values]
        for i in chosen:
            values[i].flat[0] = value
        with numpy_quiet():
            first = Gradients(case.reference, values)
            second, function = first.of_next_order(case.function)
        # At a pole, a step or a kink, the differences are huge or NaN.
        differences = [*first.expected.values(), *second.expected.values()]
        if all((np.abs(part) < 1e3).all() for part in differences):
            second.check(function, description=f"with {value} in {chosen}")
