"""`nd.grad`: gradients as values."""

import math

import ndforge as nd
import numpy as np
import pytest


def leaf(*values):
    return nd.asarray(values, "float64", requires_grad=True)


def test_it_gives_a_tuple_and_changes_no_leaf():
    x, y = leaf(1, 2), leaf(3, 5)
    of_y, of_x = nd.grad((x * y).sum(), [y, x])
    assert (of_x.tolist(), of_y.tolist()) == ([3, 5], [1, 2])
    assert (x.grad, y.grad, of_x.requires_grad) == (None, None, False)


def test_several_outputs_with_their_weights():
    x = leaf(1, 2)
    (grad,) = nd.grad([x * x, x * 3, x.sum()], x, [np.array([1.0, 10.0]), 2, None])
    assert grad.tolist() == [2 + 6 + 1, 40 + 6 + 1]


def test_an_input_may_be_a_result_a_view_or_the_output():
    x = leaf(1, 2, 3)
    y = x * 2
    z = (y * y).sum()
    grads = nd.grad(z, [y, x[::-2], z, x])
    assert [grad.tolist() for grad in grads] == [[4, 8, 12], [24, 8], 1, [8, 16, 24]]


def test_columns_that_are_used_apart_have_gradients_of_their_own():
    points = leaf([1, 2], [3, 4])
    x, t = points[:, :1], points[:, 1:]
    of_x, of_t = nd.grad((x * x * t).sum(), [x, t], create_graph=True)
    assert (of_x.tolist(), of_t.tolist()) == ([[4], [24]], [[1], [9]])
    assert nd.grad(of_x.sum(), x)[0].tolist() == [[4], [8]]


def test_one_of_two_views_of_the_same_elements_needs_a_copy():
    x = leaf(0, 1)
    column, row = x[:, None], x[None, :]
    with pytest.raises(ValueError, match="through several views"):
        nd.grad(((column - row) ** 2).sum(), column)
    column = column.copy()
    assert nd.grad(((column - row) ** 2).sum(), column)[0].tolist() == [[-2], [2]]


def test_the_bias_before_a_relu_gets_zeros_from_a_penalty_as_in_pytorch():
    x, weight, bias = leaf(1, -1), leaf(2, 3), leaf(0, 0)
    (slope,) = nd.grad((x * weight + bias).relu().sum(), x, create_graph=True)
    grads = nd.grad((slope * slope).sum(), [weight, bias])
    assert [grad.tolist() for grad in grads] == [[4, 0], [0, 0]]


@pytest.mark.parametrize("held", [-math.inf, math.nan])
@pytest.mark.parametrize(
    "loss",
    [
        lambda x: nd.nn.cross_entropy(x, nd.asarray([0, -100]), ignore_index=-100),
        lambda x: x.log_softmax()[0, 0],
        lambda x: x.softmax()[0, 0],
        lambda x: x.logsumexp(axis=1)[0],
    ],
)
def test_a_row_that_is_masked_out_gets_zeros_at_every_order(loss, held):
    x = leaf([0, 1], [held, held])
    y = loss(x)
    for _ in range(3):
        (grad,) = nd.grad(y, x, create_graph=True)
        assert grad[1].tolist() == [0, 0]
        y = (grad * grad).sum()


def test_the_gradients_share_no_memory():
    x, y, weights = leaf(1, 2), leaf(3, 4), nd.ones(2, "float64")
    of_x, of_y = nd.grad(x + y, [x, y], weights)
    of_x.fill_(7)
    assert (of_y.tolist(), weights.tolist()) == ([1, 1], [1, 1])


def test_derivatives_of_any_order():
    x = leaf(0.3)
    y = (2 * x).sin()
    for order in range(1, 7):
        (y,) = nd.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx(2**order * math.sin(0.6 + order * math.pi / 2))


def test_create_graph_records_even_under_no_grad():
    x = leaf(2)
    y = x**3
    with nd.no_grad():
        (slope,) = nd.grad(y, x, create_graph=True)
    assert nd.grad(slope, x)[0].item() == 12


def test_a_gradient_penalty_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    values = [rng.normal(size=shape) for shape in ((5, 3), (4, 3), (4,), (2, 4))]

    def penalize(layers, grad, norm, x, w1, b1, w2):
        scores = layers.linear(norm(layers.linear(x, w1, b1).tanh()), w2)
        loss = layers.cross_entropy(scores, (x[:, 0] > 0) * 1)
        (slope,) = grad(loss, x, create_graph=True)
        (loss + ((slope.norm(p=2) - 1) ** 2)).backward()

    ours = [nd.asarray(value, requires_grad=True) for value in values]
    theirs = [torch.tensor(value, requires_grad=True) for value in values]
    penalize(nd.nn, nd.grad, nd.nn.layer_norm, *ours)
    functional = torch.nn.functional
    penalize(functional, torch.autograd.grad, lambda h: functional.layer_norm(h, (4,)), *theirs)
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine.grad, other.grad, rtol=1e-9)


def test_only_what_leads_to_the_inputs_is_run_and_freed():
    x, w = leaf(1), leaf(2)
    squared = w * w
    assert nd.grad(squared * x + w.digamma(), x)[0].item() == 4
    assert nd.grad(squared, w)[0].item() == 4
    with pytest.raises(ValueError, match="retain_graph"):
        nd.grad(squared, w)


def test_overwriting_what_a_recorded_gradient_saved_is_an_error():
    x = leaf(1, 2)
    (slope,) = nd.grad(x.sin().sum(), x, create_graph=True)
    with nd.no_grad():
        x += 1
    with pytest.raises(ValueError, match="overwritten"):
        slope.sum().backward()


def test_an_output_that_was_overwritten_is_not_left_out():
    x = leaf(1)
    first, second = x * 2, x * 3
    with nd.no_grad():
        second += 1
    with pytest.raises(ValueError, match="overwritten without being recorded"):
        nd.grad([first, second], x)


def test_a_refusal_names_its_cause_and_frees_nothing():
    x, unused = leaf(1, 2), leaf(3)
    y = (x * x).sum()
    for error, message, arguments in [
        (ValueError, "do not depend on input 1", (y, [x, unused])),
        (ValueError, "input 0 requires no gradient", (y, x.detach())),
        (ValueError, "elements of input 0 overlap", (y, nd.broadcast_to(x, (2, 2)))),
        (ValueError, "needs a head gradient", (x * x, x)),
        (ValueError, "1 outputs, but 2 grad_outputs", (y, x, [1, 1])),
        (TypeError, "inputs must be ndforge's arrays", (y, np.ones(2))),
        (TypeError, "pass a mapping's values", (y, {"x": x})),
    ]:
        with pytest.raises(error, match=message):
            nd.grad(*arguments)
    assert nd.grad(y, x)[0].tolist() == [2, 4]
