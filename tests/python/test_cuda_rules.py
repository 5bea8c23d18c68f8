"""CUDA's rules on forks, exit and several GPUs, which the mock runtime enforces."""

import ndforge as nd
import pytest
from support import LIBRARIES, STAND_IN, run_python


def test_an_array_moves_between_gpus_that_cannot_reach_each_others_memory():
    if nd.gpu_count() < 2:
        pytest.skip("needs two GPUs")
    there = nd.arange(5, device="cuda:0")[2:].to("cuda:1")
    assert there.tolist() == there.to("cuda:0").tolist() == [2, 3, 4]


def test_a_forked_child_is_refused_and_the_parent_goes_on():
    printed = run_python("""
        import os
        import ndforge as nd

        x = nd.ones((2, 2), device="cuda")
        if os.fork() == 0:
            for use in (x.tolist, x.zero_, lambda: x @ x, lambda: x + 1, nd.synchronize):
                try:
                    use()
                except RuntimeError as error:
                    print("forked" in str(error), flush=True)
            del x, use
            os._exit(nd.zeros(1, "int32").item())
        print(os.wait()[1], x.sum().item())
    """)
    assert printed.split() == ["True"] * 5 + ["0", "4.0"]


def test_an_array_may_be_freed_after_cuda_has_shut_down():
    source = """
        import ctypes, sys

        engine, array = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
        # Its handler comes before CUDA's, as a global's destructor does, and so runs after it.
        engine.MXNDArrayCreateNone(ctypes.byref(array))
        ctypes.CDLL(None)["__cxa_atexit"](engine.MXNDArrayFree, array, None)
        op, pair = ctypes.c_void_p(), ctypes.c_char_p * 2
        engine.MXGetFunction(b"array.ones", ctypes.byref(op))
        keys, values = pair(b"shape", b"device"), pair(b"4", b"cuda")
        print(engine.MXFuncInvokeEx(op, None, None, ctypes.byref(array), 2, keys, values))
    """
    assert run_python(source, LIBRARIES / "libndforge.so") == "0"


@pytest.fixture
def quirk(monkeypatch):
    """Gives later processes the stand-in, with a quirk of its mock runtime."""
    monkeypatch.setenv("NDFORGE_CUDA_LIBRARY", str(STAND_IN))
    return lambda name: monkeypatch.setenv("NDFORGE_MOCK_GPU", name)


ATTEMPT = """
import shutil, sys
import ndforge as nd

def attempt():
    try:
        x = nd.ones((64, 64), device="cuda")
        print((x @ x).sum().item())
    except RuntimeError as error:
        print(error)
"""


def test_a_gpu_without_memory_pools_works(quirk):
    quirk("no-pools")
    assert float(run_python(ATTEMPT + "attempt(); nd.empty_cache()")) == 64**3


def test_a_gpu_that_is_too_old_is_told_so(quirk):
    quirk("old")
    assert "this GPU is too old" in run_python(ATTEMPT + "attempt()")


def test_emptying_the_cache_trims_each_used_gpus_pool(quirk):
    quirk("log-trims")
    source = "import ndforge as nd; nd.ones(4, device='cuda:1'); nd.empty_cache()"
    assert run_python(source) == "gpu 1 keeps 0 bytes"


def test_a_library_that_was_missing_is_found_once_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("NDFORGE_CUDA_LIBRARY", str(tmp_path / STAND_IN.name))
    monkeypatch.setenv("NDFORGE_CUDA_PRODUCTS", "cublas")
    source = (
        ATTEMPT + "attempt()\nfor file in sys.argv[2:]: shutil.copy(file, sys.argv[1]); attempt()"
    )
    lines = run_python(source, tmp_path, STAND_IN, STAND_IN.with_name("libmock_cublas.so"))
    no_add_on, no_cublas, result = lines.splitlines()
    assert "did not load" in no_add_on
    assert "need cuBLAS" in no_cublas
    assert float(result) == 64**3
