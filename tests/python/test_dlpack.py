"""The DLPack protocol itself, against producers and consumers made by hand."""

import ctypes
import datetime

import ndforge as nd
import numpy as np
import pytest
from dlpack_by_hand import (
    CPU,
    CUDA,
    IS_COPIED,
    LEGACY,
    OPENCL,
    READ_ONLY,
    VERSIONED,
    OldProducer,
    Producer,
    consume,
    export,
    name_of,
)
from support import DTYPES, bytes_of, run_python, sample_values

CAPSULE_KINDS = pytest.mark.parametrize("max_version", [None, (1, 0)], ids=["legacy", "versioned"])


class TestImport:
    @pytest.mark.parametrize("is_legacy", [False, True])
    @pytest.mark.parametrize(
        ("layout", "expected"),
        [
            ({"shape": (4,), "strides": (-1,), "byte_offset": 12}, [3, 2, 1, 0]),
            ({"shape": (4,), "byte_offset": 8}, [2, 3, 4, 5]),
            ({"shape": (1,), "byte_offset": 4}, [1]),
            ({"shape": (2, 3)}, [[0, 1, 2], [3, 4, 5]]),
            ({"shape": (2, 2), "strides": (0, 5)}, [[0, 5], [0, 5]]),
            ({"shape": (), "byte_offset": 20}, 5),
            ({"shape": (0, 3), "data": None}, []),
        ],
    )
    def test_reads_any_layout(self, layout, expected, is_legacy):
        x = nd.from_dlpack(Producer(**layout, is_legacy=is_legacy))
        assert (x.shape, x.tolist()) == (layout["shape"], expected)

    @pytest.mark.parametrize(
        ("fault", "error", "message"),
        [
            ({"major": 2}, BufferError, "version 2"),
            ({"device_type": OPENCL}, BufferError, "device type 4"),
            ({"lanes": 4}, BufferError, "4 lanes"),
            ({"bits": 8}, BufferError, "8 bits"),
            ({"shape": (2,), "byte_offset": 1}, BufferError, "aligned"),
            ({"shape": (-1,)}, ValueError, "-1"),
            ({"data": None}, ValueError, "NULL"),
        ],
    )
    @pytest.mark.parametrize("use", [nd.from_dlpack, lambda x: nd.ones(out=x)], ids=["in", "out"])
    def test_a_rejected_tensor_is_deleted_once(self, use, fault, error, message):
        producer = Producer(**fault)
        with pytest.raises(error, match=message):
            use(producer)
        assert producer.deletions == 1

    @pytest.mark.parametrize("is_legacy", [False, True])
    def test_the_deleter_runs_once_after_the_last_view_and_export(self, is_legacy):
        producer = Producer(is_legacy=is_legacy)
        holders = [nd.from_dlpack(producer.capsule())]
        holders += [nd.slice(holders[0], start=1), holders[0].__dlpack__(), memoryview(holders[0])]
        while holders:
            assert producer.deletions == 0
            del holders[0]
        assert producer.deletions == 1

    def test_an_output_is_released_when_the_call_ends(self):
        producer = Producer()
        assert nd.ones(out=producer) is producer
        assert (list(producer.values), producer.deletions) == ([1] * 6, 1)

    def test_an_old_producer_cannot_say_it_is_writable_but_its_caller_can(self):
        assert nd.from_dlpack(OldProducer()).is_read_only
        assert not nd.from_dlpack(OldProducer().capsule()).is_read_only

    def test_asks_for_a_versioned_tensor_on_our_stream(self):
        on_cpu, on_gpu = Producer(), Producer((0,), device_type=CUDA, data=None)
        assert (nd.from_dlpack(on_cpu).device, nd.from_dlpack(on_gpu).device) == ("cpu", "cuda:0")
        assert on_cpu.requests[0]["max_version"][0] == 1
        assert on_cpu.requests[0].get("stream") is None
        assert on_gpu.requests[0]["stream"] == 1

    def test_a_producers_copy_is_refused_if_copy_is_false(self):
        for convert, error in ((nd.from_dlpack, BufferError), (nd.asarray, ValueError)):
            producer = Producer(flags=IS_COPIED)
            with pytest.raises(error, match="copy is False"):
                convert(producer, copy=False)
            assert producer.deletions == 1

    def test_a_producer_on_another_kind_of_device_is_asked_for_a_copy(self, device):
        class Elsewhere(Producer):
            def __dlpack_device__(self):
                return OPENCL, 0

        producer = Elsewhere(flags=IS_COPIED)
        x = nd.from_dlpack(producer, device=device)
        assert producer.requests[0]["dl_device"] == (CPU, 0)
        assert (x.device, x.is_read_only, x.tolist()) == (device, False, [0, 1, 2, 3, 4, 5])

    @pytest.mark.parametrize("convert", ["from_dlpack", "asarray"])
    def test_a_cuda_producer_copies_to_the_cpu_with_no_add_on(self, convert):
        source = f"""
            import os
            os.environ["NDFORGE_CUDA_LIBRARY"] = "absent.so"
            import ndforge as nd
            from dlpack_by_hand import CPU, CUDA, IS_COPIED, Producer

            class OnGpu:
                def __dlpack_device__(self):
                    return CUDA, 0

                def __dlpack__(self, dl_device=None, **request):
                    assert dl_device == (CPU, 0)
                    return Producer(flags=IS_COPIED).capsule()

            print(nd.{convert}(OnGpu(), device="cpu").add_(1).sum().item())
        """
        assert run_python(source) == "21.0"

    def test_a_cuda_producer_that_cannot_copy_is_copied_here(self):
        class Old:
            def __dlpack_device__(self):
                return CUDA, 0

            def __dlpack__(self, stream=None):
                return nd.ones(2, device="cuda").__dlpack__(stream=stream)

        x = nd.from_dlpack(Old(), device="cpu")
        assert (x.device, x.tolist()) == ("cpu", [1, 1])

    def test_copies_and_moves_on_request(self):
        source = np.zeros(2)
        shared, copied = nd.from_dlpack(source, copy=False), nd.from_dlpack(source, copy=True)
        moved = nd.from_dlpack(source, device="cuda:0")
        source += 1
        assert (shared.tolist(), copied.tolist(), moved.tolist()) == ([1, 1], [0, 0], [0, 0])
        assert moved.device == "cuda:0"
        with pytest.raises((ValueError, BufferError), match="copy"):
            nd.from_dlpack(source, device="cuda:0", copy=False)

    def test_a_copy_that_nobody_asked_for_cannot_be_written_in_vain(self):
        with pytest.raises(ValueError, match="read-only"):
            nd.ones(out=Producer(flags=IS_COPIED))
        assert nd.from_dlpack(Producer(flags=IS_COPIED)).is_read_only
        assert not nd.from_dlpack(Producer(flags=IS_COPIED).capsule()).is_read_only

    @pytest.mark.parametrize("source", [None, [1.0], np.ndarray, datetime.datetime_CAPI])
    def test_refuses_other_objects(self, source):
        with pytest.raises(TypeError, match="DLPack"):
            nd.from_dlpack(source)

    @pytest.mark.parametrize("method", ["__dlpack__", "__dlpack_device__"])
    def test_refuses_a_producer_that_answers_nonsense(self, method):
        confused = type("Confused", (Producer,), {method: lambda self, **_: 7})
        with pytest.raises(TypeError, match="7"):
            nd.from_dlpack(confused())

    def test_passes_on_a_producers_own_error(self):
        with pytest.raises(BufferError, match="DLPack only supports"):
            nd.from_dlpack(np.array(["text"]))


class TestExport:
    @CAPSULE_KINDS
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_round_trips_and_outlives_its_source(self, dtype, device, max_version):
        x = nd.permute_dims(nd.asarray(sample_values(dtype), dtype=dtype, device=device))
        expected, capsule = bytes_of(x), x.__dlpack__(max_version=max_version)
        del x
        nd.zeros((2, 3), dtype=dtype, device=device)
        y = nd.from_dlpack(capsule)
        assert (y.dtype.name, y.device, y.strides, bytes_of(y)) == (dtype, device, (1, 3), expected)

    @pytest.mark.parametrize("shape", [(), (1,), (0, 3), (2, 3)])
    def test_has_the_shape_and_never_null_strides(self, shape):
        managed = export(nd.zeros(shape))
        assert tuple(managed.tensor.shape[: managed.tensor.ndim]) == shape
        assert managed.tensor.strides or shape == ()
        assert (managed.major, managed.flags) == (1, 0)

    @pytest.mark.parametrize(
        ("max_version", "name"),
        [(None, LEGACY), ((0, 8), LEGACY), ((1, 0), VERSIONED), ((2, 0), VERSIONED)],
    )
    def test_is_versioned_if_the_consumer_allows(self, max_version, name):
        assert name_of(nd.zeros(1).__dlpack__(max_version=max_version)) == name

    def test_names_its_device(self):
        assert nd.zeros(1).__dlpack_device__() == (CPU, 0)
        last = nd.gpu_count() - 1
        assert nd.zeros(1, device=f"cuda:{last}").__dlpack_device__() == (CUDA, last)

    @CAPSULE_KINDS
    def test_can_be_consumed_only_once(self, max_version):
        capsule = nd.ones(1).__dlpack__(max_version=max_version)
        x = nd.from_dlpack(capsule)
        with pytest.raises(ValueError, match="consumed"):
            nd.from_dlpack(capsule)
        del capsule
        assert x.tolist() == [1]

    @CAPSULE_KINDS
    def test_releases_its_memory_if_dropped(self, max_version):
        producer = Producer()
        capsule = nd.from_dlpack(producer).__dlpack__(max_version=max_version)
        assert producer.deletions == 0
        del capsule
        assert producer.deletions == 1

    def test_is_the_consumers_to_release_once_consumed(self):
        producer = Producer()
        managed = consume(nd.from_dlpack(producer))
        del managed.capsule
        assert producer.deletions == 0
        ctypes.cast(managed.deleter, ctypes.PYFUNCTYPE(None, ctypes.c_void_p))(
            ctypes.byref(managed)
        )
        assert producer.deletions == 1

    def test_copies_on_request_and_says_so(self):
        x = nd.ones(2)
        shared, copied = export(x, copy=False), export(x, copy=True)
        assert shared.tensor.data == x.numpy().ctypes.data != copied.tensor.data
        assert (shared.flags, copied.flags) == (0, IS_COPIED)

    def test_moves_to_the_consumers_device(self):
        x = nd.ones(2, device="cuda")
        assert np.from_dlpack(x, device="cpu").tolist() == [1, 1]
        assert export(nd.ones(2), dl_device=(CUDA, 0)).tensor.device_type == CUDA
        with pytest.raises(BufferError, match="copy"):
            export(x, dl_device=(CPU, 0), copy=False)

    @CAPSULE_KINDS
    @pytest.mark.parametrize("copy", [None, False])
    def test_of_a_reversed_view_is_refused_unless_it_is_a_copy(self, max_version, copy):
        x = nd.slice(nd.asarray([1, 2, 3]), step=-1)
        assert np.from_dlpack(x, copy=True).tolist() == [3, 2, 1]
        with pytest.raises(BufferError, match="negative strides"):
            x.__dlpack__(max_version=max_version, copy=copy)

    @pytest.mark.parametrize("shape", [(1, 1), (0, 3), (3, 0)])
    def test_never_has_a_negative_stride(self, shape):
        assert min(export(nd.zeros(shape)[::-1, ::-1]).tensor.strides[:2]) >= 0

    @pytest.mark.parametrize("stream", [None, 1, 2, -1])
    def test_takes_the_protocols_cuda_streams(self, stream):
        capsule = nd.ones(2, device="cuda").__dlpack__(stream=stream)
        nd.synchronize()
        assert nd.from_dlpack(capsule).tolist() == [1, 1]

    @pytest.mark.parametrize(
        ("device", "options", "error", "message"),
        [
            ("cpu", {"stream": 1}, ValueError, "stream"),
            ("cuda", {"stream": 0}, ValueError, "stream"),
            ("cuda", {"stream": -2}, ValueError, "stream"),
            ("cuda", {"stream": "1"}, TypeError, "stream"),
            ("cpu", {"max_version": 1}, TypeError, "max_version"),
            ("cpu", {"dl_device": "cpu"}, TypeError, "dl_device"),
            ("cpu", {"dl_device": (OPENCL, 0)}, BufferError, "device type 4"),
        ],
    )
    def test_refuses_a_bad_request(self, device, options, error, message):
        with pytest.raises(error, match=message):
            nd.ones(1, device=device).__dlpack__(**options)


class TestReadOnly:
    @pytest.mark.parametrize(
        "write",
        [
            lambda x: nd.random.normal(out=x),
            lambda x: nd.copy(nd.ones(()), out=x),
            lambda x: nd.init.Ones()(x),
            lambda x: nd.init.Rules().apply({"bias": x}),
            lambda x: nd.optim.SGD([x]).step([nd.ones(6)]),
        ],
    )
    @pytest.mark.parametrize(
        "view",
        [lambda x: x, nd.from_dlpack, nd.permute_dims, lambda x: nd.from_dlpack(nd.slice(x))],
    )
    def test_refuses_writes_even_through_a_view(self, view, write):
        producer = Producer(flags=READ_ONLY)
        with pytest.raises(ValueError, match="read-only"):
            write(view(producer))
        assert list(producer.values) == [0, 1, 2, 3, 4, 5]

    def test_is_exported_as_a_flagged_copy(self):
        x = nd.slice(Producer(flags=READ_ONLY), start=2)
        assert export(x).flags == READ_ONLY | IS_COPIED
        assert export(x).tensor.data != x.numpy().ctypes.data
        with pytest.raises(BufferError, match="read-only"):
            export(x, copy=False)
        assert export(x, copy=True).flags == IS_COPIED
        assert not np.from_dlpack(x).flags.writeable
        with pytest.raises(BufferError, match="read-only"):
            x.__dlpack__()


def test_to_device_moves_an_array_on_our_own_stream():
    x = nd.arange(2).to_device("cuda")
    assert (x.device, x.tolist()) == ("cuda:0", [0, 1])
    with pytest.raises(ValueError, match="stream"):
        x.to_device("cpu", stream=1)


def test_a_tensor_handed_back_and_forth_for_long_is_freed_on_a_small_stack():
    source = """
        import threading, weakref
        import ndforge as nd, numpy as np

        def bounce(hand_over):
            x = np.ones(1)
            is_alive = weakref.ref(x)
            for _ in range(10_000):
                x = hand_over(nd.from_dlpack(x))
            del x
            print(is_alive())

        threading.stack_size(1 << 18)
        for hand_over in (np.from_dlpack, np.asarray, nd.Array.__dlpack__):
            thread = threading.Thread(target=bounce, args=[hand_over])
            thread.start()
            thread.join()
    """
    assert run_python(source).split() == ["None"] * 3
