"""Threads, collections, forks and exit, while calls are running.

A fault here would kill or hang the interpreter, so most cases run in one of their own.
"""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import ndforge as nd
import numpy as np
import pytest
from support import run_python

THREADS = 16
LONG = 1 << 17  # Elements enough for a call to release the GIL.

PRELUDE = f"""
import gc, os, signal, sys, threading, time
import numpy as np
import ndforge as nd

LONG = {LONG}
sys.setswitchinterval(1e-5)

def repeat(*works):
    '''Starts a daemon thread that does each again and again, and waits for each to do it once.'''
    def loop(work, started):
        try:
            while True:
                work()
                started.set()
        except Exception:
            sys.excepthook(*sys.exc_info())
            os._exit(1)

    for work in works:
        started = threading.Event()
        threading.Thread(target=loop, args=(work, started), daemon=True).start()
        started.wait()

def owned(last_words):
    '''Another library's memory, which runs Python code when it is released.'''
    class Owner(np.ndarray):
        def __del__(self):
            last_words()

    return nd.from_dlpack(Owner(4, np.float32))
"""


def survives(source):
    return run_python(f"exec({PRELUDE!r})\n{dedent(source)}\nprint('done')") == "done"


def test_threads_that_share_inputs_and_a_generator_use_every_draw_once():
    generator, loc, calls = nd.Generator(3), nd.full(LONG, 2.0), 8 * THREADS
    scale = nd.prepare(nd.multiply, x2=loc)

    def first_values(source):
        return scale.run([nd.random.normal(shape=LONG, generator=source)])[:4].tolist()

    with ThreadPoolExecutor(THREADS) as pool:
        drawn = list(pool.map(first_values, [generator] * calls))
    alone = (nd.random.normal(shape=4, generator=nd.Generator(3, n)) for n in range(calls))
    assert sorted(drawn) == sorted((2 * x.numpy()).tolist() for x in alone)
    assert generator.state == (3, calls)


def test_threads_that_share_a_leaf_and_an_optimizer_lose_no_gradient_and_no_step():
    leaf, weight = nd.ones(LONG, requires_grad=True), nd.zeros(LONG)
    optimizer, one = nd.optim.SGD([weight], lr=1), nd.ones(LONG)

    def work(_):
        (leaf * 2).sum().backward()
        optimizer.step([one])
        optimizer.lr = 1
        optimizer.state_dict()

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(64)))
    assert (leaf.grad.numpy() == 128).all()
    assert (weight.numpy() == -64).all()


def test_another_thread_may_replace_the_items_of_a_list_argument():
    assert survives("""
        arrays = [nd.ones(LONG), np.ones(LONG, np.float32)]
        add = nd.prepare(nd.add)

        def replace():
            arrays[:] = nd.ones(LONG), np.ones(LONG, np.float32)
            nd.zeros(LONG)  # Would reuse the memory.
            gc.collect(0)

        repeat(replace)
        for _ in range(100):
            assert nd.concat(arrays).min() == 1
            assert add.run(arrays).min() == 2
    """)


def test_another_thread_may_drop_a_gradient_or_close_a_checkpoint_that_is_in_use(tmp_path):
    nd.save(tmp_path / "a.npy", nd.ones(LONG))
    assert survives(f"""
        path, leaf = {str(tmp_path / "a.npy")!r}, nd.ones(LONG, requires_grad=True)
        optimizer, checkpoint = nd.optim.SGD([leaf], lr=0), nd.Checkpoint(path)

        def take_away():
            leaf.grad = None
            checkpoint.close()

        repeat(take_away)
        for _ in range(100):
            leaf.grad = np.ones(LONG, np.float32)
            optimizer.step()
            leaf.sum().backward()
            try:
                checkpoint = nd.Checkpoint(path)
                assert checkpoint.load()["arr_0"].min() == 1
            except ValueError as error:
                assert "closed" in str(error)
    """)


def test_rules_cannot_change_while_another_thread_applies_them():
    assert survives("""
        rules, model = nd.init.Rules(), {f"{i}.weight": nd.empty((4, LONG)) for i in range(8)}
        repeat(lambda: rules.apply(model, partial=True))
        for _ in range(100_000):
            try:
                rules.add("unused", nd.init.Ones())
            except RuntimeError as error:
                assert "being applied" in str(error)
                break
            time.sleep(0)
        else:
            sys.exit("no pattern was refused")
    """)


def test_a_collection_during_a_call_frees_only_what_the_call_has_let_go():
    def in_a_cycle(value):
        cycle = [value]
        cycle.append(cycle)
        return value

    class Collecting:
        def __index__(self):
            gc.collect(0)
            nd.zeros(LONG)  # Would reuse the memory.
            return 0

    parts = [in_a_cycle(nd.ones(LONG)), in_a_cycle(np.ones(LONG, np.float32))]
    assert nd.concat([parts.pop(), parts.pop()], Collecting()).numpy().all()


class TestAnotherLibrarysDeleter:
    def test_may_use_the_optimizer_that_drops_its_memory(self):
        assert survives("""
            leaf, rates = nd.ones(4, requires_grad=True), []
            optimizer = nd.optim.SGD([leaf], lr=0.5)
            leaf.grad = owned(lambda: rates.append(optimizer.lr))
            signal.alarm(60)
            optimizer.zero_grad()
            assert rates == [0.5]
        """)

    def test_may_make_long_calls_from_inside_backward(self):
        assert survives("""
            leaf, sizes = nd.ones(4, requires_grad=True), []
            loss = (leaf * owned(lambda: sizes.append(nd.asarray([1.0] * LONG).size))).sum()
            loss.backward()
            assert sizes == [LONG]
        """)

    def test_has_run_when_a_long_call_returns_on_any_thread(self):
        def is_released(results):
            factor = np.ones(LONG, np.float32)
            is_alive = weakref.ref(factor)
            loss = (nd.ones(LONG, requires_grad=True) * factor).sum()
            del factor
            loss.backward()
            results.append(is_alive() is None)

        thread = threading.Thread(target=is_released, args=(results := [],))
        thread.start()
        thread.join()
        assert results == [True]

    def test_may_start_a_chain_of_any_length(self):
        assert survives("""
            def chain():
                x = nd.ones(1)
                for _ in range(20_000):
                    x = nd.asarray(x.numpy())

            threading.stack_size(1 << 20)
            thread = threading.Thread(target=chain)
            thread.start()
            thread.join()
            assert nd.memory_stats()["live_arrays"] == 0
        """)


LOAD = """
        x, leaf = nd.ones((256, 256)), nd.ones(LONG, requires_grad=True)
        plan = nd.Plan(0).variable("w", LONG).normal()
        nd.set_num_threads(3)
        works = (
            lambda: x @ x,
            lambda: nd.random.normal(out=np.empty(LONG)),
            lambda: (nd.ones(LONG, requires_grad=True) * np.ones(LONG)).sum().backward(),
            lambda: nd.optim.Adam([nd.ones(LONG)]).step([leaf.detach()]),
            lambda: nd.Plan.from_json(text).materialize_all(),
        )
        text = plan.to_json()
        repeat(*works)
"""


def test_a_child_forked_under_load_can_do_all_that_the_other_threads_were_doing():
    assert survives(f"""{LOAD}
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                for work in works:
                    work()
                os._exit(int((x @ x).min() != 256))
            assert os.wait()[1] == 0
    """)


def test_the_process_may_exit_with_live_objects_and_daemon_threads_inside_calls():
    assert survives(LOAD)


@pytest.mark.parametrize(
    "call",
    [
        "nd.Plan(0).variable('w', 1).normal().materialize_all(progress=linger)",
        "nd.Plan(0).variable('w', 1).normal().materialize_to_file(path, progress=linger)",
        "owned(linger)",
        "nd.concat([nd.ones(1), np.ones(1)], type('Axis', (), {'__index__': linger})())",
    ],
    ids=["progress", "progress of a file", "deleter", "argument"],
)
def test_the_process_may_exit_while_a_call_has_called_back_into_a_daemon_thread(call, tmp_path):
    assert survives(f"""
        path, is_inside = {str(tmp_path / "a.safetensors")!r}, threading.Event()

        def linger(*_):
            is_inside.set()
            while True:
                time.sleep(0.001)

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # By now, Python ends any other thread that asks for the GIL.

        sys.slow = Slow()
        threading.Thread(target=lambda: {call}, daemon=True).start()
        is_inside.wait()
    """)
