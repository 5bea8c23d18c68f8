"""Array's operators, methods and protocols reach the right op, and behave as NumPy's do."""

import operator
import sys

import ndforge as nd
import numpy as np
import pytest

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]


def operands(name):
    """Two arrays on which the operator is exact, and depends on their order if it can."""
    dtype = np.int32 if name in BITWISE else np.float32
    return np.array([[4, 1], [2, 8]], dtype), np.array([[2, 4], [2, 1]], dtype)


def ours(array, device="cpu"):
    return nd.asarray(array, device=device, copy=True)


def assert_same(actual, expected):
    assert type(actual) is nd.Array
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


class TestOperators:
    @pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE, *COMPARISONS])
    def test_take_an_array_or_a_number_on_either_side(self, name, device):
        apply, (a, b) = getattr(operator, f"__{name}__"), operands(name)
        assert_same(apply(ours(a, device), ours(b, device)), apply(a, b))
        for number in (2, a.dtype.type(2)):
            assert_same(apply(ours(a, device), number), apply(a, number))
            assert_same(apply(number, ours(b, device)), apply(number, b))

    @pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE, *COMPARISONS, "matmul"])
    def test_give_our_array_beside_one_of_numpys(self, name):
        apply, (a, b) = getattr(operator, f"__{name}__"), operands(name)
        assert_same(apply(ours(a), b), apply(a, b))
        assert_same(apply(a, ours(b)), apply(a, b))

    @pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE, "matmul"])
    def test_in_place_ones_write_the_left_operand(self, name):
        apply, (a, b) = getattr(operator, f"__i{name}__"), operands(name)
        x, theirs = ours(a), a.copy()
        assert apply(x, ours(b)) is x
        assert apply(theirs, ours(b)) is theirs
        apply(a, b)
        assert_same(x, a)
        assert_same(x, theirs)

    def test_in_place_ones_change_neither_kind_nor_shape(self):
        x = nd.asarray([1, 2])
        with pytest.raises(TypeError, match="int64"):
            x += 0.5
        with pytest.raises(ValueError, match=r"\(3, 2\)"):
            x += nd.ones(3, 2, dtype=nd.int64)
        assert x.tolist() == [1, 2]

    @pytest.mark.parametrize("apply", [operator.neg, operator.pos, operator.invert, abs])
    def test_unary_ones_give_a_new_array(self, apply):
        a = np.int16([-3, 0, 5])
        result = apply(nd.asarray(a))
        assert_same(result, apply(a))
        assert not nd.shares_storage(result, a)

    def test_divmod_gives_both_results(self):
        assert [part.tolist() for part in divmod(nd.asarray([7, -7]), 2)] == [[3, -4], [1, 1]]
        assert [part.tolist() for part in divmod(7, nd.asarray([-2]))] == [[-4], [-1]]

    def test_a_numpy_scalar_has_a_dtype_and_a_python_number_has_none(self):
        x = nd.ones(1)
        assert (x * 2.0).dtype is nd.float32
        assert (x * np.float64(2)).dtype is (np.float64(2) * x).dtype is nd.float64

    def test_an_unknown_operand_gets_its_turn(self):
        class Other:
            def __radd__(self, _left):
                return "theirs"

        x = nd.ones(2)
        assert x + Other() == "theirs"
        assert operator.eq(x, None) is False
        for use in (lambda: x + "1", lambda: x < None, lambda: pow(x, 2, 3), lambda: x == [1, 1]):
            with pytest.raises(TypeError):
                use()

    def test_run_no_python_code(self):
        x, called = nd.ones(2, 2), []
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
        try:
            x[0] = (-x + 1)[1:, ::-1].T.exp_().sum() < len(x)
        finally:
            sys.setprofile(None)
        assert called == []

    def test_leak_nothing(self, no_collector):
        x = nd.ones(2, 2)
        before = nd.memory_stats()["live_arrays"], sys.getrefcount(x), sys.getrefcount(nd.Array)
        x[[0]] = [1, 2]
        x += (x * np.float32(2))[[1, 0]].reshape(1, 4).split(2, 1)[0] + nd.stack(list(x))
        after = nd.memory_stats()["live_arrays"], sys.getrefcount(x), sys.getrefcount(nd.Array)
        assert after == before


class TestNumpysFunctions:
    def test_give_numpys_results(self, device):
        a = np.float32([[1, 2], [3, 5]])
        for use in (np.sin, np.mean, np.std, np.sum, np.add.reduce, lambda v: np.stack([v, v])):
            result = use(ours(a, device))
            assert type(result) is type(use(a))
            np.testing.assert_array_equal(result, use(a))

    def test_write_to_the_cpu_only(self):
        x = nd.zeros(2)
        np.negative([1, 2], out=x)
        assert x.tolist() == [-1, -2]
        with pytest.raises(ValueError, match="read-only"):
            np.negative([1, 2], out=x.to("cuda"))


class TestIndexing:
    @pytest.mark.parametrize(
        "key",
        [
            *(-1, np.int8(1), (), ..., None, True, np.False_, [], [1, 0, 1], [True, False]),
            *(range(2), np.s_[::-1, 1:], np.s_[: 10**30], np.s_[..., None, [[0], [2]]]),
            (np.array([0, 1]), (2, 0)),
        ],
        ids=repr,
    )
    def test_a_key_means_what_it_does_in_numpy(self, key, device):
        a = np.arange(6, dtype=np.float32).reshape(2, 3)
        x = ours(a, device)
        parts = key if isinstance(key, tuple) else (key,)
        on_device = tuple(ours(p, device) if isinstance(p, np.ndarray) else p for p in parts)
        assert_same(x[on_device], a[key])
        x[on_device] = a[key] = -1
        assert_same(x, a)

    def test_a_list_is_a_value_or_indices(self, device):
        x = nd.zeros(3, dtype=nd.float64, device=device)
        x[1:] = [0.1, 0.2]
        assert x.take([2, 1]).tolist() == [0.2, 0.1]

    def test_a_long_key_or_list_fits(self):
        assert nd.ones((1,) * 20)[(slice(None),) * 20].ndim == 20
        assert nd.concat([nd.full(1, i) for i in range(100)]).tolist() == list(range(100))

    @pytest.mark.parametrize("key", [2, 10**30, 0.5, "0", (0, 0), [0.5]], ids=repr)
    def test_a_bad_key_raises(self, key):
        with pytest.raises((IndexError, TypeError) if key == [0.5] else IndexError):
            nd.zeros(2)[key]

    def test_elements_cannot_be_deleted(self):
        with pytest.raises(TypeError, match="delete"):
            del nd.zeros(2)[0]


class TestProtocols:
    def test_iteration_gives_views_of_the_rows(self):
        x = nd.zeros(2, 2)
        for value, row in enumerate(x):
            row += value
        assert [row.tolist() for row in reversed(x)] == [[1, 1], [0, 0]]
        with pytest.raises(TypeError, match="0-d"):
            iter(x[0, 0])

    def test_in_looks_at_every_element(self):
        x = nd.asarray([[1, 2], [3, 4]])
        assert [value in x for value in (4, 4.0, 5, "4")] == [True, True, False, False]

    def test_only_a_0d_integer_is_an_index(self):
        assert "abc"[nd.asarray(1)] == "b"
        assert nd.zeros(nd.asarray(2)).shape == (2,)
        for value in (1.0, True, [1]):
            with pytest.raises(TypeError, match="0-d array of integers"):
                operator.index(nd.asarray(value))

    def test_only_a_0d_array_takes_a_format(self):
        x = nd.asarray([0.25, 1])
        assert f"{x[0]:.3f} {x}" == f"0.250 {x!s}"
        with pytest.raises(TypeError, match="0-d"):
            format(x, ".3f")

    def test_an_array_is_unhashable(self):
        with pytest.raises(TypeError, match="unhashable"):
            hash(nd.zeros(1))

    def test_the_namespace_is_the_package(self):
        assert nd.zeros(1).__array_namespace__() is nd


class TestMethods:
    def test_an_in_place_twin_writes_and_returns_its_array(self, device):
        x = nd.asarray([1.0, 4.0], device=device)
        bound = x.sqrt_
        assert bound().add_(x, alpha=2).clip_(max=5) is x
        assert x.tolist() == [3, 5]
        with pytest.raises(TypeError, match="unknown argument 'out'"):
            x.exp_(out=x)

    def test_fills_write_and_return_their_array(self, device):
        x = nd.empty(2, 2, dtype=nd.float64, device=device).T
        assert x.fill_(0.1).tolist() == [[0.1, 0.1]] * 2
        assert x.zero_().tolist() == [[0, 0]] * 2
        assert x.copy_(np.int8([1, 2])).tolist() == [[1, 2]] * 2
        for fill, draw in ((x.uniform_, nd.random.uniform), (x.normal_, nd.random.normal)):
            assert fill(2, 3, nd.Generator(1)) is x
            assert x.tolist() == draw(2, 3, (2, 2), x.dtype, generator=nd.Generator(1)).tolist()

    @pytest.mark.parametrize("create", [nd.zeros, nd.ones, nd.empty, nd.rand, nd.randn])
    def test_sizes_come_together_or_separately(self, create):
        for sizes in [((2, 3),), (2, 3), (np.int64(2), 3)]:
            for x in (create(*sizes, dtype=nd.float16), create(*sizes, nd.float16)):
                assert (x.shape, x.dtype) == ((2, 3), nd.float16)

    def test_rand_and_randn_are_the_standard_distributions(self):
        for short, full in ((nd.rand, nd.random.uniform), (nd.randn, nd.random.normal)):
            expected = full(0, 1, (2, 3), generator=nd.Generator(5))
            assert short(2, 3, generator=nd.Generator(5)).tolist() == expected.tolist()

    def test_views_match_numpys(self):
        a = (np.arange(24) * (1 + 2j)).reshape(2, 3, 4)
        for name in ("T", "mT", "real", "imag"):
            assert_same(getattr(nd.asarray(a), name), getattr(a, name))
        assert_same(nd.asarray(a).reshape(4, -1).transpose(1, 0), a.reshape(4, -1).T)

    @pytest.mark.parametrize("cuts", [2, np.int64(2), [3], np.array([1, 2])], ids=repr)
    def test_split_takes_a_count_or_indices(self, cuts):
        a = np.arange(8).reshape(2, 4)
        for part, expected in zip(nd.split(ours(a), cuts, 1), np.split(a, cuts, 1), strict=True):
            assert_same(part, expected)

    def test_where_is_a_method_of_the_condition(self):
        a, b = np.array([5, 6]), np.array([7, 8])
        assert_same((ours(a) > 5).where(a, b), np.where(a > 5, a, b))
        assert_same((ours(a) > 5).where(1, b), np.where(a > 5, 1, b))

    @pytest.mark.parametrize("dtype", ["float32", "bool"])
    @pytest.mark.parametrize("make", [np.asarray, nd.asarray], ids=["numpy", "ours"])
    def test_where_refuses_pytorchs_order_of_arguments(self, dtype, make):
        x, y = nd.ones(2, dtype=dtype), nd.zeros(2, dtype=dtype)
        with pytest.raises(TypeError, match=r"write ndforge\.where\(condition, x, y\)"):
            x.where(make([False, True]), y)

    def test_to_takes_a_device_or_a_dtype(self):
        x = nd.ones(2)
        assert x.to("cuda").device == "cuda:0"
        assert x.to(nd.int8).dtype is x.to("int8").dtype is x.to("cuda", np.int8).dtype is nd.int8
        assert nd.shares_storage(x.to("cpu"), x)

    def test_a_view_knows_its_buffer(self):
        x = nd.zeros(3, 4, dtype=nd.int16)
        assert x[1:, 2:].storage_offset == 6
        assert nd.shares_storage(x[0], x[2])
        assert not nd.shares_storage(x, x.copy())
        assert nd.same_shape(x, np.ones((3, 4)))
        assert not nd.same_shape(x, x[:1])

    def test_asarrays_follows_the_leftmost_array(self, device):
        x, y = nd.ones(2, dtype=nd.float16, device=device), nd.ones(2)
        number, same_x, same_y = nd.asarrays(3, x, y)
        assert (number.tolist(), number.dtype, number.device) == (3, nd.float16, device)
        assert same_x is x
        assert same_y is y
        assert [a.dtype for a in nd.asarrays(1, 2.0)] == [nd.int64, nd.float32]
        assert nd.asarrays(2, conversion=nd.zeros)[0].tolist() == [0, 0]

    def test_asarrays_leaves_numbers_constant(self):
        x, number = nd.asarrays(nd.ones(2, requires_grad=True), 2.0)
        assert (x.requires_grad, number.requires_grad) == (True, False)
