"""Lists that hold arrays keep the arrays' dtype, values and gradients."""

import array
import itertools

import ndforge as nd
import numpy as np
import pytest
from support import DTYPES, NUMPY_DTYPES, bytes_of, sample_values


@pytest.fixture(params=["ndforge", "numpy", "torch"])
def convert(request):
    if request.param == "torch":
        return request.getfixturevalue("torch").from_numpy
    return nd.asarray if request.param == "ndforge" else np.asarray


def assert_same(ours, expected):
    np.testing.assert_array_equal(ours.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    "values",
    [np.array([1 + 1e-12, 1e300]), np.uint8([1, 255]), np.zeros((2, 0, 3), "int16"), np.array(0.1)],
)
def test_arrays_keep_their_dtype_at_any_depth(convert, values):
    x = convert(values)
    assert_same(nd.asarray([x, x]), np.array([values, values]))
    assert_same(nd.asarray(([x], [x])), np.array(([values], [values])))


@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_keep_their_bytes_and_device(dtype, device):
    x = nd.asarray(sample_values(dtype), dtype=dtype, device=device)
    joined = nd.asarray([x[0], list(x[1])])
    assert (joined.dtype, joined.device, bytes_of(joined)) == (x.dtype, device, bytes_of(x))


def test_dtypes_promote_as_in_numpy():
    for a, b in itertools.product(NUMPY_DTYPES, repeat=2):
        for items in ([np.ones(2, a), np.ones(2, b)], [np.ones(1, a)[0], np.ones(1, b)[0]]):
            assert_same(nd.asarray(items), np.array(items))


@pytest.mark.parametrize(
    ("items", "dtype"),
    [
        ([0.1, np.array(1e300), 1 + 1e-12], "float64"),
        ([[0.1, 2], np.array([3, 1e300]), [np.float32(5), True]], "float64"),
        ([np.float64(0.1), 0.2], "float64"),
        ([np.uint8([1, 2]), [3, 4]], "uint8"),
        ([np.float16(1), 0.5, -np.inf], "float16"),
        ([np.bool_(True), False], "bool"),
        ([np.bool_(True), 2], "int64"),
        ([np.int8(1), 0.5], "float32"),
        ([np.array(0.1), 1j], "complex128"),
        ([np.uint8(1), 300], "int64"),
        ([np.uint8(1), -1], "int64"),
        ([np.float16(1), 1e5], "float64"),
        ([array.array("d", [0.1]), range(1)], "float64"),
        ([np.array([0.1], ">f8")], "float64"),
        ([np.array([1, 2], object)], "int64"),
    ],
)
def test_numbers_widen_arrays_only_by_their_kind_or_to_be_in_range(items, dtype):
    assert_same(nd.asarray(items), np.array(items, dtype))


def test_a_given_dtype_and_device_apply_to_every_item(device):
    items = [nd.asarray([1.5, 2.5], device="cuda"), np.int8([3, 4]), [5, np.float32(6)]]
    x = nd.asarray(items, dtype="int16", device=device)
    assert (x.dtype, x.device, x.tolist()) == (nd.int16, device, [[1, 2], [3, 4], [5, 6]])


def test_a_lazily_conjugated_tensor_gives_its_values(torch):
    z = torch.tensor([0.1 + 0.2j], dtype=torch.complex128).conj()
    assert nd.asarray([z]).tolist() == [[0.1 - 0.2j]]


def test_the_result_shares_no_memory():
    x = nd.ones(2)
    nd.asarray([x]).zero_()
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize(
    "items",
    [[np.ones(2), np.ones(3)], [np.ones(1), 1], [1, np.ones(1)], [[], np.ones((0, 1))]],
)
def test_ragged_arrays_are_refused(items):
    with pytest.raises(ValueError, match="ragged"):
        nd.asarray(items)


@pytest.mark.parametrize("dtype", [None, "float64"])
def test_gradients_flow_back_to_the_arrays(device, dtype):
    w = nd.ones(2, device=device, requires_grad=True)
    (nd.asarray([w[0] * 2, w[1] * 3], dtype=dtype).sum() + w.sum()).backward()
    assert w.grad.tolist() == [3, 4]


def test_gradients_flow_through_nesting_and_past_numbers(device):
    w = nd.ones(2, device=device, requires_grad=True)
    matrix = nd.asarray([[7, w[0]], w, (w[1], np.float64(7))], device="cpu")
    (matrix * np.array([[1, 2], [4, 8], [16, 32]])).sum().backward()
    assert w.grad.tolist() == [2 + 4, 8 + 16]


def test_gradients_flow_through_an_assigned_list(device):
    w, x = nd.ones(2, device=device, requires_grad=True), nd.zeros(3, device=device)
    x[:] = [w[0] * 2, 7, w[1] * 3]
    x.sum().backward()
    assert w.grad.tolist() == [2, 3]


def test_nothing_is_recorded_when_that_is_asked():
    w = nd.ones(2, requires_grad=True)
    assert not nd.asarray([w], requires_grad=False).requires_grad
    with nd.no_grad():
        assert not nd.asarray([w]).requires_grad


def test_a_pytorch_tensor_that_would_lose_its_gradient_is_refused(torch):
    w = torch.ones(2, requires_grad=True)
    with pytest.raises(TypeError, match="no gradient; detach"):
        nd.asarray([w[0] * 2, w[1] * 3])
    for scope in (nd.no_grad, torch.no_grad):
        with scope():
            assert nd.asarray([w]).tolist() == [[1, 1]]


def test_an_index_may_list_arrays(device):
    x, at = nd.arange(5, device=device), nd.asarray([3, 1], device=device)
    assert x[[at[0], np.uint8(4), -1, at[1]]].tolist() == [3, 4, 4, 1]


def test_a_number_that_would_become_zero_widens_the_dtype():
    assert nd.asarray([np.float16(1), 1e-10]).tolist() == [1, 1e-10]
