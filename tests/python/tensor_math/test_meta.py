"""On the meta device, every op gives its shapes and dtypes, and touches no memory."""

import pickle
from itertools import product

import ndforge as nd
import numpy as np
import pytest

from .harness import OPS, Trial, parts_of
from .table import ROWS
from .test_every_op import SHAPE, main_dtype, over, usable_layouts
from .test_gradients import CHECKED, plain_cases

HUGE = 1 << 22


@over(ROWS)
def test_each_dtype(row):
    for dtype, options in product(row.dtypes, row.options):
        if dtype != "bool" or "alpha" not in options:
            Trial(row, SHAPE, dtype, options).check_meta()


@over(ROWS)
def test_each_layout_and_odd_shape(row):
    shapes = [shape for shape in [(), (0,), (4, 0), (5, 3)] if len(shape) >= row.least_ndim]
    for shape in shapes:
        Trial(row, shape, main_dtype(row), row.options[0]).check_meta()
    for layout in usable_layouts(row):
        Trial(row, SHAPE, main_dtype(row), row.options[-1], (layout,)).check_meta()


@pytest.mark.parametrize("name", CHECKED)
def test_first_and_second_derivatives_have_their_inputs_shapes(name):
    case = plain_cases(name)[0]
    inputs = case.gradients.inputs("meta")
    leaves = [inputs[i] for i in case.gradients.floats]
    results = [*parts_of(case.function(*inputs)), *leaves]
    for _ in range(2):
        results = nd.grad(sum(x.sin().sum() for x in results), leaves, create_graph=True)
        assert [(x.shape, x.device) for x in results] == [(x.shape, "meta") for x in leaves]


def test_a_model_larger_than_any_memory_takes_a_step():
    w = nd.random.normal(shape=(HUGE, HUGE), device="meta", requires_grad=True)
    nd.init.Orthogonal()(w.detach())
    adam = nd.optim.Adam([w])
    x = nd.nn.dropout(nd.nn.layer_norm(nd.nn.linear(w, w)))
    nd.nn.cross_entropy(x, nd.random.permutation(HUGE, device="meta")).backward()
    adam.step()
    halves = [w.detach()[:, i::2] for i in (0, 1)]
    nd.optim.SGD(halves).step([nd.ones_like(half) for half in halves])
    assert (w.grad.shape, w.grad.device) == ((HUGE, HUGE), "meta")


def test_a_shape_that_depends_on_values_is_refused_and_its_op_says_so():
    x = nd.ones(3, device="meta")
    with pytest.raises(ValueError, match="shape depends on the mask's values"):
        x[x > 0]
    assert [op.name for op in OPS.values() if "shape depends" in op.doc] == ["array.index"]
    assert x[nd.asarray([True, False, True])].shape == (2,)
    x[x > 0] = 0


def test_arguments_are_still_checked():
    x = nd.ones((2, 3), device="meta")
    with pytest.raises(ValueError, match="inner sizes must match"):
        x @ x
    with pytest.raises(ValueError, match="devices must match"):
        x + nd.ones(3)
    with pytest.raises(ValueError, match="scale must be"):
        nd.random.normal(x, -1)


def test_a_draw_leaves_the_generator_as_it_was():
    generator = nd.Generator(7)
    before = generator.state
    ones = nd.ones(3, device="meta")
    nd.random.normal(shape=3, device="meta", generator=generator)
    nd.random.normal(ones, generator=generator)
    nd.random.gamma(ones, generator=generator)
    nd.random.categorical(ones, shape=2, generator=generator)
    nd.random.permutation(3, device="meta", generator=generator)
    nd.nn.dropout(ones, generator=generator)
    assert generator.state == before


@pytest.mark.parametrize(
    "read",
    [
        *(float, bool, np.asarray, np.from_dlpack, memoryview),
        *(nd.Array.item, nd.Array.tolist, nd.Array.numpy),
        lambda x: x.to("cpu"),
        lambda x: nd.random.normal(x, device="cpu"),
    ],
)
def test_reading_a_value_names_the_cause(read):
    with pytest.raises((ValueError, BufferError, TypeError), match="meta"):
        read(nd.ones((), device="meta"))


def test_it_prints_and_is_no_gpu_array():
    x = nd.ones((2, 3), device="meta")
    assert repr(x) == "Array(..., shape=(2, 3), dtype=float32, device='meta')"
    assert str(x) == repr(pickle.loads(pickle.dumps(x))) == repr(x)
    assert not hasattr(x, "__cuda_array_interface__")


def test_a_checkpoint_gives_its_shapes_but_takes_no_meta_array(tmp_path):
    path = tmp_path / "model.safetensors"
    nd.save(path, {"w": nd.ones((2, 3), "float16")})
    w = nd.load(path, device="meta")["w"]
    assert (w.shape, w.dtype, w.device) == ((2, 3), nd.float16, "meta")
    with pytest.raises(ValueError, match="no values"):
        nd.save(path, {"w": w})
    assert nd.load(path)["w"].tolist() == [[1] * 3] * 2
    assert list(tmp_path.iterdir()) == [path]
