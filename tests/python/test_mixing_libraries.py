"""Where another library's objects meet ours, nothing may go wrong quietly."""

import ndforge as nd
import numpy as np
import pytest


def test_a_torch_tensor_indexes_as_an_array_even_with_one_element(torch):
    x = nd.zeros((1, 3))

    x[torch.tensor([False])] = 9

    assert x.tolist() == [[0, 0, 0]]
    assert x[torch.tensor([0])].shape == (1, 3)
    assert x[torch.tensor([0, 0])].shape == (2, 3)


def test_an_operator_refuses_a_torch_tensor(torch):
    tensor = torch.zeros(2)

    with pytest.raises(TypeError, match="PyTorch"):
        tensor += nd.ones(2)
    with pytest.raises(TypeError, match="PyTorch"):
        nd.ones(2) * tensor


def test_a_dtype_equals_its_other_spellings():
    assert nd.float32 == np.float32
    assert nd.float32 == "float32"
    assert nd.float32 != np.float64


def test_a_masked_array_is_refused():
    with pytest.raises(TypeError, match="mask"):
        nd.asarray(np.ma.array([1.0, 99.0], mask=[False, True]))


def test_a_setting_of_an_optimizer_is_also_an_attribute():
    weight = nd.ones(1)
    optimizer = nd.optim.SGD([weight], lr=0.1)

    optimizer.lr = 0.5
    optimizer.step([nd.ones(1)])

    assert (optimizer.lr, weight.item()) == (0.5, 0.5)
