"""Declaring a plan, and materializing it."""

import itertools
import json
import math

import ndforge as nd
import numpy as np
import pytest
from support import ROOT, bytes_of, run_python

SEED = 7
SHAPE = (12, 5, 3)  # The fan-in is 15.


def named(name="w"):
    return nd.Generator(SEED).named(name)


def declared(shape=SHAPE, dtype=None):
    return nd.Plan(SEED).variable("w", shape, dtype)


def two_layers():
    plan = nd.Plan(SEED).rule("*.weight").xavier()
    plan.variable("a.weight", (4, 6))
    plan.variable("b.weight", (2, 4))
    return plan


def blanks():
    return {"a.weight": np.full((4, 6), 9, np.float32), "b.weight": np.full((2, 4), 9, np.float32)}


def uniform_within(bound):
    return "uniform", (-bound, bound)


@pytest.mark.parametrize(
    ("choose", "sampler", "arguments"),
    [
        (lambda w: w.xavier(), *uniform_within(math.sqrt(3 / 15))),
        (lambda w: w.xavier(scale=6), *uniform_within(math.sqrt(6 / 15))),
        (lambda w: w.xavier(factor_type="out"), *uniform_within(math.sqrt(3 / 36))),
        (lambda w: w.msra(), "normal", (0, math.sqrt(2 / 15))),
        (lambda w: w.msra(scale=5), "normal", (0, math.sqrt(5 / 15))),
        (lambda w: w.uniform(-1, 1), "uniform", (-1, 1)),
        (lambda w: w.normal(3, 2), "normal", (3, 2)),
        (lambda w: w.fill("UNIFORM"), "uniform", (0, 1)),
        (lambda w: w.fill("Normal"), "normal", (0, 1)),
        (lambda w: w.fill("gaussian", mean=1, std=np.float32(0.5)), "normal", (1, 0.5)),
        (lambda w: w.fill("truncated_normal", std=3), "truncated_normal", (0, 3, -6, 6)),
        (lambda w: w.fill("TruncatedNormal"), "truncated_normal", (0, 1, -2, 2)),
        (
            lambda w: w.fill("parameterized_truncated_normal", std=3),
            "truncated_normal",
            (0, 3, -2, 2),
        ),
        (lambda w: w.fill("init.normal"), "normal", (0, 0.01)),
        (lambda w: w.fill(nd.init.Xavier()), *uniform_within(math.sqrt(3 / 25.5))),
    ],
)
def test_a_filler_is_its_formula_drawn_from_the_names_generator(choose, sampler, arguments, device):
    weight = choose(declared()).materialize("w", device)

    expected = getattr(nd.random, sampler)(*arguments, shape=SHAPE, generator=named())
    assert weight.device == device
    assert bytes_of(weight) == bytes_of(expected)


INITIALIZERS = [kind for kind in vars(nd.init).values() if hasattr(kind, "op_name")]


@pytest.mark.parametrize("kind", INITIALIZERS, ids=lambda kind: kind.op_name)
def test_every_initializer_is_a_filler_and_survives_saving(kind):
    settings = {"value": 2} if kind is nd.init.Constant else {}
    shapes = {"init.loc_bias": (6,), "init.lstm_bias": (8,), "init.identity": (3, 4)}
    shape = shapes.get(kind.op_name, SHAPE)
    plan = declared(shape).fill(kind.op_name.upper(), **settings)

    weight = nd.Plan.from_json(plan.to_json()).materialize("w")

    assert bytes_of(weight) == bytes_of(kind(**settings)(nd.empty(shape), named()))


def test_an_unknown_filler_lists_the_known_ones():
    with pytest.raises(ValueError, match='"w": unknown filler "glorot"') as caught:
        declared().fill("glorot")

    known = set(str(caught.value).rpartition(" are ")[2].split(", "))
    assert {kind.op_name.removeprefix("init.") for kind in INITIALIZERS} | {"msra"} <= known


def test_a_parameters_own_filler_wins_and_then_the_first_rule():
    plan = nd.Plan(SEED).rule("*.bias").constant().rule("fc?.*").constant(2)
    plan.variable("fc1.bias", 1)
    plan.variable("fc1.weight", 1)
    plan.variable("fc2.bias", 1, "int8").constant(3)

    values = [(name, array.item()) for name, array in plan.materialize_all().items()]

    assert values == [("fc1.bias", 0), ("fc1.weight", 2), ("fc2.bias", 3)]
    assert plan.parameters["fc2.bias"] == ((1,), nd.int8)
    assert plan.seed == SEED


@pytest.mark.parametrize("filler", ["xavier", "msra", "truncated_normal"])
def test_uneven_blocks_make_up_the_whole(filler, device):
    plan = declared((37, 53)).fill(filler)
    gathered = np.zeros((37, 53), np.float32)

    rows, columns = itertools.pairwise([0, 11, 11, 37]), itertools.pairwise([0, 25, 53])
    for (top, bottom), (left, right) in itertools.product(rows, columns):
        block = plan.materialize(
            "w", device, offset=(top, left), shape=(bottom - top, right - left)
        )
        gathered[top:bottom, left:right] = block.to("cpu").numpy()

    assert gathered.tobytes() == bytes_of(plan.materialize("w"))


def test_other_libraries_tensors_are_filled_in_place(torch):
    plan = two_layers()
    whole = plan.materialize_all()
    tensors = {
        "a.weight": torch.nn.Parameter(torch.zeros(4, 2)),
        "b.weight": np.zeros((4, 2), "f").T,
    }

    plan.materialize_into(tensors, {"a.weight": (0, 3)})

    assert tensors["a.weight"].tolist() == whole["a.weight"][:, 3:5].tolist()
    assert tensors["a.weight"]._version > 0
    assert tensors["b.weight"].tolist() == whole["b.weight"].tolist()


@pytest.mark.parametrize(
    ("name", "tensor", "offset", "error", "message"),
    [
        ("b.weight", np.zeros((2, 2), "f"), (0, 3), ValueError, "lies outside the full shape"),
        ("b.weight", np.zeros((2, 2), "f"), (0, -1), ValueError, "lies outside the full shape"),
        ("b.weight", np.zeros((2, 2), "f"), (0,), ValueError, "lies outside the full shape"),
        ("b.weight", np.zeros((2, 2), "f"), (0, 0.5), TypeError, "must hold integers"),
        ("b.weight", np.zeros((2, 2), "f"), None, ValueError, "a shard needs an offset"),
        ("b.weight", np.zeros((2, 4)), None, TypeError, "declared as float32"),
        ("b.weight", np.broadcast_to(np.float32(0), (2, 4)), None, ValueError, "read-only"),
        ("b.weight", [1.0], None, TypeError, "must be an array"),
        ("c.weight", np.zeros(3, "f"), None, LookupError, "no parameter"),
        ("gain", np.zeros(3, "f"), None, ValueError, "no rule covers"),
        ("norm.weight", np.zeros(3, "f"), None, ValueError, "init.xavier"),
    ],
)
def test_a_bad_target_is_named_before_anything_is_written(name, tensor, offset, error, message):
    plan = two_layers()
    plan.variable("gain", 3)
    plan.variable("norm.weight", 3)
    first = blanks()["a.weight"]

    with pytest.raises(error, match=message) as caught:
        plan.materialize_into({"a.weight": first, name: tensor}, {name: offset})

    assert name in str(caught.value)
    assert (first == 9).all()


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda plan: plan.variable("a.weight", 1), '"a.weight" is declared twice'),
        (lambda plan: plan.variable("w", (2, -1)), '"w": .*negative'),
        (lambda plan: plan.rule("*.weight").msra(), "has a rule already"),
        (lambda plan: plan.rule("w").normal(0, -1), '"w": init.normal: scale must be'),
        (lambda plan: plan.rule("w").fill("normal", sigma=1), 'unknown argument "sigma"'),
        (lambda plan: plan.rule("w").fill("normal", std=1, scale=2), "scale is given twice"),
        (lambda plan: plan.rule("w").fill("normal", shard="(2,) at (0,)"), "takes no shard"),
        (lambda plan: plan.materialize_into({}, {"w": (0,)}), "'w' has an offset but no tensor"),
    ],
)
def test_a_bad_declaration_leaves_the_plan_as_it_was(declare, message):
    plan = two_layers()

    with pytest.raises(ValueError, match=message):
        declare(plan)

    assert json.loads(plan.to_json()) == json.loads(two_layers().to_json())


@pytest.mark.parametrize(
    "use",
    [
        lambda plan, _: plan.materialize("a.weight"),
        lambda plan, _: plan.materialize_all(),
        lambda plan, _: plan.materialize_into(blanks()),
        lambda plan, folder: plan.materialize_to_file(folder / "a.safetensors"),
        lambda plan, folder: plan.save(folder / "a.json"),
        lambda plan, _: plan.to_json(),
    ],
)
def test_a_rule_that_matches_nothing_is_an_error_until_it_does(use, tmp_path):
    for plan in two_layers(), nd.Plan.from_json(two_layers().to_json()):
        plan.materialize_all()
        plan.rule("*.bais").constant(1)
        with pytest.raises(ValueError, match=r'"\*\.bais" matches no .*partial'):
            use(plan, tmp_path)
    assert not list(tmp_path.iterdir())
    plan.variable("a.bais", 1)
    use(plan, tmp_path)


def test_a_partial_plan_and_its_saved_copy_may_have_rules_for_other_parts():
    plan = nd.Plan(SEED, partial=True).rule("head.*").constant(1).variable("w", 1).constant(2)
    assert plan.materialize("w").item() == 2
    assert nd.Plan.from_json(plan.to_json()).materialize("w").item() == 2


def test_tied_tensors_need_fillers_that_agree():
    plan = nd.Plan(SEED).rule("head").constant(1).rule("*").normal(0, 1)
    for name in "head", "a", "b":
        plan.variable(name, 3)
    tied = np.full(3, 9, np.float32)

    with pytest.raises(ValueError, match='"head" and "a" are tied'):
        plan.materialize_into({"head": tied, "a": tied})

    assert (tied == 9).all()
    plan.materialize_into({"a": tied, "b": tied})
    assert tied.tolist() == plan.materialize("b").tolist()


@pytest.mark.parametrize(("first", "second"), [(4, 4.0), (0.0, -0.0), (math.nan, "nan")])
def test_tied_fillers_agree_however_their_numbers_are_written(first, second):
    plan = nd.Plan(SEED).variable("a", 1).constant(first).variable("b", 1).constant(second)
    tied = np.full(1, 9, np.float32)

    plan.materialize_into({"a": tied, "b": tied})

    assert tied.tobytes() == np.float32(second).tobytes()


def test_progress_counts_bytes_and_may_use_the_plan():
    plan = two_layers()
    plan.variable("large.weight", (512, 512))  # Long enough to release the GIL.
    reports = []

    plan.materialize_all(progress=lambda *counts: reports.append((*counts, len(plan.parameters))))

    total = 128 + 4 * 512 * 512
    assert reports == [(done, total, 3) for done in (0, 96, 128, total)]


def test_raising_from_progress_cancels_between_tensors(torch):
    tensors = {name: torch.from_numpy(array) for name, array in blanks().items()}

    def stop_after_one(done, _):
        if done > 0:
            raise InterruptedError("enough")

    with pytest.raises(InterruptedError, match="enough"):
        two_layers().materialize_into(tensors, progress=stop_after_one)

    assert tensors["a.weight"].tolist() == two_layers().materialize("a.weight").tolist()
    assert tensors["a.weight"]._version > 0
    assert (tensors["b.weight"] == 9).all()


@pytest.mark.parametrize("axis", ["rows", "columns"])
def test_one_ranks_share_of_llama_takes_under_16_mib_of_extra_memory(axis):
    source = """
        import re, sys
        sys.path.insert(0, sys.argv[1])
        from benchmarks import plans

        def kib(field):
            return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

        fill = plans.share_filler(plans.AXES[sys.argv[2]])
        before = kib("VmRSS")
        fill()
        print(plans.ELEMENTS, kib("VmHWM") - before)
    """
    elements, extra_kib = map(int, run_python(source, str(ROOT), axis).split())

    assert elements == 8_030_261_248
    assert extra_kib < 16 * 1024
