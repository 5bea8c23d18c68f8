import ndforge as nd
import numpy as np
import pytest


@pytest.mark.parametrize(
    "settings",
    [{}, {"lr": 0.1, "momentum": 0.9}, {"momentum": 0.5, "weight_decay": 0.25, "nesterov": True}],
)
def test_sgd_updates_a_parameter_as_pytorch_does(torch, settings):
    start, *gradients = torch.randn(4, 5, dtype=torch.float64, generator=torch.manual_seed(0))
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    optimizer, reference = nd.optim.SGD([ours], **settings), torch.optim.SGD([theirs], **settings)
    for gradient in gradients:
        version = ours._version
        optimizer.step([gradient])
        theirs.grad = gradient.clone()
        reference.step()
        assert ours._version > version
    torch.testing.assert_close(ours, theirs, rtol=1e-14, atol=1e-14)


def test_momentum_builds_up_and_settings_can_change(device):
    weight, gradient = nd.full(2, 8.0, device=device), nd.ones(2, device=device)
    optimizer = nd.optim.SGD([weight], lr=1.0, momentum=0.5)
    optimizer.step([gradient])
    optimizer.settings["lr"] = 2.0
    optimizer.step([gradient])
    assert optimizer.state[0].tolist() == [1.5, 1.5]
    assert weight.tolist() == [4, 4]


def test_state_exists_only_with_momentum():
    weight = nd.ones((2, 1))
    assert nd.optim.SGD([weight]).create_state(weight) is None
    assert nd.optim.SGD([weight], momentum=0.9).create_state(weight).tolist() == [[0], [0]]


def test_a_parameter_without_a_gradient_is_skipped():
    weights = [np.ones(1), np.ones(1)]
    nd.optim.SGD(iter(weights), lr=0.5, weight_decay=1.0).step([None, np.ones(1)])
    assert np.concatenate(weights).tolist() == [1, 0]


def test_too_few_gradients_change_nothing():
    weights = [nd.ones(1), nd.ones(1)]
    with pytest.raises(ValueError, match="grad"):
        nd.optim.SGD(weights, lr=0.5).step([nd.ones(1)])
    assert [weight.item() for weight in weights] == [1, 1]


def test_bad_settings_and_shapes_are_refused():
    with pytest.raises(TypeError, match="beta"):
        nd.optim.SGD([nd.ones(1)], beta=0.9)
    with pytest.raises(ValueError, match="lr"):
        nd.optim.SGD([nd.ones(1)], lr=-1).step([nd.ones(1)])
    with pytest.raises(ValueError, match="shape"):
        nd.optim.SGD([nd.ones(2)]).step([nd.ones(3)])
