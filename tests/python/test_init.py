import copy
import pickle

import ndforge as nd
import numpy as np
import pytest
from ndforge import init
from support import run_python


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

    def test_a_pattern_must_match_unless_the_model_is_partial(self):
        model = {"fc.bias": np.full(2, 7.0)}
        rules = init.Rules(patterns={"*.bais": init.Ones()})
        with pytest.raises(ValueError, match=r'"\*\.bais" matches no .*"fc.bias".*partial'):
            rules.apply(model)
        assert model["fc.bias"].tolist() == [7, 7]
        rules.apply(model, partial=True)
        assert model["fc.bias"].tolist() == [0, 0]

    @pytest.mark.parametrize("chosen", ["a.weight", "b.weight"])
    @pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T], ids=["same", "transposed"])
    def test_a_pattern_on_one_name_of_a_tied_weight_applies(self, chosen, view, device):
        tied = nd.empty((2, 3), device=device)
        model = {"a.weight": tied, "b.weight": view(tied)}
        init.Rules(patterns={chosen: init.Constant(3)}).apply(model)
        assert tied.tolist() == [[3] * 3] * 2

        init.Rules(patterns={"a.*": init.Constant(4), "b.*": init.Constant(4.0)}).apply(model)
        with pytest.raises(ValueError, match=r'"a\.weight" and "b\.weight" are tied'):
            init.Rules(patterns={"a.*": init.Constant(5), "b.*": init.Constant(6)}).apply(model)
        assert tied.tolist() == [[4] * 3] * 2

    def test_a_tied_weight_draws_under_its_last_name(self):
        tied, generator = np.empty((2, 3), "f"), nd.Generator(1)
        init.Rules().apply(dict.fromkeys(["a.weight", "c.weight", "b.weight"], tied), generator)
        assert tied.tolist() == filled(init.Xavier(), (2, 3), generator.named("b.weight"))

    def test_empty_parameters_are_not_tied(self):
        empty = np.empty(0)
        init.Rules(patterns={"a": init.Ones(), "b": init.Zeros()}).apply({"a": empty, "b": empty})

    def test_ctrl_c_stops_it_between_parameters(self):
        source = """
            import signal
            import ndforge as nd
            import numpy as np

            first, last, *others = np.zeros((66, 500, 500), "f")
            model = {f"{i}.weight": x for i, x in enumerate([first, *others, last])}

            def interrupt_once_begun(*_):
                if first[0, 0] != 0:
                    signal.signal(signal.SIGALRM, signal.SIG_IGN)
                    raise KeyboardInterrupt

            signal.signal(signal.SIGALRM, interrupt_once_begun)
            signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
            try:
                nd.init.Rules(nd.init.Orthogonal()).apply(model)
            except KeyboardInterrupt:
                print(first[-1].any(), last.any())
        """
        assert run_python(source) == "True False"
