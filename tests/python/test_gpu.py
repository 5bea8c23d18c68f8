"""What only a real GPU can show: the order of streams, and PyTorch's CUDA tensors."""

import os

import ndforge as nd
import pytest
from support import DTYPES, STAND_IN, sample_values

SLOW_SIZE = 1 << 26
SLOW_CYCLES = 200_000_000


@pytest.fixture(autouse=True)
def real_gpu(torch):
    if not torch.cuda.is_available() or os.environ.get("NDFORGE_CUDA_LIBRARY") == str(STAND_IN):
        pytest.skip("needs a real GPU, and a PyTorch built for it")


@pytest.mark.parametrize("dtype", DTYPES)
def test_memory_is_shared_in_both_directions(torch, dtype):
    theirs = torch.tensor(sample_values(dtype), dtype=getattr(torch, dtype), device="cuda")
    ours = nd.from_dlpack(theirs)
    assert (ours.device, ours.tolist()) == ("cuda:0", sample_values(dtype))
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_fill_runs_on_the_callers_stream_and_matches_the_cpu(torch, dtype):
    expected = nd.random.normal(shape=(53, 37), dtype=dtype, generator=nd.Generator(42))
    with torch.cuda.stream(torch.cuda.Stream()):
        out = torch.empty(37, 53, dtype=getattr(torch, dtype), device="cuda").T
        torch.cuda._sleep(SLOW_CYCLES)
        out.zero_()
        nd.random.normal(out=out, generator=nd.Generator(42))
        assert out.tolist() == expected.tolist()


@pytest.mark.parametrize("stream", ["default", "per-thread", "other"])
def test_a_consumer_on_another_stream_sees_the_final_values(torch, stream):
    consumer = {
        "default": torch.cuda.default_stream,
        "per-thread": lambda: torch.cuda.ExternalStream(2),
        "other": torch.cuda.Stream,
    }[stream]()
    x = nd.empty(SLOW_SIZE, device="cuda")
    for value in range(100):
        nd.full(SLOW_SIZE, value, out=x)
    with torch.cuda.stream(consumer):
        theirs = torch.from_dlpack(x.__dlpack__(stream=consumer.cuda_stream or None))
        assert (theirs == 99).all()


def test_an_import_waits_for_the_producers_stream(torch):
    theirs = torch.zeros(4, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLOW_CYCLES)
        theirs.fill_(7)
        ours = nd.from_dlpack(theirs)
    assert ours.tolist() == [7] * 4
