"""A gradient uses the values that its op saw, whoever writes their memory afterwards."""

import weakref

import ndforge as nd
import numpy as np
import pytest
from support import run_python


def leaf():
    return nd.ones(2, requires_grad=True)


PRODUCTS = {
    "function": nd.multiply,
    "prepared": lambda w, x: nd.prepare(nd.multiply).run([w, x]),
    "bound": lambda w, x: nd.prepare(nd.multiply, x2=x).run([w]),
    "matrix product": nd.matmul,
    "imported": lambda w, x: w * nd.from_dlpack(x),
    "converted": lambda w, x: w * nd.asarray(x),
}


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_another_librarys_tensor_may_be_overwritten(product, library, torch):
    w, x = leaf(), np.float32([2, 3]) if library == "numpy" else torch.tensor([2.0, 3.0])
    loss = PRODUCTS[product](w, x).sum()
    x *= 10
    loss.backward()
    assert w.grad.tolist() == [2, 3]


def test_another_librarys_indices_and_masks_may_be_overwritten():
    w, indices, mask = leaf(), np.array([0, 0]), np.array([False, True])
    loss = w[indices].sum() + nd.take(w, indices).sum() + nd.where(mask, w, 0).sum()
    indices[:], mask[:] = 1, False
    loss.backward()
    assert w.grad.tolist() == [4, 1]


def by_torch(x):
    import torch

    return torch.from_dlpack(x).numpy()


EXPORTS = [nd.Array.numpy, np.asarray, np.from_dlpack, by_torch, lambda x: np.asarray(x.detach())]


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("is_exported_first", [False, True])
def test_our_array_may_be_overwritten_through_an_export(export, is_exported_first):
    w, x = leaf(), nd.asarray([2.0, 3.0])
    alias = export(x) if is_exported_first else None
    loss = (w * x).sum()
    (export(x) if alias is None else alias)[:] = 7
    loss.backward()
    assert (w.grad.tolist(), x.tolist()) == ([2, 3], [7, 7])


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.multiply(x, 10, out=x),
        lambda x: np.add.at(x, [0], 1),
        lambda x: np.copyto(x, 0),
    ],
)
def test_our_array_may_be_overwritten_by_numpys_functions(write):
    w, x = leaf(), nd.asarray([2.0, 3.0])
    loss = (w * x).sum()
    write(x)
    loss.backward()
    assert w.grad.tolist() == [2, 3]


def test_a_result_may_be_overwritten_through_an_export():
    w, out = nd.zeros(2, requires_grad=True), nd.empty(2)
    alias = out.numpy()
    first, second = nd.exp(w, out=out), nd.exp(w)
    loss = (first + second).sum()
    alias[:] = second.detach().numpy()[:] = 5
    loss.backward()
    assert w.grad.tolist() == [2, 2]


def test_a_copy_keeps_a_broadcast_small():
    w, x = nd.ones((), requires_grad=True), np.broadcast_to(np.float32(2), 1 << 20)
    before = nd.memory_stats()["held_bytes"]
    loss = (w * nd.from_dlpack(x)).sum()
    assert nd.memory_stats()["held_bytes"] == before
    loss.backward()
    assert w.grad.item() == 1 << 21


def test_many_steps_share_one_copy_of_an_unchanged_weight():
    values = np.eye(64, dtype=np.float32)
    w, state = nd.asarray(values, requires_grad=True), nd.ones(64, requires_grad=True)
    first, before = state, nd.memory_stats()["held_bytes"]
    for step in range(100):
        values *= 2 if step == 50 else 1
        state = w @ state
    assert nd.memory_stats()["held_bytes"] - before == 2 * values.nbytes
    state.sum().backward()
    assert first.grad.tolist() == [2.0**50] * 64


@pytest.mark.usefixtures("no_collector")
def test_what_was_only_borrowed_is_let_go_at_once():
    x = np.float32([2, 3])
    watcher, w = weakref.ref(x), leaf()
    loss = (w * x).sum()
    del x
    assert watcher() is None
    loss.backward()
    assert w.grad.tolist() == [2, 3]


@pytest.mark.parametrize("own", ["z.numpy()[0]", "nd.asarray(z.numpy())[0]"])
def test_a_history_that_reads_its_own_export_is_freed(own):
    source = f"""
        import ndforge as nd

        v = nd.ones(10_000, requires_grad=True)
        before = nd.memory_stats()
        z = nd.ones(2, 10_000)
        z[1] = v * {own}
        del z
        after = nd.memory_stats()
        print(*(after[key] - before[key] for key in ("live_arrays", "held_bytes")))
    """
    assert run_python(source) == "0 0"
