"""What an op masks out has a gradient of 0, whatever it holds and whatever gradient arrives."""

import ndforge as nd
import numpy as np
import pytest

from .arrays import download, upload
from .gradients import DEVICES
from .harness import Trial, parts_of
from .test_gradients import CHECKED, Case

INF, NAN = np.inf, np.nan
# These have a slope of 0, but pass on whatever an element holds.
NOT_MASKS = ("math.floor_divide", "math.fmod", "math.remainder", "math.prod", "math.cumprod")
MORE_OPTIONS = {"linalg.addmm": ({"beta": 0},), "math.norm": ({"p": -INF},)}


def run(case, values, device, weight=None):
    """The results, and the gradients of their weighted sum."""
    inputs = [upload(value, device=device) for value in values]
    for i in case.gradients.floats:
        inputs[i].requires_grad = True
    result = case.function(*inputs)
    loss = case.gradients.loss(result)
    (loss if weight is None else loss * weight).backward()
    grads = {i: inputs[i].grad for i in case.gradients.floats}
    grads = {i: download(grad) for i, grad in grads.items() if grad is not None}
    return [download(part.detach()) for part in parts_of(result)], grads


@pytest.mark.parametrize("name", sorted(CHECKED.keys() - NOT_MASKS))
def test_elements_that_the_result_ignores(name):
    row = CHECKED[name]
    for options in (*row.options, *MORE_OPTIONS.get(name, ())):
        trial = Trial(row, (3, 2, 4), "float64", options)
        if trial.expected() is None:
            continue
        case = Case(trial)
        unused = {i: expected == 0 for i, expected in case.gradients.expected.items()}
        for device in DEVICES:
            results, grads = run(case, case.gradients.values, device)
            for i, grad in run(case, case.gradients.values, device, INF)[1].items():
                assert not grad[unused[i]].any(), trial.description
            for i, poison in ((i, p) for i in grads if unused[i].any() for p in (NAN, INF, -INF)):
                values = list(case.gradients.values)
                values[i] = np.where(unused[i], poison, values[i])
                poisoned_results, poisoned_grads = run(case, values, device)
                if all(map(np.array_equal, results, poisoned_results)):
                    np.testing.assert_equal(poisoned_grads, grads, trial.description)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("filling", [-INF, INF, NAN])
def test_an_ignored_label_gives_its_row_no_gradient(reduction, filling, device):
    logits = nd.asarray([[0, 0], [filling, filling]], device=device, requires_grad=True)
    labels = nd.asarray([0, -100], device=device)
    nd.nn.cross_entropy(logits, labels, reduction, ignore_index=-100).sum().backward()
    assert logits.grad.tolist() == [[-0.5, 0.5], [0, 0]]


BY_ROWS = {
    "cross_entropy": lambda x: nd.nn.cross_entropy(x, nd.zeros(2, "int64", x.device), "none"),
    "mse_loss": lambda x: nd.nn.mse_loss(x, nd.zeros_like(x), "none"),
    "softmax": nd.softmax,
    "log_softmax": nd.log_softmax,
    "logsumexp": lambda x: nd.logsumexp(x, axis=1),
    "norm": lambda x: nd.norm(x, axis=1),
    "max": lambda x: nd.max(x, axis=1),
}


@pytest.mark.parametrize("name", BY_ROWS)
@pytest.mark.parametrize("filling", [-INF, NAN])
def test_a_row_that_is_left_out_afterwards_has_no_gradient(name, filling, device):
    x = nd.asarray([[1, 2], [filling, filling]], device=device, requires_grad=True)
    BY_ROWS[name](x)[0].sum().backward()
    assert x.grad[1].tolist() == [0, 0]
    assert nd.isfinite(x.grad).all()


def test_clip_gives_a_nan_no_gradient_as_in_pytorch(device):
    x = nd.asarray([NAN, 1], device=device, requires_grad=True)
    x.clip(0, 2).sum().backward()
    assert x.grad.tolist() == [0, 1]


def test_the_nan_that_max_chooses_gets_the_gradient(device):
    x = nd.asarray([2, NAN, 7], device=device, requires_grad=True)
    x.max().backward()
    assert x.grad.tolist() == [0, 1, 0]
