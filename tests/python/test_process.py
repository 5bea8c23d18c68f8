"""Living in a Python process: imports, the GIL, other threads, forks and exit."""

import os
import subprocess
import sys
import threading

import ndforge as nd
import numpy as np
import pytest
from support import LIBRARIES, NORMALS_OF_42, ROOT, run, run_python

LARGE = 1 << 22


class TestImport:
    def test_brings_in_no_peer_and_starts_no_thread(self):
        printed = run_python("""
            import os, sys
            import ndforge as nd
            print(len(os.listdir("/proc/self/task")))
            repr(nd.init.Xavier()(nd.asarray([[1.0, 2.0]], dtype="bfloat16")))
            print({"numpy", "torch", "jax", "ml_dtypes", "ndforge.torch"} & set(sys.modules))
        """)
        assert printed.splitlines() == ["1", "set()"]

    def test_works_where_no_peer_is_installed(self):
        printed = run_python("""
            import pickle, sys
            sys.modules.update(numpy=None, torch=None, ml_dtypes=None)
            import ndforge as nd
            x = nd.random.normal(shape=4, generator=nd.Generator(42))
            print(nd.from_dlpack(pickle.loads(pickle.dumps(x)).__dlpack__()).tolist())
            try:
                x.numpy()
            except ImportError as error:
                print(error.name)
        """)
        assert printed.splitlines() == [str(NORMALS_OF_42.tolist()), "numpy"]

    def test_the_version_is_the_releases(self):
        assert nd.__version__ == (ROOT / "VERSION").read_text().strip()

    def test_missing_cuda_is_an_error_with_its_reason(self, monkeypatch, tmp_path):
        monkeypatch.setenv("NDFORGE_CUDA_LIBRARY", str(tmp_path / "absent.so"))
        printed = run_python("""
            import ndforge as nd
            try:
                nd.zeros(1, device="cuda")
            except RuntimeError as error:
                print(nd.gpu_count(), error)
        """)
        assert printed.startswith("0 ")
        assert "absent.so" in printed

    def test_the_libraries_export_only_their_own_symbols(self):
        def symbols(path):
            return run("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).split()

        engine = symbols(LIBRARIES / "libndforge.so")
        assert "NDFOpInvoke" in engine
        assert [name for name in engine if not name.startswith(("MX", "NDF"))] == []
        assert symbols(sys.modules["ndforge._core"].__file__) == ["PyInit__core"]

    def test_the_extension_is_for_the_stable_abi_from_python_3_12_on(self):
        is_stable = sys.modules["ndforge._core"].__file__.endswith(".abi3.so")
        assert is_stable == (sys.version_info >= (3, 12))

    @pytest.mark.usefixtures("torch")
    @pytest.mark.parametrize("order", ["ndforge, numpy, torch", "torch, numpy, ndforge"])
    def test_all_work_from_eight_threads_whichever_loads_first(self, order):
        printed = run_python(f"""
            from concurrent.futures import ThreadPoolExecutor
            import {order}

            def work(n):
                a = ndforge.full((256, 256), n, out=numpy.empty((256, 256)))
                b = ndforge.ones(out=torch.empty(256, 256))
                x = ndforge.random.normal(shape=1 << 20, generator=ndforge.Generator(42))
                return (
                    bool((a @ a == 256 * n * n).all() and (b @ b == 256).all())
                    and x.numpy()[:4].tolist() == {NORMALS_OF_42.tolist()}
                )

            print(sum(ThreadPoolExecutor(8).map(work, range(32))))
        """)
        assert printed == "32"


@pytest.mark.parametrize(
    ("limits", "most"),
    [
        ({"cpu.max": "100000 100000"}, 1),
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000"}, 1),
        ({"cpu.max": "max 100000"}, 1024),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("0::/job", "job"),
        ("4:cpu,cpuacct:/job", "cpu,cpuacct/job"),
        ("4:cpuacct,cpu:/job", "cpu,cpuacct/job"),
        ("4:cpu,cpuacct:/outside/the/container", "cpuacct,cpu"),
    ],
)
def test_the_pool_fits_a_containers_quota(limits, most, line, folder, tmp_path, monkeypatch):
    """In a mount namespace of its own, the child sees our files as its cgroups."""
    (tmp_path / "cgroup").write_text(f"5:cpuset:/\n{line}\n")
    (tmp_path / "mounts" / "cpuset").mkdir(parents=True)
    (group := tmp_path / "mounts" / folder).mkdir(parents=True)
    for name, text in limits.items():
        (group / name).write_text(text)
    script = (
        f'mount --bind "{tmp_path}/mounts" /sys/fs/cgroup && '
        f'mount --bind "{tmp_path}/cgroup" /proc/$$/cgroup && exec "$@"'
    )
    in_container = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*in_container, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")
    monkeypatch.delenv("NDFORGE_NUM_THREADS", raising=False)
    source = (
        f"import os, ndforge as nd; nd.randn({LARGE});"
        "print(nd.get_num_threads(), len(os.listdir('/proc/self/task')))"
    )
    allowed, running = map(int, run(*in_container, sys.executable, "-c", source).split())
    assert running <= allowed == min(most, len(os.sched_getaffinity(0)))


def lets_another_thread_run(call, repeats):
    """With switching turned off, a waiting thread runs only if `call` releases the GIL."""
    start, ran = threading.Event(), []
    interval = sys.getswitchinterval()
    call()  # A first call may import something, which reads files.
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=lambda: ran.append(start.wait()))
    try:
        thread.start()
        start.set()
        for _ in range(repeats):
            call()
            if ran:
                return True
        return False
    finally:
        thread.join()
        sys.setswitchinterval(interval)


@pytest.mark.usefixtures("no_collector")
class TestGil:
    CALLS = pytest.mark.parametrize(
        "call",
        [
            lambda x: nd.random.normal(out=x),
            lambda x: nd.ones(out=x),
            lambda x: nd.copy(x, dtype=nd.float16),
            lambda x: nd.init.Xavier()(x),
            lambda x: nd.init.Rules().apply({"weight": x}),
            lambda x: nd.optim.SGD([x]).step([x]),
        ],
        ids=["normal", "ones", "copy", "xavier", "rules", "sgd"],
    )

    @CALLS
    @pytest.mark.parametrize("threads", [1, 2])
    def test_a_long_call_releases_it(self, call, threads, restored_settings):
        nd.set_num_threads(threads)
        x = nd.zeros((LARGE // 4, 4))
        assert lets_another_thread_run(lambda: call(x), repeats=1000)

    @CALLS
    def test_a_short_call_keeps_it(self, call):
        x = np.zeros((4, 4), np.float32)
        assert not lets_another_thread_run(lambda: call(x), repeats=10_000)


class TestForeignMemory:
    def test_is_released_by_a_native_thread_while_python_holds_the_gil(self):
        printed = run_python("""
            import ctypes, time, weakref
            import numpy as np
            import ndforge as nd
            from dlpack_by_hand import consume

            source = np.ones(3)
            is_alive = weakref.ref(source)
            managed = consume(nd.from_dlpack(source))
            del source
            libc, thread = ctypes.PyDLL(None), ctypes.c_void_p()  # PyDLL's calls keep the GIL.
            libc.pthread_create(ctypes.byref(thread), None, managed.deleter, ctypes.byref(managed))
            libc.pthread_join(thread, None)
            while is_alive() is not None:
                time.sleep(0.001)
            print("released")
        """)
        assert printed == "released"

    def test_may_be_alive_at_exit_and_released_after_it(self):
        printed = run_python("""
            import ctypes
            import numpy as np
            import ndforge as nd
            from dlpack_by_hand import consume

            imported = nd.from_dlpack(np.ones(3))
            cycle = [np.from_dlpack(imported), imported.__dlpack__(), memoryview(imported)]
            cycle.append(cycle)
            managed = consume(nd.from_dlpack(np.ones(3)))
            ctypes.CDLL(None)["__cxa_atexit"](managed.deleter, ctypes.byref(managed), None)
            print("leaving")
        """)
        assert printed == "leaving"

    def test_may_be_in_use_by_a_daemon_thread_at_exit(self):
        printed = run_python("""
            import threading
            import numpy as np
            import ndforge as nd

            def fill_forever():
                while True:
                    nd.random.normal(out=np.empty(1 << 18))
                    started.set()

            started = threading.Event()
            threading.Thread(target=fill_forever, daemon=True).start()
            started.wait()
            print("leaving")
        """)
        assert printed == "leaving"


def test_a_parallel_op_works_in_a_child_forked_while_another_thread_is_inside_one():
    printed = run_python("""
        import os, signal, threading
        import ndforge as nd

        def draw():
            return bytes(nd.random.normal(shape=1 << 20, generator=nd.Generator(42)))

        def draw_until_done():
            while not done.is_set():
                nd.random.normal(shape=1 << 22)

        nd.set_num_threads(4)
        expected, done = draw(), threading.Event()
        threading.Thread(target=draw_until_done).start()
        statuses = []
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(draw() != expected)
            statuses.append(os.wait()[1])
        done.set()
        print(statuses)
    """)
    assert printed == str([0] * 10)
