"""An optimizer's state dict, which is stored data."""

import ndforge as nd
import numpy as np
import pytest
from support import bytes_of, run_python
from test_optim import each_rule, normals, on

# One Adam step with a gradient of [2, -4] on a float16 "fc.weight" of [1, 1], as docs/optimizers.md
# defines format 1. Every later release must load this.
FORMAT_1 = {
    "optimizer.format_version": np.array(1, "int64"),
    "optimizer.groups.0.adam.amsgrad": np.array(False),
    "optimizer.groups.0.adam.beta1": np.array(0.5),
    "optimizer.groups.0.adam.beta2": np.array(0.75),
    "optimizer.groups.0.adam.clip_value": np.array(8.0),
    "optimizer.groups.0.adam.eps": np.array(0.0),
    "optimizer.groups.0.adam.lr": np.array(2.0**-13),
    "optimizer.groups.0.adam.rescale_grad": np.array(1.0),
    "optimizer.groups.0.adam.weight_decay": np.array(0.0),
    "optimizer.state.fc.weight.exp_avg": np.array([1, -2], "float32"),
    "optimizer.state.fc.weight.exp_avg_sq": np.array([1, 4], "float32"),
    "optimizer.state.fc.weight.master_weight": np.array([1 - 2**-13, 1 + 2**-13], "float32"),
    "optimizer.state.fc.weight.step": np.array(1, "int64"),
    "optimizer.state.frozen.step": np.array(0, "int64"),
}


def model(device="cpu"):
    return {"fc.weight": nd.ones(2, nd.float16, device), "frozen": nd.ones(1, device=device)}


def described(state):
    return {name: (str(x.dtype).split(".")[-1], x.shape, x.tolist()) for name, x in state.items()}


def test_format_1_is_written():
    optimizer = nd.optim.Adam(model(), lr=2**-13, betas=(0.5, 0.75), eps=0, clip_value=8)
    optimizer.step([nd.asarray([2, -4], nd.float16), None])
    assert described(optimizer.state_dict()) == described(FORMAT_1)


def test_format_1_is_read_onto_the_weights_device(device):
    optimizer = nd.optim.Adam(model(device), clip_norm=1)
    optimizer.load_state_dict(FORMAT_1 | {"fc.weight": np.ones(2)})
    state = optimizer.state_dict()
    assert described(state) == described(FORMAT_1)
    assert state["optimizer.state.fc.weight.exp_avg"].device == device
    assert (optimizer.lr, optimizer.betas, optimizer.clip_norm) == (2**-13, (0.5, 0.75), None)


@each_rule
def test_slots_have_pytorchs_names_and_values(torch, rule, settings):
    (start,), (grad,) = normals([(5,)], 0), normals([(5,)], 1)
    optimizer = getattr(nd.optim, rule)([start.copy()], **settings)
    optimizer.step([grad])
    param = torch.tensor(start)
    param.grad = torch.tensor(grad)
    reference = getattr(torch.optim, rule)([param], **settings)
    reference.step()

    prefix = "optimizer.state.0."
    ours = {k.removeprefix(prefix): x for k, x in optimizer.state_dict().items() if prefix in k}
    assert ours.keys() == {"step", *reference.state[param]}
    for name, theirs in reference.state[param].items():
        np.testing.assert_allclose(ours[name].numpy(), theirs.numpy(), rtol=1e-14)


@each_rule
def test_a_state_dict_is_a_snapshot_from_which_steps_repeat(device, rule, settings):
    def steps(optimizer, seeds):
        for seed in seeds:
            optimizer.step(on(device, normals([(3, 5)], seed), "bfloat16"))

    weights = on(device, normals([(3, 5)], 0), "bfloat16")
    first = getattr(nd.optim, rule)(weights, **settings)
    steps(first, [1, 2])
    first.lr /= 2
    copies, state = on(device, weights), first.state_dict()
    steps(first, [3, 4])

    second = getattr(nd.optim, rule)(copies)
    second.load_state_dict(state)
    steps(second, [3, 4])
    assert bytes_of(copies[0]) == bytes_of(weights[0])
    assert described(second.state_dict()) == described(first.state_dict())


@pytest.mark.parametrize("library", ["dlpack", "numpy"])
def test_writing_to_a_slot_leaves_the_optimizer_alone(torch, library):
    weight = nd.zeros(2)
    optimizer = nd.optim.SGD([weight], lr=1, momentum=0.5)
    optimizer.step([nd.ones(2)])
    slot = optimizer.state_dict()["optimizer.state.0.momentum_buffer"]
    (torch.from_dlpack(slot) if library == "dlpack" else torch.from_numpy(slot.numpy())).fill_(100)
    optimizer.step([nd.ones(2)])
    assert (weight.tolist(), slot.tolist()) == ([-2.5, -2.5], [100, 100])


def test_state_is_saved_for_settings_changed_since_the_last_step():
    optimizer = nd.optim.RMSprop([nd.ones(1)], momentum=0.5)
    optimizer.step([nd.ones(1)])
    optimizer.momentum, optimizer.centered = 0, True
    state = optimizer.state_dict()
    assert "optimizer.state.0.momentum_buffer" not in state
    assert state["optimizer.state.0.grad_avg"].tolist() == [0]
    nd.optim.RMSprop([nd.ones(1)]).load_state_dict(state)


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("format_version", None, ValueError, 'lacks "optimizer.format_version"'),
        ("format_version", np.array(2), NotImplementedError, "format version 2"),
        ("groups.0.adam.lr", None, ValueError, 'lacks "optimizer.groups.0.adam.lr"'),
        ("groups.0.adam.beta1", np.array(1.5), ValueError, "beta1 must be"),
        ("groups.1.adam.lr", np.array(1.0), ValueError, "groups.1.adam.lr.*no place for"),
        ("state.fc.weight.exp_avg_sq", None, ValueError, "lacks .*fc.weight.exp_avg_sq"),
        ("state.fc.weight.exp_avg", np.ones(3), ValueError, r"exp_avg. must have shape \(2,\)"),
        ("state.fc.weight.exp_avg", np.ones(2, int), TypeError, "exp_avg.*int64"),
        ("state.frozen.step", np.array(-1), ValueError, '"frozen" cannot have taken -1 steps'),
        ("state.other.step", np.array(0), ValueError, "state.other.step.*no place for"),
    ],
)
def test_an_unfit_state_dict_is_refused_whole(name, value, error, message):
    state = {k: x for k, x in (FORMAT_1 | {f"optimizer.{name}": value}).items() if x is not None}
    optimizer = nd.optim.Adam(model())
    before = described(optimizer.state_dict())
    with pytest.raises(error, match=message):
        optimizer.load_state_dict(state)
    assert described(optimizer.state_dict()) == before


def test_state_saved_under_other_names_is_refused_with_one_of_them():
    weight = nd.ones(2)
    state = nd.optim.Adam({"w": weight}).state_dict()
    with pytest.raises(ValueError, match=r"lacks .*state\.0\.step., but has .*state\.w\.step"):
        nd.optim.Adam([weight]).load_state_dict(state)


def test_a_path_is_no_state_dict():
    with pytest.raises(TypeError, match="state must be a dict, such as load gives, not str"):
        nd.optim.Adam([nd.ones(2)]).load_state_dict("model.safetensors")


def test_another_rules_state_is_refused():
    with pytest.raises(ValueError, match=r"lacks .*\.0\.adamw\.lr., but has .*\.0\.adam\.lr"):
        nd.optim.AdamW(model()).load_state_dict(FORMAT_1)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_ten_steps_equal_five_and_five_more_in_a_new_process(tmp_path, device, dtype):
    # Resumes from the file if there is one, and takes steps with random gradients.
    script = """
        import os, sys
        import ndforge as nd

        path, steps, device, dtype = sys.argv[1:]
        generator = nd.Generator(7)
        weight = nd.random.normal(0, 1, (9, 11), dtype, device, generator)
        optimizer = nd.optim.Adam({"w": weight}, lr=0.01)
        if os.path.exists(path):
            saved = nd.load(path)
            optimizer.load_state_dict(saved)
            weight.copy_(saved["w"])
            generator.state = tuple(saved["generator"].tolist())
        for _ in range(int(steps)):
            optimizer.step([nd.random.normal(0, 1, weight.shape, dtype, device, generator)])
            optimizer.lr *= 0.9
        position = nd.asarray(generator.state, nd.uint64)
        nd.save(path, {"w": weight, "generator": position, **optimizer.state_dict()})
    """
    straight, resumed = tmp_path / "straight.safetensors", tmp_path / "resumed.safetensors"
    for path, steps in [(straight, "10"), (resumed, "5"), (resumed, "5")]:
        run_python(script, path, steps, device, dtype)

    assert resumed.read_bytes() == straight.read_bytes()
    saved = nd.load(resumed)
    assert saved["optimizer.state.w.step"].item() == 10
    assert saved["optimizer.state.w.exp_avg_sq"].dtype == nd.float32
