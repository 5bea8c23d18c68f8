"""Likely slips get an error in the caller's own terms."""

import pickle
import re

import ndforge as nd
import numpy as np
import pytest

X, GENERATOR = nd.ones(2), nd.Generator(1)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ("nd.save({'w': X}, 'a.params')", "path, the first argument, must be a str .* not dict"),
        ("nd.save(X, 'a.npy')", "path, the first argument, .* not ndforge.Array"),
        ("nd.load_into({'w': X}, 'a.params')", "path, the first argument, .* not dict"),
        ("nd.save('a.npy', X, X)", "^metadata must be a dict of strings"),
        ("nd.init.Rules().apply([X])", "^parameters must be a dict of arrays, not list"),
        ("nd.init.Rules(patterns=[X])", "^patterns must be a dict of initializers, not list"),
        ("nd.Plan(0).materialize_into([X])", "^tensors must be a dict of arrays, not list"),
        ("nd.Generator()", r"^Generator\(\) missing .* 'seed'"),
        ("nd.Generator(1, 2, 3)", r"^Generator\(\) takes at most 2"),
        ("nd.Generator('1')", "^seed must be an integer, not str"),
        ("nd.Generator(np.ones(2, 'f')[0])", "^seed must be an integer, not numpy.float32"),
        ("nd.init.Rules().apply({'bias': X}, 1)", "^generator must be an ndforge.Generator"),
        ("nd.init.Rules().apply({'bias': None})", "^'bias' must be an array .* not NoneType"),
        ("nd.Array.detach([1])", "^expected an ndforge.Array, not list"),
        ("nd.Plan(None)", "^seed must be an integer, not NoneType"),
        ("GENERATOR.named()", r"^Generator\.named\(\) missing"),
        ("X.tolist(1)", r"^Array\.tolist"),
        ("X.__dlpack__(version=1)", r"Array\.__dlpack__\(\)"),
        ("nd.set_num_threads(2.0)", "^count must be an integer, not float"),
        ("nd.init.Rules().choose('bias', (3,))", "^ndim must be an integer, not tuple"),
        ("nd.Plan(0).rule(['*'])", "^pattern must be a str, not list"),
        ("nd.init.Normal(0.02)", r"would be loc, .* give \(0, s\)"),
        ("nd.init.TruncatedNormal(0.02)", r"would be loc, .* give \(0, s\)"),
        ("nd.init.Uniform(0.01)", r"would be low, .* give \(-s, s\)"),
        ("nd.init.Kaiming(0)", "the gain or the slope in PyTorch"),
        ("nd.init.Xavier(1)", "the gain or the slope in PyTorch"),
        ("nd.Plan(0).variable('w', 1).normal(0.02)", r"would be loc, .* give \(0, s\)"),
        ("nd.Plan(0).rule('*').uniform(0.07)", r"would be low, .* give \(-s, s\)"),
        ("nd.Plan(0).rule('*').xavier(1.0)", "write scale="),
        ("nd.Plan(0).rule('*').msra(0.2)", "write scale="),
    ],
)
def test_the_error_says_what_to_change(slip, message):
    with pytest.raises(TypeError, match=message):
        eval(slip)


def test_a_huge_count_is_refused_rather_than_wrapped():
    with pytest.raises(ValueError, match="count must fit in 32 bits"):
        nd.set_num_threads(2**32 + 1)


@pytest.mark.parametrize("state", ["42", "(1, 2)", b"ab", 42, (1,), (1, 2, 3), None], ids=repr)
def test_a_generators_state_is_a_pair(state):
    generator = nd.Generator(1)
    with pytest.raises(TypeError, match=re.escape(f"(seed, draw), not {state!r}")):
        generator.state = state
    assert generator.state == (1, 0)
    generator.state = np.uint64([5, 6])
    assert generator.state == (5, 6)


def test_an_initializer_takes_a_lone_setting_that_has_one_meaning():
    class Small(nd.init.Normal):
        def __init__(self, scale):
            super().__init__(0, scale)

    assert repr(nd.init.Normal(loc=2)) == "Normal(loc=2, scale=0.01)"
    assert "rnd_type='gaussian'" in repr(nd.init.Xavier("gaussian"))
    assert '"loc": 2.0' in nd.Plan(0).variable("w", 1).normal(loc=2).to_json()
    assert repr(Small(0.5)) == "Small(loc=0, scale=0.5)"


@pytest.mark.parametrize(
    "use",
    [
        lambda plan, _: plan.materialize("fc.bias"),
        lambda plan, _: plan.materialize_all(),
        lambda plan, folder: plan.materialize_to_file(folder / "a.safetensors"),
        lambda plan, folder: plan.save(folder / "a.json"),
        lambda plan, _: pickle.dumps(plan),
    ],
)
def test_a_rule_with_no_filler_is_not_silently_dropped(use, tmp_path):
    plan = nd.Plan.from_json(nd.Plan(0).to_json())
    unfinished = plan.rule("*.bias")
    plan.rule("*").normal().variable("fc.bias", 1)
    with pytest.raises(ValueError, match=r"the rule '\*\.bias' has no filler"):
        use(plan, tmp_path)
    assert not list(tmp_path.iterdir())
    unfinished.constant(0)
    use(plan, tmp_path)


@pytest.mark.parametrize(
    "write", ["x += 1", "x.exp_()", "x[0] = 5", "x.T[::2] *= 2", "nd.add(X[0], 1, out=x[0, 0])"]
)
def test_in_place_math_refuses_read_only_memory(write):
    source = np.ones((2, 3), np.float32)
    source.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        exec(write, globals() | {"x": nd.from_dlpack(source)})
    assert (source == 1).all()
