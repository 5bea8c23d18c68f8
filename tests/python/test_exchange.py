"""Exchange with real NumPy, PyTorch and JAX, in both directions."""

import contextlib
import ctypes
import gc
import sys
import weakref

import ndforge as nd
import numpy as np
import pytest
from support import DTYPES, NORMALS_OF_42, NUMPY_DTYPES, run_python, sample_values

ODD_SHAPES = pytest.mark.parametrize("shape", [(), (0, 3)])


def normals(shape, dtype):
    return nd.random.normal(shape=shape, dtype=dtype, generator=nd.Generator(42)).tolist()


def assert_shared(ours, theirs, dtype):
    assert (ours.dtype.name, str(theirs.dtype).removeprefix("torch.")) == (dtype, dtype)
    assert ours.tolist() == theirs.tolist() == sample_values(dtype)
    nd.zeros(out=ours)
    assert theirs.tolist() == [[0, 0, 0], [0, 0, 0]]
    theirs[1, 2] = 1
    assert ours.tolist() == [[0, 0, 0], [0, 0, 1]]


class TestNumPy:
    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    def test_import_shares_memory(self, dtype):
        theirs = np.array(sample_values(dtype), dtype, order="F")
        assert_shared(nd.from_dlpack(theirs), theirs, dtype)

    @pytest.mark.parametrize("dtype", NUMPY_DTYPES)
    def test_export_shares_memory(self, dtype):
        ours = nd.asarray(sample_values(dtype), dtype=dtype)
        assert_shared(ours, np.from_dlpack(ours), dtype)

    @ODD_SHAPES
    def test_odd_shapes_round_trip(self, shape):
        theirs = np.ones(shape, bool)
        np.testing.assert_array_equal(np.from_dlpack(nd.from_dlpack(theirs)), theirs, strict=True)

    @pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
    def test_a_strided_fill_leaves_the_gaps_alone(self, dtype):
        whole = np.full((6, 5), 9, dtype)
        view = whole[::-2].T
        assert nd.random.normal(out=view, generator=nd.Generator(42)) is view
        assert view.tolist() == normals((5, 3), dtype)
        assert (whole[::2] == 9).all()

    def test_a_bfloat16_array_is_filled(self, ml_dtypes):
        out = np.zeros(4, ml_dtypes.bfloat16)
        assert nd.random.normal(out=out, generator=nd.Generator(42)) is out
        assert out.tolist() == NORMALS_OF_42.astype(ml_dtypes.bfloat16).tolist()

    @pytest.mark.parametrize(
        ("out", "error", "message"),
        [
            (np.frombuffer(bytes(8), np.float32), ValueError, "read-only"),
            (np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,)), ValueError, "out"),
            (np.zeros(2, ">f4"), BufferError, "byte order"),
            (np.zeros(9, np.uint8)[1:].view(np.float32), BufferError, "aligned"),
            (np.zeros(2, np.int32), TypeError, "int32"),
        ],
    )
    def test_an_unfit_output_is_refused(self, out, error, message):
        with pytest.raises(error, match=message):
            nd.random.normal(out=out)
        assert not out.any()

    @pytest.mark.parametrize(
        "awkward",
        [
            np.array([[1, 2], [3, 4]], ">f4").T,
            np.array([1 + 2j, 3], ">c16"),
            np.array(7, ">i2"),
            np.frombuffer(b"\0" + np.float64([1, 2]).tobytes(), np.float64, offset=1),
            np.array([(1, 0), (2, 0)], [("value", "f4"), ("flag", "u1")])["value"],
        ],
        ids=["big-endian", "complex", "0-d", "unaligned", "packed"],
    )
    def test_an_array_that_dlpack_cannot_describe_is_copied(self, awkward):
        for convert in (nd.asarray, nd.copy, lambda x: nd.from_dlpack(x, copy=True)):
            x = convert(awkward)
            assert (x.dtype.name, x.tolist()) == (awkward.dtype.name, awkward.tolist())
            assert not x.is_read_only
        assert (nd.ones((), "int8") * awkward).tolist() == awkward.tolist()
        assert nd.permute_dims(awkward).is_read_only  # A write would not reach the original.
        with pytest.raises(ValueError, match="copy is False"):
            nd.asarray(awkward, copy=False)
        with pytest.raises(BufferError):
            nd.from_dlpack(awkward)

    def test_a_big_endian_buffer_is_copied(self):
        x = nd.asarray(memoryview(np.array([[1, 2, 3], [4, 5, 6]], ">i4")))
        assert (x.dtype, x.tolist()) == (nd.int32, [[1, 2, 3], [4, 5, 6]])

    @pytest.mark.parametrize(
        "use",
        [
            nd.asarray,
            nd.from_dlpack,
            nd.sum,
            nd.zeros,
            lambda m: nd.asarray([m, m]),
            lambda m: nd.asarray(list(m)),
            lambda m: nd.ones(2) + m,
            lambda m: np.add(m, nd.ones(2)),
            lambda m: nd.concat([m]),
            lambda m: nd.ones(2)[m],
            lambda m: nd.ones(2).__setitem__(..., m),
            lambda m: nd.ones(out=m),
            lambda m: nd.ones(2, requires_grad=True).backward(m),
            lambda m: nd.prepare(nd.exp).run([m]),
            lambda m: nd.init.Rules().apply({"bias": m}),
            lambda m: nd.optim.SGD([nd.ones(2)]).step([m]),
            lambda m: nd.save("absent/never.npy", m),
        ],
    )
    @pytest.mark.parametrize("kind", [np.ma.MaskedArray, type("Derived", (np.ma.MaskedArray,), {})])
    def test_a_masked_array_is_refused(self, use, kind):
        with pytest.raises(TypeError, match="lose its mask"):
            use(kind([0, 1], mask=[False, True]))


class TestPyTorch:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_import_shares_memory(self, torch, dtype):
        theirs = torch.tensor(sample_values(dtype), dtype=getattr(torch, dtype))
        assert_shared(nd.from_dlpack(theirs), theirs, dtype)

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_export_shares_memory(self, torch, dtype):
        ours = nd.asarray(sample_values(dtype), dtype=dtype)
        assert_shared(ours, torch.from_dlpack(ours), dtype)

    def test_legacy_capsules_share_memory(self, torch):
        theirs = torch.tensor(sample_values("float32"))
        ours = nd.from_dlpack(torch.utils.dlpack.to_dlpack(theirs))
        assert_shared(ours, torch.from_dlpack(ours.__dlpack__()), "float32")
        assert theirs.sum() == 1

    @ODD_SHAPES
    def test_odd_shapes_round_trip(self, torch, shape):
        theirs = torch.ones(shape, dtype=torch.bfloat16)
        torch.testing.assert_close(torch.from_dlpack(nd.from_dlpack(theirs)), theirs)
        assert nd.zeros(out=theirs).sum() == 0

    def test_a_reversed_view_is_copied_only_on_request(self, torch):
        x = nd.asarray([1, 2, 3])[::-1]
        assert torch.from_dlpack(x, copy=True).tolist() == [3, 2, 1]
        with pytest.raises(BufferError, match="copy=True"):
            torch.from_dlpack(x)

    def test_a_reversed_axis_of_one_element_is_shared(self, torch):
        x = nd.zeros(1, 2)
        torch.from_dlpack(x[::-1])[0, 1] = 5
        assert x.tolist() == [[0, 5]]

    def test_read_only_memory_cannot_be_written_through_an_export(self, torch):
        constant = bytes(4)
        torch.from_dlpack(nd.asarray(np.frombuffer(constant, np.uint8))).fill_(1)
        assert list(constant) == [0] * 4

    @pytest.mark.parametrize("dtype", ["int64", "uint8", "float32"])
    def test_asarray_does_not_misread_the_bytes(self, torch, dtype):
        with pytest.raises((BufferError, RuntimeError), match=r"buffer|from_dlpack"):
            torch.asarray(nd.zeros(4, 2, dtype=dtype))

    @pytest.mark.parametrize("use", [nd.from_dlpack, nd.asarray])
    def test_an_import_keeps_the_memory_that_a_parameter_leaves(self, torch, use):
        model, memory = torch.nn.Linear(2, 2).requires_grad_(False), np.ones((2, 2), np.float32)
        model.weight.data = torch.from_numpy(memory)
        is_alive = weakref.ref(memory)
        ours = use(model.weight)
        del memory
        model.half()
        assert is_alive() is not None
        assert ours.tolist() == [[1, 1], [1, 1]]

    @pytest.mark.usefixtures("torch")
    def test_an_export_is_released_after_a_subinterpreter_has_run(self):
        printed = run_python("""
            import sys, weakref
            import ndforge as nd, numpy as np, torch

            name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
            interpreters = __import__(name)
            interpreters.destroy(interpreters.create())
            memory = np.ones(4)
            is_alive = weakref.ref(memory)
            tensor = torch.from_dlpack(nd.from_dlpack(memory))
            del memory, tensor
            nd.from_dlpack(np.ones(1))
            print(is_alive())
        """)
        assert printed == "None"

    @pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
    def test_a_strided_fill_leaves_the_gaps_alone(self, torch, dtype):
        whole = torch.full((6, 5), 9, dtype=getattr(torch, dtype))
        view = whole[1::2].T
        assert nd.random.normal(out=view, generator=nd.Generator(42)) is view
        assert view.tolist() == normals((5, 3), dtype)
        assert (whole[::2] == 9).all()

    @pytest.mark.parametrize(
        "fill",
        [
            lambda t: nd.random.uniform(out=t),
            nd.init.Xavier(),
            lambda t: nd.init.Rules().apply({"weight": t}),
        ],
    )
    def test_autograd_notices_a_fill(self, torch, fill):
        weight = torch.nn.Parameter(torch.ones(2, 2))
        loss = (weight * weight).sum()
        fill(weight)
        assert weight.requires_grad
        assert weight.is_leaf
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    def test_reading_or_failing_leaves_the_version_alone(self, torch):
        tensor = torch.ones(2, requires_grad=True)
        assert nd.copy(tensor).tolist() == [1, 1]
        with pytest.raises(ValueError, match="scale"):
            nd.random.normal(scale=-1, out=tensor)
        assert tensor._version == 0

    def test_an_inference_tensor_is_filled(self, torch):
        with torch.inference_mode():
            assert nd.ones(out=torch.zeros(2)).tolist() == [1, 1]

    @pytest.mark.parametrize("view", [nd.slice, nd.permute_dims, lambda t: nd.reshape(t, -1)])
    def test_a_view_keeps_the_tensor_alive(self, torch, view):
        memory = np.ones(3)
        is_alive = weakref.ref(memory)
        ours = view(torch.from_numpy(memory))
        del memory
        assert is_alive() is not None
        del ours
        assert is_alive() is None

    @pytest.mark.parametrize(
        ("make", "message"),
        [
            (lambda torch: torch.zeros(2, device="meta"), "(?i)meta"),
            (lambda torch: torch.zeros(2).to_sparse(), "(?i)sparse|strided|storage"),
            (lambda torch: torch.zeros(2, dtype=torch.float8_e4m3fn), "dtype"),
            (lambda torch: torch.zeros(2, dtype=torch.complex64).conj(), "conj"),
            (lambda torch: torch.zeros(2, dtype=torch.complex64).conj().imag, "neg"),
        ],
    )
    @pytest.mark.parametrize("use", [nd.from_dlpack, lambda t: nd.ones(out=t)], ids=["in", "out"])
    def test_an_unfit_tensor_is_refused(self, torch, use, make, message):
        with pytest.raises((BufferError, ValueError, RuntimeError), match=message):
            use(make(torch))

    @pytest.mark.usefixtures("torch")
    def test_a_tensor_whose_storage_was_freed_is_refused(self):
        """FSDP leaves its parameters so between uses. With an offset, their address is not null."""
        printed = run_python("""
            import torch
            import ndforge as nd

            tensor = torch.ones(8)[4:]
            tensor.untyped_storage().resize_(0)
            for use in (nd.from_dlpack, lambda t: nd.ones(out=t)):
                try:
                    use(tensor).tolist()
                except (BufferError, ValueError, RuntimeError):
                    print("refused")
        """)
        assert printed.split() == ["refused", "refused"]


class TestJax:
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_import_shares_memory_for_reading(self, jax, dtype):
        theirs = jax.device_put(np.array(sample_values(dtype), dtype))
        ours = nd.from_dlpack(theirs)
        assert (ours.dtype.name, ours.tolist()) == (dtype, sample_values(dtype))
        assert ours.numpy().ctypes.data == theirs.unsafe_buffer_pointer()
        assert ours.is_read_only

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_export_shares_memory(self, jax, dtype):
        ours = nd.asarray(sample_values(dtype), dtype=dtype)
        theirs = jax.dlpack.from_dlpack(ours)
        assert (theirs.dtype.name, theirs.tolist()) == (dtype, sample_values(dtype))
        assert ours.numpy().ctypes.data == theirs.unsafe_buffer_pointer()

    @ODD_SHAPES
    def test_odd_shapes_cross(self, jax, shape):
        theirs = jax.dlpack.from_dlpack(nd.ones(shape))
        assert theirs.shape == nd.from_dlpack(theirs).shape == shape

    def test_an_array_is_never_written(self, jax):
        theirs = jax.device_put(np.zeros(2))
        with pytest.raises(ValueError, match="read-only"):
            nd.ones(out=theirs)
        assert theirs.tolist() == [0, 0]


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_uint * 7),
        ("in_use", ctypes.c_uint),
        ("after", ctypes.c_uint * 2),
    )


def memory_in_use():
    """Bytes from malloc and blocks from Python. Unlike resident size, these show a small leak."""
    mallinfo = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo", ctypes.CDLL(None)))
    return mallinfo().in_use + 16 * sys.getallocatedblocks()


def assert_no_leak(work, repeats):
    def measure(count):
        for _ in range(count):
            work()
        gc.collect(1)
        return memory_in_use(), nd.memory_stats()["live_arrays"]

    bytes_before, arrays_before = measure(1000)
    bytes_after, arrays_after = measure(repeats)
    assert arrays_after == arrays_before
    # No allocation is smaller than 16 bytes.
    assert bytes_after - bytes_before < 4 * repeats


@pytest.mark.usefixtures("no_collector")
class TestLeaks:
    """A round trip is two exchanges. Its source is new, so that a lost reference loses memory."""

    def test_a_million_exchanges_with_numpy(self):
        assert_no_leak(lambda: nd.from_dlpack(np.from_dlpack(nd.empty(4))), 500_000)

    def test_a_million_exchanges_with_pytorch(self, torch):
        assert_no_leak(lambda: nd.from_dlpack(torch.from_dlpack(nd.empty(4))), 500_000)

    def test_a_million_exchanges_with_jax(self, jax):
        assert_no_leak(lambda: nd.from_dlpack(jax.dlpack.from_dlpack(nd.empty(4))), 500_000)

    def test_fills(self, torch):
        assert_no_leak(lambda: (nd.ones(out=np.empty(4)), nd.ones(out=torch.empty(4))), 20_000)

    def test_conversions_dropped_capsules_and_errors(self):
        def work():
            x = nd.asarray([[1.5, 2]], dtype="float64")
            x.__dlpack__(), x.__dlpack__(max_version=(1, 0), copy=True), memoryview(x)
            x.tolist(), x.numpy(), x.shape, repr(x), nd.Generator(1).named("a").state
            with contextlib.suppress(ValueError):
                nd.random.normal(scale=-1, out=np.empty(2))

        assert_no_leak(work, 10_000)
