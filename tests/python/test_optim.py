"""The optimizers' steps, against PyTorch's and across devices."""

import itertools

import ndforge as nd
import numpy as np
import pytest
from support import bytes_of

RULES = [
    ("SGD", {}),
    ("SGD", {"lr": 0.02, "momentum": 0.9, "dampening": 0.3}),
    ("SGD", {"momentum": 0.5, "weight_decay": 0.25, "nesterov": True}),
    ("Adam", {}),
    ("Adam", {"lr": 0.01, "betas": (0.3, 0.9), "eps": 1e-3, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.01, "weight_decay": 0.3, "amsgrad": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "centered": True}),
    ("RMSprop", {"momentum": 0.5, "eps": 1e-3}),
    ("RMSprop", {"momentum": 0.5, "weight_decay": 0.1, "centered": True}),
    ("Adadelta", {}),
    ("Adadelta", {"lr": 0.5, "rho": 0.5, "eps": 1e-4, "weight_decay": 0.1}),
]
each_rule = pytest.mark.parametrize(("rule", "settings"), RULES, ids=str)
SHAPES = [(), (0, 3), (7,), (5, 67)]


def normals(shapes, seed, dtype="float64"):
    random = np.random.default_rng(seed)
    return [np.asarray(random.standard_normal(shape), dtype) for shape in shapes]


def on(device, arrays, dtype=None):
    return [nd.copy(x, dtype=dtype, device=device) for x in arrays]


def assert_close(ours, theirs, tolerance):
    for x, y in zip(ours, theirs, strict=True):
        x = x.to("cpu").numpy()
        np.testing.assert_allclose(x, y.detach().numpy(), rtol=tolerance, atol=tolerance)


def torch_step(torch, optimizer, params, grads):
    for param, grad in zip(params, grads, strict=True):
        param.grad = None if grad is None else torch.tensor(grad)
    optimizer.step()


@each_rule
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-14), ("float32", 2e-6)])
def test_100_steps_track_pytorch(torch, device, rule, settings, dtype, tolerance):
    start = normals(SHAPES, 0, dtype)
    ours, theirs = on(device, start), [torch.tensor(x) for x in start]
    optimizer = getattr(nd.optim, rule)(ours, **settings)
    reference = getattr(torch.optim, rule)(theirs, **settings)
    for step in range(1, 101):
        grads = normals(SHAPES, step, dtype)
        given = on(device, grads)
        if step % 3 == 1:  # This parameter's step count falls behind.
            grads[2] = given[2] = None
        optimizer.step(given)
        torch_step(torch, reference, theirs, grads)
        assert_close(ours, theirs, tolerance)


@pytest.mark.parametrize("rule", sorted({rule for rule, _ in RULES}))
def test_defaults_are_pytorchs(torch, rule):
    ours = dict(getattr(nd.optim, rule)([nd.ones(1)]).param_groups[0])
    theirs = getattr(torch.optim, rule)([torch.ones(1)]).defaults
    extras = {"params", "rescale_grad", "clip_norm", "clip_value"}
    assert {name: ours[name] for name in ours.keys() - extras}.items() <= theirs.items()


@pytest.mark.parametrize("clip_norm", [None, 3.0, 1e6])
@pytest.mark.parametrize("clip_value", [None, 0.02])
def test_rescaling_and_clipping_track_pytorch_across_groups(torch, device, clip_norm, clip_value):
    shapes = [*SHAPES, (257,), (20_011,)]
    start = normals(shapes, 0)
    ours, theirs = on(device, start), [torch.tensor(x) for x in start]

    def groups(params):
        return [{"params": params[:3], "lr": 0.5}, {"params": params[3:], "weight_decay": 0.1}]

    filters = {"rescale_grad": -0.25, "clip_norm": clip_norm, "clip_value": clip_value}
    optimizer = nd.optim.SGD(groups(ours), lr=0.1, momentum=0.9, **filters)
    reference = torch.optim.SGD(groups(theirs), lr=0.1, momentum=0.9)
    for step in range(1, 4):
        grads = normals(shapes, step)
        given = on(device, grads)
        optimizer.step(given)
        for param, grad in zip(theirs, grads, strict=True):
            param.grad = torch.tensor(grad) * -0.25
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(theirs, clip_norm)
        if clip_value:
            torch.nn.utils.clip_grad_value_([p for p in theirs if p.numel()], clip_value)
        reference.step()
        optimizer.param_groups[1]["lr"] /= 2
        reference.param_groups[1]["lr"] /= 2
        assert [bytes_of(x) for x in given] == [x.tobytes() for x in grads]
    assert_close(ours, theirs, 1e-14)


def test_the_norm_of_huge_float16_gradients_does_not_overflow(device):
    weight = nd.zeros(400, nd.float16, device)
    grad = nd.full(400, 60_000, nd.float16, device)
    nd.optim.SGD([weight], lr=1, clip_norm=10).step([grad])
    assert weight.tolist() == [-0.5] * 400


@each_rule
@pytest.mark.usefixtures("restored_settings")
def test_bits_depend_on_no_device_instruction_set_or_thread_count(rule, settings):
    # More tensors than one launch takes, in every dtype, and one that threads share.
    shapes = [(size,) for size in (*range(1, 70), 257, 4100, 40_003)]
    shapes += [(4133,)] * 3
    dtypes = ["float32"] * 72 + ["float64", "float16", "bfloat16"]

    def run(devices, level, threads):
        nd.set_simd_level(level)
        nd.set_num_threads(threads)
        generator = nd.Generator(1)

        def draw():
            return [
                nd.random.normal(0, 1, shape, dtype, devices[i % len(devices)], generator)
                for i, (shape, dtype) in enumerate(zip(shapes, dtypes, strict=True))
            ]

        weights = draw()
        optimizer = getattr(nd.optim, rule)(weights, **settings, clip_norm=7, clip_value=0.05)
        for _ in range(2):
            optimizer.step(draw())
        return [x.tobytes() for x in (*weights, *optimizer.state_dict().values())]

    expected = run(["cpu"], "baseline", 1)
    assert run(["cpu"], "avx2", 2) == expected
    assert run(["cpu"], "avx512", 5) == expected
    assert run(["cuda:0"], "avx512", 1) == expected
    assert run(["cuda:0", "cpu"], "avx512", 1) == expected


@each_rule
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_16_bit_weight_is_the_float32_run_rounded(device, rule, settings, dtype):
    narrow = on(device, normals([(3, 37)], 0), dtype)
    wide = on(device, narrow, "float32")
    optimizers = [getattr(nd.optim, rule)(weights, **settings) for weights in (narrow, wide)]
    for step in range(1, 6):
        grads = on(device, normals([(3, 37)], step), dtype)
        optimizers[0].step(grads)
        optimizers[1].step(on(device, grads, "float32"))
    assert bytes_of(narrow[0]) == bytes_of(wide[0].astype(dtype))
    master = optimizers[0].state_dict()["optimizer.state.0.master_weight"]
    assert bytes_of(master) == bytes_of(wide[0])


@each_rule
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_update_with_created_state_equals_step(device, rule, settings, dtype):
    (stepped,), (updated,) = (on(device, normals([(3, 7)], 0), dtype) for _ in range(2))
    optimizer = getattr(nd.optim, rule)([stepped], **settings)
    state = optimizer.create_state(updated)
    for step in range(1, 4):
        (grad,) = on(device, normals([(3, 7)], step), dtype)
        optimizer.step([grad])
        optimizer.update(updated, grad, state, step)
    assert bytes_of(updated) == bytes_of(stepped)


def test_adam_keeps_float16_finite_with_a_tiny_epsilon(device):
    weight = nd.asarray([1, -2, 0.5], nd.float16, device)
    optimizer = nd.optim.Adam([weight], eps=1e-8)
    optimizer.step([nd.zeros_like(weight)])
    assert weight.tolist() == [1, -2, 0.5]
    optimizer.step([nd.full_like(weight, 1000)])
    state = optimizer.state_dict()
    assert weight.tolist() == pytest.approx([1, -2, 0.5], abs=2e-3)
    assert state["optimizer.state.0.exp_avg"].tolist() == pytest.approx([100] * 3)
    assert state["optimizer.state.0.exp_avg_sq"].tolist() == pytest.approx([1000] * 3)


def test_steps_too_small_for_bfloat16_add_up_in_the_master_weight(device):
    weight = nd.ones(1, nd.bfloat16, device)
    optimizer = nd.optim.SGD([weight], lr=1e-4)
    for _ in range(1000):
        optimizer.step([nd.ones_like(weight)])
    assert weight.item() == pytest.approx(0.9, abs=0.004)
    kept = {name for name in optimizer.state_dict() if ".state." in name}
    assert kept == {"optimizer.state.0.master_weight", "optimizer.state.0.step"}


def test_writing_a_16_bit_weight_overrides_its_master_copy(device):
    weight = nd.ones(2, nd.bfloat16, device)
    optimizer = nd.optim.SGD([weight], lr=0.5)
    optimizer.step([nd.ones_like(weight)])
    weight[0] = 8
    optimizer.step([nd.ones_like(weight)])
    assert weight.tolist() == [7.5, 0]


def test_a_steady_gradient_gives_centered_rmsprop_no_nan():
    weight, (grad,) = nd.zeros(1000), normals([(1000,)], 0, "float32")
    optimizer = nd.optim.RMSprop([weight], alpha=0.5, centered=True)
    for _ in range(40):
        optimizer.step([grad])
    assert np.isfinite(weight.numpy()).all()


def test_a_nan_gradient_is_not_clipped_away(device):
    weight = nd.zeros(2, device=device)
    nd.optim.SGD([weight], lr=1, clip_value=1).step(
        [nd.asarray([np.nan, np.inf], "float32", device)]
    )
    np.testing.assert_array_equal(weight.tolist(), [np.nan, -1])


def test_weights_and_gradients_may_have_any_layout(device):
    (base,) = on(device, normals([(6, 8, 5)], 0))
    views = [base[0].T, base[1, ::2], base[2, ::-1], base[3, :, 0], base[3, :, 1]]
    packed, untouched = [nd.copy(view) for view in views], bytes_of(base[4:])
    optimizers = [nd.optim.Adam(weights, lr=0.1) for weights in (views, packed)]
    for step in (1, 2):
        grads = on(device, normals([view.shape for view in views], step))
        grads[1], grads[2] = nd.broadcast_to(grads[1][0], (4, 5)), nd.copy(grads[2].T).T
        optimizers[0].step(grads)
        optimizers[1].step([nd.copy(grad) for grad in grads])
    assert list(map(bytes_of, views)) == list(map(bytes_of, packed))
    assert bytes_of(base[4:]) == untouched


def test_a_gradient_that_is_another_weight_is_read_first(device):
    a, b = nd.full(3, 8.0, device=device), nd.full(3, 2.0, device=device)
    nd.optim.SGD([a, b], lr=1).step([b, a])
    assert (a.tolist(), b.tolist()) == ([6] * 3, [-6] * 3)


def test_it_trains_a_pytorch_module_from_its_own_gradients(torch):
    def train(make_optimizer):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 2), torch.nn.Conv2d(4, 2, 2))
        model[0].bias.requires_grad_(False)
        optimizer = make_optimizer(model.named_parameters(), lr=0.01)
        # This gives the parameters other memory, after the optimizer has seen them.
        model.to(torch.float64, memory_format=torch.channels_last)
        for _ in range(5):
            optimizer.zero_grad()
            model(torch.randn(2, 3, 5, 5, dtype=torch.float64)).square().sum().backward()
            optimizer.step()
        return list(model.parameters())

    torch.testing.assert_close(
        train(nd.optim.AdamW), train(torch.optim.AdamW), rtol=1e-13, atol=1e-13
    )


def test_pytorch_notices_a_step_before_backward(torch):
    weight = torch.ones(2, requires_grad=True)
    loss = (weight * weight).sum()
    nd.optim.SGD([weight]).step([torch.ones(2)])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_numpy_arrays_need_explicit_gradients_and_none_skips_one():
    weights = [np.ones(1), np.ones(1)]
    optimizer = nd.optim.SGD(iter(weights), lr=0.5, weight_decay=1.0)
    optimizer.step([None, np.ones(1)])
    assert np.concatenate(weights).tolist() == [1, 0]
    with pytest.raises(TypeError, match=r"ndarray has no grad; use step\(grads\)"):
        optimizer.step()


def test_settings_change_for_one_group_or_for_all():
    weights = [nd.zeros(1), nd.zeros(1)]
    optimizer = nd.optim.SGD(weights[:1], lr=1)
    optimizer.add_param_group({"params": weights[1], "lr": 4})
    ones = [nd.ones(1)] * 2
    optimizer.step(ones)
    optimizer.lr, optimizer.param_groups[1]["momentum"] = 2, 0.5
    optimizer.step(ones)
    optimizer.step(ones)
    assert [weight.item() for weight in weights] == [-1 - 2 - 2, -4 - 2 - 3]
    assert [group["momentum"] for group in optimizer.param_groups] == [0, 0.5]
    with pytest.raises(ValueError, match="nesterov needs a momentum"):
        optimizer.nesterov = True
    assert [group["nesterov"] for group in optimizer.param_groups] == [False, False]


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        (lambda: [], ValueError, "2 parameters, but 1 gradients"),
        (lambda: [nd.ones(3)], ValueError, r'"b": shapes must match.*\(3,\)'),
        (lambda: [nd.ones(2, nd.float64)], TypeError, '"b": dtypes must match.*float64'),
        (lambda: [nd.ones(2, device="cuda:0")], ValueError, '"b": devices must match'),
        (lambda: [[1.0, 1.0]], TypeError, "gradient 1 must be an array"),
    ],
)
def test_one_unfit_gradient_changes_nothing(last, error, message):
    weights = {"a": nd.ones(2), "b": nd.ones(2)}
    optimizer = nd.optim.Adam(weights)
    optimizer.step([nd.ones(2), nd.ones(2)])

    def everything():
        return {name: bytes_of(x) for name, x in (weights | optimizer.state_dict()).items()}

    before = everything()
    with pytest.raises(error, match=message):
        optimizer.step([nd.ones(2), *last()])
    assert everything() == before


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda w: nd.optim.Adam([w], lr=-1), ValueError, "optim.adam: lr must be"),
        (lambda w: nd.optim.Adam([w], lr="fast"), TypeError, "lr must be a number"),
        (lambda w: nd.optim.Adam([w], betas=(0.9, 1)), ValueError, "beta2 must be .* below 1"),
        (lambda w: nd.optim.Adam([w], betas=0.9), TypeError, "betas must be a pair"),
        (lambda w: nd.optim.Adam([w], clip_norm=0), ValueError, "clip_norm must be"),
        (lambda w: nd.optim.Adam([{"params": [w], "rl": 1}]), TypeError, "no setting 'rl'"),
        (lambda w: nd.optim.Adam([{"lr": 1}]), TypeError, 'the key "params"'),
        (lambda w: nd.optim.Adam(w), TypeError, "not one array"),
        (lambda w: nd.optim.Adam(iter([])), ValueError, "params is empty"),
        (lambda w: nd.optim.Adam([w, w]), ValueError, "give tied weights once"),
        (lambda w: nd.optim.Adam([w, w[1:]]).step([w, w[1:]]), ValueError, "share memory"),
        (lambda w: nd.optim.Adam([("w", w), ("w", w + 1)]), ValueError, "has that name"),
        (lambda w: nd.optim.Adam([w, w > 0]), TypeError, '"1": weight .*bool'),
        (lambda w: nd.optim.Adam([w]).update(w, w), ValueError, "step is required"),
        (lambda w: nd.optim.Adam([w]).update(w, w, w + 1, 1), ValueError, r"shape \(2, 3\)"),
    ],
)
def test_misuse_is_refused_by_name(make, error, message):
    with pytest.raises(error, match=message):
        make(nd.ones(3))


def test_an_optimizer_frees_what_it_holds(no_collector):
    before = nd.memory_stats()["live_arrays"]
    optimizer = nd.optim.Adam([nd.ones(3), np.ones(3)])
    optimizer.step([nd.ones(3), np.ones(3)])
    optimizer.load_state_dict(optimizer.state_dict())
    del optimizer
    assert nd.memory_stats()["live_arrays"] == before


def test_step_uses_each_leafs_gradient_and_zero_grad_drops_it(device):
    used, unused = (nd.full(2, 3.0, device=device, requires_grad=True) for _ in range(2))
    optimizer = nd.optim.SGD([used, unused], lr=0.25, weight_decay=1)
    nd.sum(used * used).backward()
    optimizer.step()
    assert (used.tolist(), unused.tolist()) == ([0.75] * 2, [3] * 2)
    assert used.grad.tolist() == [6, 6]
    optimizer.zero_grad()
    assert used.grad is None


@pytest.mark.parametrize("call", ["step", "update"])
def test_a_step_before_backward_is_an_error_not_a_wrong_gradient(call):
    x = nd.ones(2, requires_grad=True)
    y = nd.sum(x * x)
    optimizer = nd.optim.SGD([x])
    optimizer.step([nd.ones(2)]) if call == "step" else optimizer.update(x, nd.ones(2))
    with pytest.raises(ValueError, match="overwritten"):
        y.backward()


def test_a_recorded_result_is_no_parameter():
    with pytest.raises(ValueError, match="not a leaf"):
        nd.optim.SGD([nd.ones(2, requires_grad=True) * 2])


def test_a_step_that_could_never_change_anything_is_refused():
    frozen, trained = nd.ones(2), nd.ones(2, requires_grad=True)
    with pytest.raises(ValueError, match="no parameter requires a gradient"):
        nd.optim.Adam([frozen]).step()
    nd.optim.Adam([frozen, trained]).step()
    assert frozen.tolist() == trained.tolist() == [1, 1]


def test_a_misspelled_setting_is_refused_but_a_subclass_may_add_attributes():
    class Counting(nd.optim.SGD):
        pass

    with pytest.raises(AttributeError, match="SGD has no setting 'learning_rate', only lr, "):
        nd.optim.SGD([nd.ones(2)]).learning_rate = 0.1
    counting = Counting([nd.ones(2)])
    counting.calls = 1
    assert counting.calls == 1


def test_a_step_that_could_train_nothing_of_pytorchs_is_an_error(torch):
    model = torch.nn.Linear(2, 2)
    model(torch.ones(2)).sum().backward()
    frozen = torch.nn.Linear(2, 2).requires_grad_(False)
    for params in (model.state_dict(), frozen.parameters(), [*frozen.parameters(), nd.ones(1)]):
        with pytest.raises(ValueError, match="no parameter requires a gradient"):
            nd.optim.SGD(params).step()
    with pytest.raises(ValueError, match="'w' is computed from another tensor"):
        nd.optim.SGD({"w": model.weight.double()})
    nd.optim.SGD(torch.nn.Linear(2, 2).parameters()).step()  # Before any backward, as in PyTorch.


@pytest.mark.parametrize("betas", [(0.5, 1.5), (1.5, 0.5), (0.5, "x")])
def test_refused_betas_change_nothing(betas):
    optimizer = nd.optim.Adam([nd.ones(1)])
    with pytest.raises((ValueError, TypeError), match="beta"):
        optimizer.betas = betas
    with pytest.raises((ValueError, TypeError), match="beta"):
        optimizer.param_groups[0]["betas"] = betas
    assert optimizer.betas == (0.9, 0.999)


def test_a_setting_in_which_groups_differ_cannot_be_scaled_as_one():
    groups = [{"params": [nd.ones(1)], "lr": 1}, {"params": [nd.ones(1)], "lr": 0.01}]
    optimizer = nd.optim.AdamW(groups, weight_decay=0.5)
    with pytest.raises(ValueError, match="groups 0 and 1 differ in lr"):
        optimizer.lr *= 0.5
    optimizer.weight_decay *= 0.5
    settings = [(group["lr"], group["weight_decay"]) for group in optimizer.param_groups]
    assert settings == [(1, 0.25), (0.01, 0.25)]


VIEWS = {
    "whole": np.s_[:, :],
    "odd rows": np.s_[1::2],
    "even rows": np.s_[::2],
    "reversed": np.s_[::-3],
    "left": np.s_[:, :2],
    "right": np.s_[:, 2:],
    "column": np.s_[1:, 1],
    "row": np.s_[3, 1:],
}


@pytest.mark.parametrize(("a", "b"), list(itertools.combinations(VIEWS, 2)))
def test_parameters_are_refused_just_if_they_share_an_element(a, b, device):
    counts = np.zeros((6, 4), np.float32)
    counts[VIEWS[a]] += 1
    counts[VIEWS[b]] += 1
    whole = nd.zeros((6, 4), device=device)
    params = [whole[VIEWS[a]], whole[VIEWS[b]]]
    grads = [-nd.ones_like(param) for param in params]
    if counts.max() > 1:
        with pytest.raises(ValueError, match=r"shares? memory"):
            nd.optim.SGD(params, lr=1).step(grads)
        counts[:] = 0
    else:
        nd.optim.SGD(params, lr=1).step(grads)
    assert whole.tolist() == counts.tolist()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("resumes", [False, True])
def test_momentum_that_is_turned_on_late_starts_from_the_gradient(torch, device, dtype, resumes):
    ours, theirs = nd.zeros(1, dtype, device), torch.zeros(1)
    optimizer = nd.optim.SGD([ours], lr=1, dampening=0.5)
    reference = torch.optim.SGD([theirs], lr=1, dampening=0.5)
    for step in range(4):
        if step == 1:
            optimizer.momentum = reference.param_groups[0]["momentum"] = 0.5
        if resumes:
            state, optimizer = optimizer.state_dict(), nd.optim.SGD([ours])
            optimizer.load_state_dict(state)
        optimizer.step([nd.full_like(ours, 2**step)])
        torch_step(torch, reference, [theirs], [[2.0**step]])
        assert ours.tolist() == theirs.tolist()


def test_pytorch_hears_only_of_the_parameters_that_a_step_writes(torch):
    stepped, skipped, grad = (torch.ones(2) for _ in range(3))
    optimizer = nd.optim.SGD([stepped, skipped])
    with pytest.raises(ValueError, match="shapes must match"):
        optimizer.step([grad, nd.ones(3)])
    optimizer.step([grad, None])
    assert (stepped._version, skipped._version, grad._version) == (1, 0, 0)
