import copy
import ctypes
import hashlib
import io
import math
import pickle
import struct
import weakref

import ndforge as nd
import numpy as np
import pytest
from support import DTYPES, NUMPY_DTYPES, bytes_of, sample_values


def read_only(values):
    array = np.array(values, dtype=np.float32)
    array.flags.writeable = False
    return nd.from_dlpack(array)


class TestAttributes:
    def test_describe_the_array(self, device):
        x = nd.zeros((2, 3, 4), dtype=nd.int16, device=device)
        assert (x.shape, x.strides, x.ndim, x.size) == ((2, 3, 4), (12, 4, 1), 3, 24)
        assert (x.dtype, x.itemsize, x.nbytes, x.device) == (nd.int16, 2, 48, device)
        assert (len(x), x.is_contiguous, x.is_read_only) == (2, True, False)
        assert isinstance(x, nd.Array)

    def test_a_view_has_its_own_strides(self):
        x = nd.slice(nd.permute_dims(nd.zeros((2, 6))), step=-2)
        assert (x.shape, x.strides, x.is_contiguous) == ((3, 2), (-2, 6), False)

    def test_cannot_be_set(self):
        with pytest.raises(AttributeError):
            nd.zeros(2).shape = (1, 2)

    def test_a_users_own_die_with_the_array(self):
        x, tag = nd.zeros(2), {"decay"}
        x.tag, reference = tag, weakref.ref(tag)
        assert vars(x) == {"tag": tag}
        del x, tag
        assert reference() is None

    def test_a_0d_array_has_no_length(self):
        with pytest.raises(TypeError, match="0-d"):
            len(nd.zeros(()))

    def test_a_weak_reference_dies_with_the_array(self):
        x = nd.zeros(2)
        reference = weakref.ref(x)
        assert reference() is x
        del x
        assert reference() is None


class TestDTypes:
    @pytest.mark.parametrize("name", NUMPY_DTYPES)
    def test_are_named_by_string_or_as_in_numpy(self, name):
        ours, theirs = getattr(nd, name), np.dtype(name)
        assert isinstance(ours, nd.DType)
        assert (ours.name, ours.itemsize) == (name, theirs.itemsize)
        for spelling in (ours, name, theirs, theirs.type):
            assert nd.zeros(1, dtype=spelling).dtype is ours

    @pytest.mark.parametrize("name", DTYPES)
    def test_are_named_as_in_pytorch(self, torch, name):
        x = nd.zeros(1, dtype=getattr(torch, name), device=torch.device("cpu"))
        assert (x.dtype.name, x.itemsize) == (name, getattr(torch, name).itemsize)

    def test_bfloat16_is_named_as_in_ml_dtypes(self, ml_dtypes):
        assert nd.zeros(1, dtype=ml_dtypes.bfloat16).dtype is nd.bfloat16

    @pytest.mark.parametrize("kind", [bool, int, float, complex])
    def test_pythons_types_mean_what_they_do_in_numpy(self, kind):
        assert nd.zeros(1, dtype=kind).dtype.name == np.dtype(kind).name

    @pytest.mark.parametrize("dtype", ["float33", np.dtype(">f4"), np.dtype("U3"), str, 3, []])
    def test_others_are_refused(self, dtype):
        with pytest.raises((TypeError, ValueError), match="dtype"):
            nd.zeros(1, dtype=dtype)

    def test_keep_their_identity_when_copied(self):
        assert pickle.loads(pickle.dumps(nd.bfloat16)) is nd.bfloat16
        assert copy.deepcopy(nd.int8) is nd.int8


class TestAsArray:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_lists_round_trip(self, dtype, device):
        x = nd.asarray(sample_values(dtype), dtype=dtype, device=device)
        assert (x.shape, x.dtype.name, x.device) == ((2, 3), dtype, device)
        assert x.tolist() == sample_values(dtype)

    @pytest.mark.parametrize(
        ("values", "dtype", "shape"),
        [
            (True, "bool", ()),
            (7, "int64", ()),
            (0.5, "float32", ()),
            (1j, "complex64", ()),
            ([True, 2], "int64", (2,)),
            ([1, 2.5], "float32", (2,)),
            (((1, 2.5), [True, 1j]), "complex64", (2, 2)),
            ([], "float32", (0,)),
            ([[], []], "float32", (2, 0)),
            (range(3), "int64", (3,)),
            ([np.arange(2), np.arange(2)], "int64", (2, 2)),
            (np.float64(0.1), "float64", ()),
            (np.int8(3), "int8", ()),
        ],
    )
    def test_infers_dtype_and_shape(self, values, dtype, shape):
        x = nd.asarray(values)
        assert (x.dtype.name, x.shape) == (dtype, shape)
        assert x.tolist() == np.array(values, dtype=dtype).tolist()

    @pytest.mark.parametrize("values", [[[1], [2, 3]], [1, [2]], [[1], 2], [[], [1]]])
    def test_refuses_ragged_lists(self, values):
        with pytest.raises(ValueError, match="ragged"):
            nd.asarray(values)

    @pytest.mark.parametrize("values", [None, "12", [1, None], ["1"], {1: 2}, object()])
    def test_refuses_what_is_not_a_number(self, values):
        with pytest.raises(TypeError, match="numbers"):
            nd.asarray(values)

    @pytest.mark.parametrize(("value", "dtype"), [(256, "uint8"), (-1, "uint64"), (2**64, "int64")])
    def test_refuses_an_integer_that_does_not_fit(self, value, dtype):
        with pytest.raises(ValueError, match=f"does not fit in {dtype}"):
            nd.asarray([0, value], dtype=dtype)

    def test_refuses_a_list_that_contains_itself(self):
        values = []
        values.append(values)
        with pytest.raises(ValueError, match="deeper"):
            nd.asarray(values)

    def test_copies_only_when_asked_or_forced(self):
        source = np.zeros(3, np.float32)
        shared = [nd.asarray(source), nd.asarray(source, dtype="float32", device="cpu", copy=False)]
        copies = [nd.asarray(source, copy=True), nd.asarray(source, dtype=nd.float64)]
        source[:] = 1
        assert [x.tolist() for x in shared] == [[1, 1, 1]] * 2
        assert [x.tolist() for x in copies] == [[0, 0, 0]] * 2

    def test_gives_back_an_array_that_already_fits(self):
        x = nd.zeros(2)
        assert nd.asarray(x) is x

    @pytest.mark.parametrize(
        ("source", "options"),
        [([1], {}), (np.zeros(1), {"dtype": "int8"}), (np.zeros(1), {"device": "cuda:0"})],
    )
    def test_refuses_a_forbidden_copy(self, source, options):
        with pytest.raises(ValueError, match="copy"):
            nd.asarray(source, copy=False, **options)


class TestScalars:
    @pytest.mark.parametrize(
        ("value", "dtype"),
        [(16_800_001, "int32"), (2**53 + 1, "int64"), (-(2**63), "int64"), (2**64 - 1, "uint64")]
        + [(v, "float64") for v in (0.1 + 0.2, 5e-324, -0.0, math.inf, -math.inf, math.nan)]
        + [(complex(0.1, -0.0), "complex128"), (True, "bool")],
    )
    def test_cross_exactly(self, value, dtype, device):
        for x in (
            nd.full((), value, dtype=dtype, device=device),
            nd.asarray([value], dtype=dtype, device=device),
            nd.init.Constant(value)(nd.empty(1, dtype=dtype, device=device)),
        ):
            assert repr(x.item()) == repr(value)

    def test_convert_to_pythons_numbers(self, device):
        x = nd.full((), -2.75, device=device)
        assert (float(x), int(x), bool(x), complex(x)) == (-2.75, -2, True, -2.75 + 0j)
        assert not nd.zeros((), device=device)

    @pytest.mark.parametrize("convert", [nd.Array.item, float, int, bool, complex])
    @pytest.mark.parametrize("size", [0, 2])
    def test_need_exactly_one_element(self, convert, size):
        with pytest.raises((TypeError, ValueError), match="element"):
            convert(nd.zeros(size))

    def test_tolist_reads_every_float16_as_numpy_does(self):
        every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
        np.testing.assert_array_equal(nd.asarray(every).tolist(), every.tolist())

    def test_tolist_follows_a_views_order(self, device):
        x = nd.asarray([[1, 2, 3], [4, 5, 6]], device=device)
        assert nd.slice(nd.permute_dims(x), step=-1).tolist() == [[3, 6], [2, 5], [1, 4]]


class TestText:
    @pytest.mark.parametrize(
        ("make", "expected"),
        [
            (lambda: nd.asarray([1.0, 2.0]), "Array([1., 2.], dtype=float32)"),
            (lambda: nd.asarray(3), "Array(3, dtype=int64)"),
            (lambda: nd.asarray([[1], [20]]), "Array([[ 1],\n       [20]], dtype=int64)"),
            (lambda: nd.zeros((0, 3)), "Array([], shape=(0, 3), dtype=float32)"),
            (lambda: nd.ones(1, device="cuda"), "Array([1.], dtype=float32, device='cuda:0')"),
            (
                lambda: nd.zeros(1001, dtype="int8"),
                "Array([0, 0, 0, ..., 0, 0, 0], shape=(1001,), dtype=int8)",
            ),
        ],
    )
    def test_repr(self, make, expected):
        assert repr(make()) == expected

    def test_str_is_the_values_alone(self):
        values = np.float32([[0.5, -1.25], [3, 100]])
        assert str(nd.asarray(values)) == np.array2string(values, separator=", ")


class TestNumPyConversion:
    @pytest.mark.parametrize("convert", [nd.Array.numpy, np.asarray])
    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    def test_shares_host_memory_in_any_layout(self, convert, dtype):
        source = np.array(sample_values(dtype), dtype)
        view = convert(nd.slice(nd.permute_dims(source), step=-1))
        np.testing.assert_array_equal(view, source.T[::-1], strict=True)
        view[0, 0] = 1
        assert source[0, 2] == 1

    @pytest.mark.parametrize("convert", [nd.Array.numpy, np.asarray])
    def test_shares_bfloat16(self, convert, ml_dtypes):
        x = nd.asarray([[0.5, 2], [3, 4]], dtype=nd.bfloat16)
        view = convert(nd.slice(x, axis=1, step=-1))
        assert view.dtype == ml_dtypes.bfloat16
        view[0, 0] = 7
        assert x.tolist() == [[0.5, 7], [3, 4]]

    def test_takes_bfloat16(self, ml_dtypes):
        x = nd.asarray(np.array([0.5, -3], ml_dtypes.bfloat16))
        assert (x.dtype, x.tolist()) == (nd.bfloat16, [0.5, -3])

    def test_copies_from_a_gpu(self):
        x = nd.ones(2, device="cuda")
        x.numpy()[:] = 5
        assert x.numpy().tolist() == [1, 1]
        with pytest.raises(ValueError, match="copy"):
            np.asarray(x, copy=False)

    def test_array_method_obeys_dtype_and_copy(self):
        x = nd.ones(2)
        assert x.__array__(np.float64).dtype == np.float64
        assert not np.shares_memory(x.__array__(copy=True), x.numpy())
        assert np.shares_memory(x.__array__(copy=False), x.numpy())

    def test_stays_read_only(self):
        assert not read_only([1]).numpy().flags.writeable


class TestBuffer:
    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    def test_matches_numpys(self, dtype):
        source = np.array(sample_values(dtype), dtype)[:, ::-2]
        ours, theirs = memoryview(nd.from_dlpack(source)), memoryview(source)
        for field in ("format", "itemsize", "shape", "strides", "nbytes", "readonly"):
            assert getattr(ours, field) == getattr(theirs, field)
        assert ours.tobytes() == source.tobytes()

    @pytest.mark.parametrize("shape", [(), (0, 3)])
    def test_has_the_shape_of_a_0d_or_empty_array(self, shape):
        assert memoryview(nd.zeros(shape)).shape == shape

    def test_can_be_written_and_keeps_the_array_alive(self):
        x = nd.zeros(2)
        io.BytesIO(struct.pack("2f", 1, 2)).readinto(memoryview(x))
        view = (ctypes.c_float * 2).from_buffer(x)
        del x
        nd.full(2, 9.0)
        assert list(view) == [1, 2]

    def test_is_refused_to_a_writer_if_read_only(self):
        with pytest.raises(TypeError, match="read-write"):
            io.BytesIO(bytes(4)).readinto(memoryview(read_only([1])))

    @pytest.mark.parametrize(
        ("make", "cause"),
        [
            (lambda: nd.zeros(2), r"no dtype; pass memoryview\(x\)"),
            (lambda: memoryview(nd.permute_dims(nd.zeros((2, 3)))), "contiguous"),
            (lambda: nd.zeros(2, dtype=nd.bfloat16), "bfloat16"),
            (lambda: nd.zeros(2, device="cuda"), "GPU"),
        ],
    )
    def test_is_refused_if_it_would_mislead(self, make, cause):
        with pytest.raises(BufferError, match=cause):
            hashlib.sha256(make())


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy]
    + [lambda x, protocol=p: pickle.loads(pickle.dumps(x, protocol)) for p in (2, 5)],
    ids=["copy", "deepcopy", "pickle2", "pickle5"],
)
class TestCopies:
    def test_are_equal_and_independent(self, duplicate, device):
        for dtype in DTYPES:
            x = nd.permute_dims(nd.asarray(sample_values(dtype), dtype=dtype, device=device))
            expected = bytes_of(x)
            y = duplicate(x)
            nd.zeros(out=x)
            assert (y.shape, y.dtype, y.device) == ((3, 2), x.dtype, device)
            assert bytes_of(y) == expected

    @pytest.mark.parametrize("shape", [(), (0, 3)])
    def test_keep_a_0d_or_empty_shape(self, duplicate, shape):
        assert duplicate(nd.ones(shape)).shape == shape

    def test_are_writable(self, duplicate):
        assert nd.ones(out=duplicate(read_only([5]))).tolist() == [1]
