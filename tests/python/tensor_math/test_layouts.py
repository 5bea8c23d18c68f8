"""Where results lie in memory: the order of new arrays, and which results are views."""

import ndforge as nd
import numpy as np
import pytest

from .arrays import assert_matches

SHAPE = (2, 3, 4, 5)
STRIDES = {
    "row_major": (60, 20, 5, 1),
    "column_major": (1, 2, 6, 24),
    "channels_last": (60, 1, 15, 3),
}
MAKERS = {
    "zeros_like": nd.zeros_like,
    "ones_like": nd.ones_like,
    "empty_like": nd.empty_like,
    "full_like": lambda x, **options: nd.full_like(x, 2, **options),
    "full_float_like": lambda x, **options: nd.full_float_like(x, 2, **options),
    "normal_like": nd.random.normal_like,
    "uniform_like": nd.random.uniform_like,
}


def laid_out(layout, device="cpu"):
    order = np.argsort(STRIDES[layout])[::-1]
    base = nd.ones([SHAPE[axis] for axis in order], dtype="float64", device=device)
    return nd.permute_dims(base, np.argsort(order).tolist())


def traits(x):
    return x.shape, x.strides, x.dtype, x.device


@pytest.mark.parametrize("layout", STRIDES)
@pytest.mark.parametrize("name", MAKERS)
def test_each_trait_of_a_template_is_inherited_unless_overridden(name, layout):
    make, template = MAKERS[name], laid_out(layout, "cuda:0")
    assert traits(make(template)) == (SHAPE, STRIDES[layout], nd.float64, "cuda:0")
    for other, strides in STRIDES.items():
        result = make(template, dtype="float16", device="cpu", layout=other)
        assert traits(result) == (SHAPE, strides, nd.float16, "cpu")
    assert traits(make(template, shape=())) == ((), (), nd.float64, "cuda:0")


@pytest.mark.parametrize("layout", STRIDES)
def test_an_elementwise_result_keeps_its_inputs_memory_order(layout):
    x = laid_out(layout)
    assert {y.strides for y in (nd.exp(x), x + x, 2 * x, x < 1, x + x[0, 0, 0])} == {x.strides}


def test_a_fill_value_may_be_of_any_kind(device):
    template = nd.zeros(2, dtype="complex64", device=device)
    for value in (True, 3, 0.5, 1 + 2j):
        assert_matches(nd.full_like(template, value), [value] * 2, "complex64")
        assert_matches(nd.scalar_like(value, template), value, "complex64")


def test_conversions_copy_only_if_they_must():
    x = nd.ones((2, 3))
    views = [x.contiguous(), x.to("cpu"), x.to(nd.float32), x.astype("float32", copy=False)]
    copies = [x.T.contiguous(), x.to("cuda:0"), x.to(nd.int32), x.astype("float32")]
    assert [nd.shares_storage(x, y) for y in views + copies] == [True] * 4 + [False] * 4
    assert x.T.contiguous().is_contiguous


def test_a_views_storage_is_the_whole_buffer(device):
    view = nd.arange(12, device=device).reshape(3, 4)[1:, ::-2]
    assert (view.storage_offset, view.strides) == (7, (4, -2))
    assert view.storage().tolist() == list(range(12))
