import copy
import pickle

import ndforge as nd
import numpy as np
import pytest
from ndforge import init


def filled(initializer, shape, generator=None):
    return initializer(nd.empty(shape), generator).tolist()


@pytest.mark.parametrize(
    ("initializer", "shape", "expected"),
    [
        (init.Zeros(), 2, [0, 0]),
        (init.Ones(), 2, [1, 1]),
        (init.Constant(-2.5), 2, [-2.5, -2.5]),
        (init.LocBias(), 6, [1, 0, 0, 0, 1, 0]),
        (init.Bilinear(), (1, 1, 4), [[[0.25, 0.75, 0.75, 0.25]]]),
    ],
)
def test_a_fixed_initializer_fills_and_returns_its_argument(initializer, shape, expected, device):
    assert isinstance(initializer, init.Initializer)
    for weight in (nd.full(shape, 9.0, device=device), np.full(shape, 9.0)):
        assert initializer(weight) is weight
        assert weight.tolist() == expected


@pytest.mark.parametrize(
    ("initializer", "sample", "arguments"),
    [
        (init.Uniform(), nd.random.uniform, (-0.07, 0.07)),
        (init.Uniform(1, high=2), nd.random.uniform, (1, 2)),
        (init.Normal(), nd.random.normal, (0, 0.01)),
        (init.Xavier(), nd.random.uniform, (-0.5, 0.5)),
        (init.Xavier("gaussian", factor_type="in", magnitude=1), nd.random.normal, (0, 0.25)),
    ],
)
def test_a_random_initializer_is_its_distribution(initializer, sample, arguments):
    expected = sample(*arguments, shape=(8, 16), generator=nd.Generator(5)).tolist()
    assert filled(initializer, (8, 16), nd.Generator(5)) == expected
    nd.seed(5)
    assert filled(initializer, (8, 16)) == expected


def test_an_initializer_shows_and_keeps_its_settings():
    xavier = init.Xavier(magnitude=2.0)
    assert repr(xavier) == (
        "Xavier(rnd_type='uniform', factor_type='avg', magnitude=2.0, in_axes=None, out_axes=None)"
    )
    for twin in (copy.deepcopy(xavier), pickle.loads(pickle.dumps(xavier))):
        assert filled(twin, (2, 2), nd.Generator(1)) == filled(xavier, (2, 2), nd.Generator(1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: init.Xavier(rnd_type="cauchy")(nd.zeros((2, 2))), ValueError, "cauchy"),
        (lambda: init.Xavier()(nd.zeros(4)), ValueError, r"init\.xavier"),
        (lambda: init.Xavier(gain=2), TypeError, "gain"),
        (lambda: init.Constant(), TypeError, "value"),
        (lambda: init.Ones()([0.0]), TypeError, "list"),
        (lambda: init.Ones()(None), (TypeError, ValueError), r"init\.ones"),
        (lambda: init.Rules(init.Xavier), TypeError, "[Ii]nitializer"),
        (lambda: init.Rules().add("*", "ones"), TypeError, "[Ii]nitializer"),
        (lambda: init.Rules().add(1, init.Ones()), TypeError, "pattern"),
        (lambda: init.Rules().choose("norm.weight", 1), ValueError, r"norm\.weight"),
        (lambda: init.Rules().apply({"bias": [0.0]}), TypeError, "bias"),
        (lambda: init.Rules().apply({1: nd.zeros(1)}), TypeError, "name"),
        (lambda: init.Rules().apply({}, generator=1), TypeError, "generator"),
    ],
)
def test_misuse_raises(call, error, message):
    with pytest.raises(error, match=message):
        call()


class TestRules:
    def test_patterns_come_first_and_in_order(self):
        rules = init.Rules(init.Normal(), {"head.*": init.Ones(), "*.bias": init.Uniform()})
        rules.add("*.gain", init.Constant(2))
        names = ["head.bias", "fc.bias", "fc.gain", "fc.weight", "bn_beta"]
        ops = ["init.ones", "init.uniform", "init.constant", "init.normal", "init.zeros"]
        assert [rules.choose(name, 2) for name in names] == ops

    def test_each_parameter_draws_from_the_generator_of_its_name(self, device):
        model = {"a.weight": nd.empty((3, 4), device=device), "权重.weight": np.empty((3, 4), "f")}
        generator = nd.Generator(42)
        init.Rules().apply(model, generator)
        assert generator.state == (42, 0)
        for name, weight in model.items():
            assert weight.tolist() == filled(init.Xavier(), (3, 4), generator.named(name))

    def test_calls_without_a_generator_differ_but_follow_the_seed(self):
        def weights():
            weight = nd.empty((2, 2))
            init.Rules().apply({"weight": weight})
            return weight.tolist()

        nd.seed(1)
        first, second = weights(), weights()
        nd.seed(1)
        assert weights() == first != second

    def test_nothing_is_written_if_one_parameter_is_refused(self):
        model = {"a.bias": np.ones(2), "mystery": np.ones(2)}
        with pytest.raises(ValueError, match="mystery"):
            init.Rules().apply(model)
        assert model["a.bias"].tolist() == [1, 1]
