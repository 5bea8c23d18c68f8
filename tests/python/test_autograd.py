"""The rules of recording. tensor_math/test_gradients.py checks the values of gradients."""

import asyncio
import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import ndforge as nd
import numpy as np
import pytest
from support import run_python


def leaf(values=(1.0, 2.0, 3.0), device="cpu"):
    return nd.asarray(list(values), device=device, requires_grad=True)


def test_gradients_accumulate_until_they_are_dropped(device):
    x = leaf(device=device)
    assert x.grad is None
    (x * x).sum().backward()
    (3 * x).sum().backward()
    assert x.grad.tolist() == [5, 7, 9]
    x.grad *= 2
    assert x.grad.tolist() == [10, 14, 18]
    x.grad = None
    x.sum().backward()
    assert x.grad.tolist() == [1, 1, 1]


def test_two_leaves_never_share_a_gradient_with_each_other_or_the_head():
    x, y, head = leaf(), leaf(), nd.ones(3)
    (x + y).backward(head)
    x.grad.fill_(7)
    (x + y).backward(head)
    assert (x.grad.tolist(), y.grad.tolist(), head.tolist()) == ([8] * 3, [2] * 3, [1] * 3)


def test_a_head_gradient_weighs_the_elements():
    x = leaf()
    (x * x).backward(np.float32([1, 0, 10]))
    assert x.grad.tolist() == [2, 0, 60]


def test_backward_says_what_is_wrong():
    x = leaf()
    with pytest.raises(ValueError, match=r"\(3,\)"):
        (x * x).backward()
    with pytest.raises(ValueError, match=r"\(2,\)"):
        (x * x).backward(nd.ones(2))
    with pytest.raises(ValueError, match="gradient"):
        nd.ones(1).backward()
    with pytest.raises(TypeError, match="grad must be an array"):
        x.backward([1, 1, 1])
    assert x.grad is None


def test_a_second_backward_needs_retain_graph():
    x = leaf()
    y = (x * x).sum()
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(ValueError, match="retain_graph"):
        y.backward()
    assert x.grad.tolist() == [4, 8, 12]


def test_only_what_was_asked_for_is_a_leaf():
    x = leaf()
    flags = [(a.requires_grad, a.is_leaf) for a in (x, x[1:], x * 2, x.detach(), x > 0)]
    assert flags == [(True, True), (True, False), (True, False), (False, False), (False, False)]
    assert repr(x) == "Array([1., 2., 3.], dtype=float32, requires_grad=True)"
    assert nd.shares_storage(x, x.detach())
    with pytest.raises(ValueError, match=r"(?i)detach"):
        (x * 2).requires_grad = False
    x.requires_grad = False
    assert not (x * 2).requires_grad


@pytest.mark.parametrize("dtype", ["int32", "bool", "complex64"])
def test_only_real_floats_can_be_leaves(dtype):
    with pytest.raises(TypeError, match=dtype):
        nd.zeros(2, dtype, requires_grad=True)
    with pytest.raises(TypeError, match=dtype):
        nd.zeros(2, dtype).requires_grad = True


CREATIONS = {
    "zeros": lambda **flag: nd.zeros(2, 3, **flag),
    "ones": lambda **flag: nd.ones(2, **flag),
    "empty": lambda **flag: nd.empty(2, **flag),
    "full": lambda **flag: nd.full(2, 1.5, **flag),
    "eye": lambda **flag: nd.eye(2, **flag),
    "arange": lambda **flag: nd.arange(2.0, **flag),
    "linspace": lambda **flag: nd.linspace(0, 1, 3, **flag),
    "rand": lambda **flag: nd.rand(2, **flag),
    "randn": lambda **flag: nd.randn(2, **flag),
    "gamma": lambda **flag: nd.random.gamma(2, shape=2, **flag),
    "truncated_normal": lambda **flag: nd.random.truncated_normal(shape=2, **flag),
    "asarray": lambda **flag: nd.asarray([1.0], **flag),
    "asarray of another dtype": lambda **flag: nd.asarray(np.ones(2, int), "float32", **flag),
    "from_dlpack": lambda **flag: nd.from_dlpack(np.ones(2), **flag),
}


@pytest.mark.parametrize("name", CREATIONS)
def test_a_creation_call_can_make_a_leaf(name):
    assert not CREATIONS[name]().requires_grad
    x = CREATIONS[name](requires_grad=True)
    x.sum().backward()
    assert x.is_leaf
    assert x.grad.tolist() == np.ones(x.shape).tolist()


LIKES = {
    "zeros": nd.zeros_like,
    "ones": nd.ones_like,
    "empty": nd.empty_like,
    "normal": nd.random.normal_like,
    "uniform": nd.random.uniform_like,
    "full": lambda x, **options: nd.full_like(x, 2, **options),
    "full_float": lambda x, **options: nd.full_float_like(x, 2, **options),
    "scalar": lambda x, **options: nd.scalar_like(2, x, **options),
}


@pytest.mark.parametrize("like", LIKES.values(), ids=LIKES)
def test_the_like_family_inherits_the_flag_only_if_asked(like):
    x = leaf()
    assert not like(x).requires_grad
    assert not like(x, requires_grad=False).requires_grad
    assert like(x.detach(), requires_grad=True).is_leaf
    assert like(x, requires_grad="like").is_leaf
    assert not like(x.detach(), requires_grad="like").requires_grad
    with nd.no_grad():
        assert not like(x, requires_grad="like").requires_grad
    with pytest.raises(ValueError, match="alike"):
        like(x, requires_grad="alike")


def test_a_running_mean_made_like_a_weight_keeps_no_history():
    w = leaf()
    (w * w).sum().backward()
    mean = 0.5 * nd.zeros_like(w) + 0.5 * w.grad
    assert (mean.requires_grad, mean.tolist()) == (False, [1, 2, 3])
    assert not nd.zeros_like(w, dtype="int32", requires_grad="like").requires_grad


def test_a_leaf_that_is_switched_off_and_on_keeps_its_gradient_and_graphs(device):
    w = leaf([1.0], device)
    (2 * w).backward()
    earlier = 10 * w
    w.requires_grad = False
    assert (w.grad.tolist(), (2 * w).requires_grad) == ([2], False)
    w.requires_grad = True
    (3 * w).backward()
    assert w.grad.tolist() == [5]
    earlier.backward()
    assert w.grad.tolist() == [15]


def test_a_frozen_leaf_is_not_stepped_and_its_gradient_can_be_dropped():
    w, other = leaf(), leaf()
    optimizer = nd.optim.SGD([w, other], lr=1)
    (w + other).sum().backward()
    w.requires_grad = False
    optimizer.step()
    assert (w.tolist(), other.tolist()) == ([1, 2, 3], [0, 1, 2])
    optimizer.zero_grad()
    w.requires_grad = True
    assert w.grad is None


UNRECORDED_WRITES = {
    "copy_": lambda y: y.copy_(nd.round(y)),
    "fill_": lambda y: y.fill_(1),
    "assignment": lambda y: nd.assign(y, ..., nd.round(y)),
    "out": lambda y: nd.exp(nd.ones(2), out=y),
    "a draw": lambda y: y.normal_(),
    "in place": lambda y: y.round_(),
    "in part": lambda y: y[0].zero_(),
}


@pytest.mark.parametrize("how", UNRECORDED_WRITES)
def test_an_unrecorded_write_over_a_result_never_cuts_its_gradient_silently(how):
    w = nd.ones(2, requires_grad=True)
    y = w * 2
    with nd.no_grad():
        UNRECORDED_WRITES[how](y)
    with pytest.raises(ValueError, match="overwritten without being recorded"):
        ((y * 3).sum() + w.sum()).backward()
    assert w.grad is None


def test_asarray_leaves_its_argument_as_it_is():
    plain, x = nd.ones(3), leaf()
    assert nd.asarray(plain, requires_grad=True).is_leaf
    assert not nd.asarray(x, requires_grad=False).requires_grad
    assert (plain.requires_grad, x.is_leaf) == (False, True)
    nd.asarray(x, "float64", "cuda:0").sum().backward()
    assert (x.grad.tolist(), x.grad.dtype, x.grad.device) == ([1, 1, 1], "float32", "cpu")


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_the_clone_of_a_leaf_is_a_leaf_of_its_own(clone, device):
    x = leaf(device=device)
    y = clone(x)
    (y * y).sum().backward()
    assert (y.is_leaf, y.grad.tolist(), x.grad) == (True, [2, 4, 6], None)
    assert not nd.shares_storage(x, y)
    assert not clone(x * 2).requires_grad


@pytest.mark.parametrize("export", [nd.Array.numpy, np.asarray, np.from_dlpack, np.exp, memoryview])
def test_an_export_that_would_cut_the_gradient_is_refused(export):
    x = leaf()
    with pytest.raises(BufferError, match=r"detach\(\)"):
        export(x * 2)
    with nd.no_grad():
        assert np.array_equal(export(x), export(x.detach()))
    assert (x.tolist(), float(x[0])) == ([1, 2, 3], 1)


def test_another_librarys_tensor_lives_as_long_as_a_gradient_needs_it(torch):
    prepared = nd.prepare(nd.multiply)
    x = nd.ones(1000, requires_grad=True)
    for multiply in (nd.multiply, lambda *inputs: prepared.run(inputs)):
        x.grad = None
        y = multiply(x, torch.full((1000,), 2.0)).sum()
        reused = [torch.zeros(1000) for _ in range(8)]
        y.backward()
        assert x.grad.tolist() == [2] * len(reused[0])


def step_of(x):
    nd.optim.SGD([x], lr=0.5).step([nd.ones(3, device=x.device)])


def subtract_unrecorded(x):
    with nd.no_grad():
        x -= 1


OVERWRITES = {
    "through a view": lambda x: x.detach()[1:].fill_(0),
    "by assignment": lambda x: nd.assign(x.detach(), [0], 5),
    "by a random fill": lambda x: x.normal_(),
    "by a fill": lambda x: x.fill_(2),
    "by an initializer": lambda x: nd.init.Ones()(x),
    "by rules": lambda x: nd.init.Rules().apply({"bias": x}),
    "by an optimizer": step_of,
    "under no_grad": subtract_unrecorded,
    "by a prepared op": lambda x: nd.prepare(nd.exp).run([x], [x], auto_grad=False),
    "from the host": lambda x: x.detach()._set_bytes(bytes(12)),
    "through a DLPack alias": lambda x: nd.from_dlpack(
        x.detach()[1:].__dlpack__(max_version=(1, 0))
    ).zero_(),
}


@pytest.mark.parametrize("how", OVERWRITES)
def test_overwriting_a_saved_value_is_an_error(how, device):
    x, other = leaf(device=device), leaf(device=device)
    y = (x * x + other).sum()
    OVERWRITES[how](x)
    with pytest.raises(ValueError, match=r"multiply.*overwritten|overwritten.*multiply"):
        y.backward()
    assert (x.grad, other.grad, x.is_leaf) == (None, None, True)
    (x * x).sum().backward()
    assert x.grad.tolist() == (2 * x).tolist()


def test_an_alias_that_went_through_another_library_is_noticed(torch):
    for alias in (np.from_dlpack, np.asarray, torch.from_dlpack):
        x = leaf()
        y = (x * x).sum()
        nd.random.normal(out=alias(x.detach()))
        with pytest.raises(ValueError, match="overwritten"):
            y.backward()


def test_a_second_import_of_the_same_memory_is_noticed():
    values = np.ones(3, np.float32)
    x = nd.from_dlpack(values, requires_grad=True)
    y = (x * x).sum()
    nd.from_dlpack(values[1:]).zero_()
    with pytest.raises(ValueError, match="overwritten"):
        y.backward()


def test_a_recorded_write_into_a_leaf_is_refused():
    x = leaf()
    for write in (lambda: x.add_(1), lambda: x[1:].multiply_(2), lambda: x.copy_(leaf())):
        with pytest.raises(ValueError, match="leaf"):
            write()
    assert x.tolist() == [1, 2, 3]


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_gradient_of_a_norm_at_zero_is_zero(p, device):
    x = leaf([0.0, 0.0, 0.0], device)
    nd.norm(x, p=p).backward()
    assert x.grad.tolist() == [0, 0, 0]


KINKS = {
    "relu": lambda xp, x: xp.relu(x),
    "abs": lambda xp, x: xp.abs(x),
    "max": lambda xp, x: xp.max(x),
    "maximum": lambda xp, x: xp.maximum(x, x.detach() * 0),
    "clip": lambda xp, x: xp.clip(x, 0, 2),
    "pow": lambda xp, x: x**0 + x**1 + x**2,
    "exponent": lambda xp, x: (x.detach() * 0) ** (x + 2),
    "std": lambda xp, x: xp.std(x[2:], correction=0),
}


@pytest.mark.parametrize("name", KINKS)
def test_where_there_is_no_derivative_the_choice_is_pytorchs(name, torch):
    values = [-1.0, 0.0, 2.0, 2.0]
    ours, theirs = leaf(values), torch.tensor(values, requires_grad=True)
    KINKS[name](nd, ours).sum().backward()
    KINKS[name](torch, theirs).sum().backward()
    assert ours.grad.tolist() == theirs.grad.tolist()


def test_modes_nest_and_survive_an_exception():
    x = leaf()
    with nd.no_grad():
        assert not (x * 2).requires_grad
        with nd.enable_grad():
            assert (x * 2).requires_grad
        assert not nd.is_grad_enabled()
    with pytest.raises(ZeroDivisionError):
        nd.no_grad()(lambda: 1 / 0)()
    assert nd.is_grad_enabled()


def test_the_mode_belongs_to_one_thread():
    with nd.no_grad(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(nd.is_grad_enabled).result()


def test_a_decorated_generator_has_the_mode_only_while_it_runs():
    @nd.no_grad()
    def modes():
        received = yield nd.is_grad_enabled()
        with nd.enable_grad():
            yield received
            yield nd.is_grad_enabled()
        yield nd.is_grad_enabled()

    generator = modes()
    seen = [next(generator), nd.is_grad_enabled(), generator.send("sent"), *generator]
    assert seen == [False, True, "sent", True, False]
    abandoned = modes()
    next(abandoned)
    abandoned.close()
    assert nd.is_grad_enabled()


def test_a_decorated_coroutine_does_not_affect_other_tasks():
    async def mode():
        await asyncio.sleep(0)
        return nd.is_grad_enabled()

    async def both():
        return await asyncio.gather(nd.no_grad()(mode)(), mode())

    assert asyncio.run(both()) == [False, True]


def test_threads_can_add_to_one_leaf():
    x = nd.ones(100_000, requires_grad=True)

    def work():
        for _ in range(25):
            (x * x).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (x.grad == 200).all()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("finish", [nd.Array.backward, None])
def test_saved_values_are_freed_by_backward_or_with_the_result(finish):
    x = nd.ones(10_000, requires_grad=True)
    x.grad = nd.zeros_like(x)
    before = nd.memory_stats()["held_bytes"]
    y = (x * 2).exp_().sum()
    assert nd.memory_stats()["held_bytes"] == before + 40_000
    if finish is None:
        del y
    else:
        finish(y)
    assert nd.memory_stats()["held_bytes"] == before


@pytest.mark.parametrize("step", ["y = y * 1.0", "y += x", "y = nd.tanh(y[...])"])
def test_a_long_chain_differentiates_and_frees_on_a_small_stack(step):
    source = f"""
        import threading
        import ndforge as nd

        def chain(x):
            y = x * 1
            for _ in range(20_000):  # Over twice the stack, at 32 bytes a frame.
                {step}
            return y

        def work():
            x = nd.zeros(1, requires_grad=True)
            chain(x)
            chain(x).backward()
            print(x.grad.item())

        threading.stack_size(256 << 10)
        threading.Thread(target=work).start()
    """
    assert float(run_python(source)) == (20_001 if "+=" in step else 1)


def test_memory_is_flat_over_ten_thousand_steps():
    source = """
        import resource
        import ndforge as nd

        w, b = nd.randn(4, 64, requires_grad=True), nd.zeros(4, requires_grad=True)
        x, labels = nd.randn(64, 64), nd.random.randint(4, shape=64)
        optimizer = nd.optim.Adam([w, b])

        def train(steps):
            for _ in range(steps):
                optimizer.zero_grad()
                logits = nd.nn.linear(nd.nn.dropout(x), w, b)
                logits[0] *= 2
                nd.nn.cross_entropy(logits.relu_(), labels).backward()
                optimizer.step()
            with open("/proc/self/statm") as status:
                resident, of_files = map(int, status.read().split()[1:3])
            # Pages of code are mapped 16 at a time on first use, which is no leak.
            return (resident - of_files) * resource.getpagesize(), nd.memory_stats()["live_arrays"]

        before, after = train(1000), train(10_000)
        print(after[0] - before[0], after[1] - before[1])
    """
    grown_bytes, grown_arrays = map(int, run_python(source).split())
    assert grown_arrays == 0
    assert grown_bytes < 16 * 10_000  # Less than the smallest allocation, per step.


def test_a_buffer_made_like_a_result_can_be_written():
    w = nd.ones(2, requires_grad=True)
    buffer = nd.zeros_like(w * 2)
    buffer[0] = w[1]
    buffer.sum().backward()
    assert w.grad.tolist() == [0, 1]
