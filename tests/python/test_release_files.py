"""The files that release 0.1.0 wrote load whole, and work goes on from them as it would have."""

import runpy
from types import SimpleNamespace

import ndforge as nd
import numpy as np
import pytest
from support import ROOT, bytes_of

FOLDER = ROOT / "tests" / "data" / "release-0.1.0"
RECIPE = SimpleNamespace(**runpy.run_path(str(FOLDER / "write.py")))
each_checkpoint = pytest.mark.parametrize("label", [*RECIPE.RULES, "groups"])


def exactly(arrays):
    return {name: (x.dtype, x.shape, bytes_of(x)) for name, x in arrays.items()}


def resumed(label, device="cpu"):
    """The weights, and an optimizer that has nothing but its rule from outside the file."""
    saved = nd.load(FOLDER / f"{label.lower()}.safetensors", device=device)
    weights = {name: nd.copy(saved[name]) for name in RECIPE.SHAPES}
    if label == "groups":
        optimizer = nd.optim.AdamW([{"params": {name: x}} for name, x in weights.items()])
    else:
        optimizer = getattr(nd.optim, label)(weights)
    optimizer.load_state_dict(saved)
    return saved, weights, optimizer


def take_next_step(optimizer, weights):
    step = RECIPE.STEPS + 1
    optimizer.step(
        [
            nd.copy(RECIPE.pattern(name, step), dtype=x.dtype, device=x.device)
            for name, x in weights.items()
        ]
    )


@each_checkpoint
def test_a_checkpoint_loads_whole_and_takes_the_releases_next_step(label, device):
    saved, weights, optimizer = resumed(label, device)
    assert exactly(saved).items() <= exactly(weights | optimizer.state_dict()).items()

    take_next_step(optimizer, weights)

    prefix = f"{label.lower()}/"
    following = nd.load(FOLDER / "next.safetensors").items()
    expected = {name.removeprefix(prefix): x for name, x in following if name.startswith(prefix)}
    assert expected.keys() == saved.keys()
    assert exactly(expected).items() <= exactly(weights | optimizer.state_dict()).items()


@each_checkpoint
def test_resumed_training_tracks_pytorchs_unbroken_run(torch, label):
    _, weights, optimizer = resumed(label)

    take_next_step(optimizer, weights)

    state = optimizer.state_dict()
    for name, weight in weights.items():
        param = torch.tensor(RECIPE.pattern(name, 0))
        if label == "groups":
            reference = torch.optim.AdamW([param], **RECIPE.GROUPS[name][1])
        else:
            reference = getattr(torch.optim, label)([param], **RECIPE.RULES[label])
        for step in range(1, RECIPE.STEPS + 2):
            param.grad = torch.tensor(RECIPE.pattern(name, step))
            reference.step()
        precise = state.get(f"optimizer.state.{name}.master_weight", weight)
        np.testing.assert_allclose(precise.tolist(), param.tolist(), rtol=2e-6, atol=2e-6)


def test_a_plan_with_a_rule_that_matches_nothing_keeps_its_values(device):
    plan = nd.Plan.load(FOLDER / "plan.json")

    values = plan.materialize_all(device)
    tied = values["tied"] = nd.empty((5, 4), device=device)
    plan.materialize_into({"tokens.weight": tied, "head.weight": tied})

    assert exactly(values) == exactly(nd.load(FOLDER / "plan.safetensors"))
    assert values["fc.bias"].tolist() == [0.5] * 3
    assert plan.to_json() == (FOLDER / "plan.json").read_text()


def test_a_generator_goes_on_with_its_next_draw():
    saved = nd.load(FOLDER / "generator.safetensors")
    generator = nd.Generator(0)
    generator.state = saved["state"].tolist()

    assert generator.state == (2**63 + 7, 2)
    assert bytes_of(nd.random.normal(shape=8, generator=generator)) == bytes_of(saved["next"])


@pytest.mark.parametrize(
    ("file", "dtypes"),
    [
        ("arrays.safetensors", {dtype: dtype for dtype in RECIPE.SAFETENSORS_DTYPES}),
        ("arrays.params", {dtype: dtype for dtype in RECIPE.PARAMS_DTYPES}),
        ("array.npy", {"arr_0": "float32"}),
    ],
)
def test_each_format_loads_whole(file, dtypes):
    with nd.Checkpoint(FOLDER / file) as checkpoint:
        arrays, metadata = checkpoint.load(), checkpoint.metadata

    numbers = np.arange(6).reshape(2, 3)
    assert {name: (x.dtype, x.tolist()) for name, x in arrays.items()} == {
        name: (getattr(nd, dtype), (numbers != 0 if dtype == "bool" else numbers).tolist())
        for name, dtype in dtypes.items()
    }
    assert metadata == ({"release": "0.1.0"} if file.endswith("safetensors") else {})
