"""Hypothesis compares values, dtypes and shapes with NumPy's. Every run tries the same examples."""

import ndforge as nd
import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from . import domains, dtypes, table
from .arrays import EQUAL, LAYOUTS, WRITABLE_LAYOUTS, Operand, assert_matches
from .dtypes import promoted, promoted_with_number, rounded, widened
from .harness import REFUSALS, Trial, reference_result


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


def over(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.short_name)


def shapes(min_dims=0, min_side=0):
    return hnp.array_shapes(min_dims=min_dims, max_dims=4, min_side=min_side, max_side=5)


DEVICES = st.sampled_from(["cpu", "cuda:0"])
DTYPES = st.sampled_from(dtypes.ALL)
LAYOUT_NAMES = st.sampled_from(list(LAYOUTS))
SEEDS = st.integers(0, 99)
# Every float dtype holds these floats.
NUMBERS = st.sampled_from(
    [True, False, 0, 1, 2, 3, -1, -7, 100, 0.0, 0.5, -0.5, 1.0, 2.0, -2.5, np.inf, np.nan, 1 + 2j]
)


def operands(shape, dtype=DTYPES, domain=domains.anything, layouts=LAYOUT_NAMES):
    return st.builds(Operand, st.just(domain), st.just(shape), dtype, layouts, SEEDS)


def check_binary(row, arguments, values, common):
    if common not in row.dtypes:
        with pytest.raises(TypeError):
            row.function(*arguments)
        return
    if row in table.COMPARISONS or "logical" in row.name:
        expected = row.reference(*values)
    else:
        expected = reference_result(row, [rounded(v, common) for v in values], common, {})
    tolerance = EQUAL if common in dtypes.COMPLEX and not row.tolerance.epsilons else row.tolerance
    assert_matches(row.function(*arguments), expected, row.result(common), tolerance)


def domain_for(spec, *operand_dtypes):
    """Complex arithmetic on infinities and NaN is not specified."""
    is_complex = set(operand_dtypes) & set(dtypes.COMPLEX)
    return domains.quarters if is_complex and spec.domain is domains.anything else spec.domain


@over(table.BINARY)
@examples(60)
@given(st.data(), DTYPES, DTYPES, hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0))
def test_arrays_broadcast_and_promote(row, data, first, second, broadcast):
    device = data.draw(DEVICES)
    pair = [
        data.draw(operands(shape, st.just(dtype), domain_for(spec, first, second)))
        for spec, shape, dtype in zip(
            row.inputs, broadcast.input_shapes, (first, second), strict=True
        )
    ]
    assume(row.name != "math.divide" or np.all(pair[1].values))
    arguments = [operand.on(device) for operand in pair]
    check_binary(row, arguments, [operand.values for operand in pair], promoted(first, second))


@over(table.BINARY)
@examples(60)
@given(DTYPES, NUMBERS, st.booleans(), DEVICES)
def test_a_number_on_either_side_does_not_widen(row, dtype, number, is_first, device):
    common = promoted_with_number(dtype, number)
    x = Operand(domain_for(table.X, common), (41,), dtype)
    if common in dtypes.COMPLEX:
        assume(np.isfinite(number) and row.name != "math.divide")
    order = slice(None, None, -1 if is_first else 1)
    arguments = [x.on(device), number][order]
    if common in dtypes.UNSIGNED and number < 0 and row not in table.COMPARISONS:
        assume(row.result is dtypes.same)
        with pytest.raises(ValueError, match=f"{number}.*{common}|{common}.*{number}"):
            row.function(*arguments)
    else:
        check_binary(row, arguments, [x.values, number][order], common)


@pytest.mark.parametrize("first", dtypes.ALL)
def test_every_pair_of_dtypes_promotes_alike_in_every_kind_of_op(first):
    for second in dtypes.ALL:
        a, b = nd.ones(2, dtype=first), nd.ones(2, dtype=second)
        results = [a * b, a * b[0], nd.where(a != 0, a, b), nd.concat([a, b]), nd.outer(a, b)]
        assert {str(result.dtype) for result in results} == {promoted(first, second)}, second


@st.composite
def keys(draw, shape):
    """Basic indices among integer arrays and masks, which may be out of range or not broadcast."""
    if draw(st.booleans()):
        return draw(hnp.basic_indices(shape, allow_newaxis=True))
    rng = np.random.default_rng(draw(SEEDS))
    key, axis = [], 0
    while axis < len(shape) and (not key or draw(st.integers(0, 4))):
        size = shape[axis]
        kind = draw(st.sampled_from(["array", "list", "mask", "slice", "int", "new", "ellipsis"]))
        axes_used = 1
        if kind in ("array", "list"):
            index_shape = draw(st.sampled_from([(2,), (1,), (3, 1), (3, 2), (), (0,)]))
            indices = rng.integers(-size, max(size, 1), index_shape)
            dtype = draw(st.sampled_from(dtypes.SIGNED))
            key.append(indices.tolist() if kind == "list" else indices.astype(dtype))
        elif kind == "mask":
            axes_used = draw(st.integers(0, len(shape) - axis))
            key.append(np.asarray(rng.random(shape[axis : axis + axes_used]) < 0.5))
        elif kind == "slice":
            key.append(draw(st.slices(size)))
        elif kind == "int":
            key.append(draw(st.integers(-size, size)))
        elif kind == "new" or any(item is ... for item in key):
            axes_used = 0
            key.append(None)
        else:
            axes_used = draw(st.integers(0, len(shape) - axis))
            key.append(...)
        axis += axes_used
    return tuple(key)


def key_on(device, key):
    if not isinstance(key, tuple):
        return key
    return tuple(nd.asarray(k, device=device) if isinstance(k, np.ndarray) else k for k in key)


@examples(800)
@given(st.data(), shapes(), DEVICES)
def test_indexing(data, shape, device):
    x, key = data.draw(operands(shape)), data.draw(keys(shape))
    array = x.on(device)
    try:
        expected = x.values[key]
    except IndexError:
        with pytest.raises(REFUSALS):
            array[key_on(device, key)]
        return
    result = array[key_on(device, key)]
    assert_matches(result, expected, x.dtype)
    if isinstance(expected, np.ndarray) and expected.size:
        assert nd.shares_storage(result, array) == np.may_share_memory(expected, x.base)


@examples(600)
@given(st.data(), shapes(min_side=1), DEVICES)
def test_assignment(data, shape, device):
    x = data.draw(operands(shape, layouts=st.sampled_from(list(WRITABLE_LAYOUTS))))
    key = data.draw(keys(shape))
    base, array = x.base_and_view(device)
    try:
        target = np.shape(x.values[key])
    except IndexError:
        with pytest.raises(REFUSALS):
            array[key_on(device, key)] = 1
        assert_matches(base, x.base, x.dtype)
        return
    kept = target[data.draw(st.integers(0, len(target))) :]
    value_shape = tuple(data.draw(st.sampled_from([size, 1])) for size in kept)
    value = data.draw(operands(value_shape, st.just(x.dtype)))
    array[key_on(device, key)] = value.on(device)
    # NumPy visits repeated indices in memory order, so it gets both arrays in row-major order.
    expected = x.values.copy()
    expected[key] = value.values.copy()
    assert_matches(base, x.base_holding(expected), x.dtype)


@examples(200)
@given(st.data(), st.integers(1, 70), DEVICES)
def test_assignment_between_overlapping_slices(data, size, device):
    target, source = data.draw(st.slices(size)), data.draw(st.slices(size))
    expected = np.arange(size)
    count = min(len(expected[target]), len(expected[source]))
    x = nd.arange(size, device=device)
    x[target][:count] = x[source][:count]
    expected[target][:count] = expected[source][:count].copy()
    assert x.tolist() == expected.tolist()


@over(table.REDUCTIONS)
@examples(60)
@given(st.data(), shapes(), st.booleans(), LAYOUT_NAMES, SEEDS)
def test_reductions_over_any_axes(row, data, shape, keepdims, layout, seed):
    options = {
        "axis": data.draw(st.none() | hnp.valid_tuple_axes(len(shape))),
        "keepdims": keepdims,
    }
    Trial(row, shape, data.draw(st.sampled_from(row.dtypes)), options, (layout,), seed).check()


@over(table.ALONG_ONE_AXIS)
@examples(60)
@given(st.data(), shapes(min_dims=1), st.integers(-4, 3), LAYOUT_NAMES, SEEDS)
def test_scans_and_searches_along_any_axis(row, data, shape, axis, layout, seed):
    dtype = data.draw(st.sampled_from(row.dtypes))
    Trial(row, shape, dtype, {"axis": axis}, (layout,), seed).check()


AXIS = st.integers(-4, 3)
AXES = AXIS | st.lists(AXIS, max_size=3).map(tuple)
SIZES = st.lists(st.sampled_from([-1, 1, 2, 3, 4, 6]), max_size=4).map(tuple)
OFFSET = st.integers(-6, 6)
OPTIONS = {
    "array.reshape": {"shape": SIZES},
    "array.transpose": {"axes": st.integers(0, 4).flatmap(lambda n: st.permutations(range(n)))},
    "array.swapaxes": {"axis1": AXIS, "axis2": AXIS},
    "array.squeeze": {"axis": st.none() | AXES},
    "array.expand_dims": {"axis": AXIS},
    "array.broadcast_to": {"shape": shapes()},
    "array.flip": {"axis": st.none() | AXES},
    "array.split": {"indices": st.lists(OFFSET, min_size=1, max_size=3), "axis": AXIS},
    "array.concat": {"axis": AXIS},
    "array.stack": {"axis": AXIS},
    "array.take": {"axis": st.none() | AXIS},
    "array.take_along_axis": {"axis": AXIS},
    "linalg.diag": {"k": OFFSET},
    "linalg.tril": {"k": OFFSET},
    "linalg.triu": {"k": OFFSET},
    "linalg.diagonal": {"offset": OFFSET, "axis1": AXIS, "axis2": AXIS},
    "linalg.trace": {"offset": OFFSET, "axis1": AXIS, "axis2": AXIS},
}


@over([row for row in table.ROWS if row.name in OPTIONS])
@examples(60)
@given(st.data(), DTYPES, st.tuples(LAYOUT_NAMES, LAYOUT_NAMES))
def test_shape_ops_take_and_refuse_what_numpy_does(row, data, dtype, layouts):
    shape = data.draw(shapes(min_dims=max(row.least_ndim, 1), min_side=1))
    options = data.draw(st.fixed_dictionaries(OPTIONS[row.name]))
    Trial(row, shape, dtype, options, layouts).check()


@examples(300)
@given(
    st.data(),
    hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=6),
    DEVICES,
)
def test_matmul_broadcasts_and_promotes(data, broadcast, device):
    a, b = (data.draw(operands(s, domain=domains.quarters)) for s in broadcast.input_shapes)
    common = promoted(a.dtype, b.dtype)
    expected = widened(rounded(a.values, common)) @ widened(rounded(b.values, common))
    assert_matches(a.on(device) @ b.on(device), expected, common, EQUAL)


@examples(100)
@given(st.integers(-(2**62), 2**62), st.integers(-50, 50), st.integers(-9, 9).filter(bool), DEVICES)
def test_integer_arange_is_exact(start, distance, step, device):
    result = nd.arange(start, start + distance, step, device=device)
    assert_matches(result, list(range(start, start + distance, step)), "int64")
