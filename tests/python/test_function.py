"""Functions that bring their own gradient, and backward passes that are recorded."""

import gc
import threading
import weakref

import ndforge as nd
import numpy as np
import pytest


def function(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Mine", (nd.Function,), methods).apply


def leaf(*values, device="cpu"):
    return nd.asarray(values, "float64", device, requires_grad=True)


class Power(nd.Function):
    @staticmethod
    def forward(ctx, x, exponent=3):
        ctx.save_for_backward(None, x)
        ctx.exponent = exponent
        return x**exponent

    @staticmethod
    def backward(ctx, grad):
        nothing, x = ctx.saved_tensors
        return grad * ctx.exponent * x ** (ctx.exponent - 1), nothing


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_a_backward_in_ops_has_derivatives_of_any_order(device):
    x = leaf(1, 2, device=device)
    y = Power.apply(x, 4)
    for expected in ([4, 32], [12, 48], [24, 48]):
        (y,) = nd.grad(y.sum(), x, create_graph=True)
        assert y.tolist() == expected


def test_an_optional_argument_may_be_left_out():
    x = leaf(2)
    Power.apply(x).backward()
    assert x.grad.tolist() == [12]


def test_nothing_is_recorded_under_no_grad_or_for_constants():
    identity = function(lambda ctx, x: x, lambda ctx, grad: grad)
    with nd.no_grad():
        assert not identity(leaf(1)).requires_grad
    assert not identity(nd.ones(1)).requires_grad


def test_backward_runs_once_with_every_outputs_gradient():
    calls = []

    def backward(ctx, first, unused, indices, last):
        grads = [grad.tolist() for grad in (first, unused, indices, last)]
        calls.append((grads, ctx.needs_input_grad, nd.is_grad_enabled()))
        return None, first + 3 * last, None

    split = function(lambda ctx, _, x, y: (x + y, 2 * x, x.argsort(), 3 * x), backward)
    x = leaf(5)
    first, _, indices, last = split("text", x, nd.ones(1))
    (first + 10 * last).backward()
    assert calls == [([[1], [0], [0], [10]], (False, True, False), False)]
    assert (x.grad.tolist(), indices.requires_grad, nd.is_grad_enabled()) == ([31], False, True)


def test_an_output_that_is_an_input_gets_a_history_of_its_own():
    reverse = function(lambda ctx, x: x, lambda ctx, grad: -grad)
    x = leaf(1, 2)
    y = reverse(x)
    y *= 3
    (y + x).sum().backward()
    assert (x.tolist(), x.grad.tolist()) == ([1, 2], [-2, -2])


def test_numpy_can_compute_both_ways():
    def forward(ctx, x):
        ctx.slope = np.cos(x.numpy())
        return np.sin(x.numpy())

    x = leaf(0.5, 1)
    function(forward, lambda ctx, grad: grad.numpy() * ctx.slope)(x).sum().backward()
    np.testing.assert_array_equal(x.grad.numpy(), np.cos([0.5, 1]))


def test_backward_can_run_a_pass_of_its_own():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.exp().sin()

    def recompute(ctx, grad):
        x = ctx.saved_tensors[0].detach()
        x.requires_grad = True
        with nd.enable_grad():
            return nd.grad(x.exp().sin(), x, grad)

    x = leaf(0.5)
    function(forward, recompute)(x).backward()
    np.testing.assert_allclose(x.grad.item(), np.cos(np.exp(0.5)) * np.exp(0.5))


def test_a_saved_array_is_guarded_and_freed():
    x = leaf(2)
    hidden = x * 1
    y = Power.apply(hidden)
    hidden += 1
    with pytest.raises(ValueError, match=r"Power.*overwritten"):
        y.backward()
    y = Power.apply(x)
    y.backward()
    with pytest.raises(ValueError, match="retain_graph"):
        y.backward()


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, grad: 1 / 0, ZeroDivisionError, "division"),
        (lambda ctx, grad: (grad, grad), ValueError, "Mine.backward gave 2 gradients for 1"),
        (lambda ctx, grad: 1.0, TypeError, "Mine.backward must give arrays, not float"),
        (lambda ctx, grad: grad[:1], ValueError, r"Mine.*shape \(1,\).*shape \(2,\)"),
        (lambda ctx, grad: grad * 1j, TypeError, "Mine.*complex"),
    ],
)
def test_a_failed_backward_changes_no_gradient(backward, error, message):
    x = leaf(1, 2)
    with pytest.raises(error, match=message):
        (function(lambda ctx, x: x * 2, backward)(x) + x).sum().backward()
    assert x.grad is None
    assert nd.is_grad_enabled()


def test_an_array_in_a_list_is_refused():
    with pytest.raises(TypeError, match="in a list would get no gradient"):
        Power.apply([leaf(1)])


@pytest.mark.parametrize("create_graph", [False, True])
def test_the_context_goes_with_the_graph_even_on_another_thread(create_graph):
    def forward(ctx, x):
        ctx.witness = witnesses.pop()
        return x * 2

    witnesses = [np.ones(1)]
    alive = weakref.ref(witnesses[0])
    arrays = [leaf(1)]
    arrays.append(function(forward, lambda ctx, grad: grad * 2)(arrays[0]).square())
    arrays[1].backward(retain_graph=True, create_graph=create_graph)
    assert alive() is not None
    thread = threading.Thread(target=arrays.clear)
    thread.start()
    thread.join()
    gc.collect()
    assert alive() is None


def test_a_recorded_backward_accumulates_gradients_that_have_gradients():
    x = leaf(2)
    (x**3).backward(create_graph=True)
    (x**2).backward(create_graph=True)
    slope = x.grad
    assert (slope.item(), nd.grad(slope, x, retain_graph=True)[0].item()) == (12 + 4, 12 + 2)

    slope.square().backward()
    assert (slope.item(), x.grad.item()) == (16, 16 + 2 * 16 * 14)
    assert not x.grad.requires_grad


def test_an_optimizer_steps_by_a_recorded_gradient():
    x = leaf(2)
    sgd = nd.optim.SGD([x], lr=0.25)
    x.square().backward(create_graph=True)
    sgd.step()
    assert x.item() == 1


def test_an_array_among_the_attributes_counts_as_saved():
    def forward(ctx, x):
        ctx.y = x.exp()
        return ctx.y

    x = leaf(0)
    y = function(forward, lambda ctx, grad: grad * ctx.y)(x) * x
    (slope,) = nd.grad(y, x, create_graph=True)
    assert (slope.item(), nd.grad(slope, x)[0].item()) == (1, 2)


def test_a_pass_breaks_a_cycle_through_the_context():
    class Model:
        pass

    def forward(ctx, x, model):
        ctx.model = model
        return x * 2

    model = Model()
    model.out = function(forward, lambda ctx, grad: (grad * 2, None))(leaf(1), model)
    model.out.backward()
    alive = weakref.ref(model)
    del model
    assert alive() is None


def test_mistakes_name_the_function():
    with pytest.raises(ValueError, match=r"Mine\.backward gave a gradient for argument 0"):
        function(lambda ctx, k, x: x * k, lambda ctx, grad: (grad, None))(2, leaf(1)).backward()
    with pytest.raises(ValueError, match="Mine: input 0 was overwritten"):
        function(lambda ctx, x: x.exp_(), lambda ctx, grad: grad)(leaf(1) * 1)
    with pytest.raises(TypeError, match="Function needs forward"):
        nd.Function.apply(leaf(1))
