"""The initializers' values, against PyTorch's formulas and NumPy's algebra."""

import math

import ndforge as nd
import numpy as np
import pytest
from ndforge import init


def filled(initializer, shape, dtype="float64", seed=3):
    return initializer(np.full(shape, 9, dtype), nd.Generator(seed))


def drawn(sample, *arguments, shape, seed=3):
    return np.from_dlpack(
        sample(*arguments, shape=shape, dtype="float64", generator=nd.Generator(seed))
    )


@pytest.fixture
def as_pytorch_asks(torch):
    """Gives our sample of the distribution that a function of torch.nn.init draws from."""
    from torch.utils._python_dispatch import TorchDispatchMode

    samplers = {"uniform_.default": nd.random.uniform, "normal_.default": nd.random.normal}

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if op.__name__ in samplers:
                self.call = samplers[op.__name__], *args[1:]
            return op(*args, **(kwargs or {}))

    def sample(function, shape, **options):
        with Recorder() as recorder:
            getattr(torch.nn.init, function)(torch.empty(shape), **options)
        return drawn(*recorder.call, shape=shape)

    return sample


@pytest.mark.parametrize("shape", [(7, 20), (64, 8, 3, 3), (5, 4, 3, 2, 2)])
@pytest.mark.parametrize(
    ("ours", "function", "options"),
    [
        (init.Xavier(), "xavier_uniform_", {}),
        (init.Xavier(magnitude=3 * 2**2), "xavier_uniform_", {"gain": 2}),
        (init.Xavier("gaussian", magnitude=1), "xavier_normal_", {}),
        (init.Kaiming(), "kaiming_normal_", {}),
        (
            init.Kaiming(factor_type="out", slope=0.25),
            "kaiming_normal_",
            {"mode": "fan_out", "a": 0.25},
        ),
        (init.Kaiming(gain=5 / 3), "kaiming_normal_", {"nonlinearity": "tanh"}),
        (init.Kaiming("uniform"), "kaiming_uniform_", {}),
        (init.Kaiming("uniform", slope=math.sqrt(5)), "kaiming_uniform_", {"a": math.sqrt(5)}),
        (init.Lecun(), "kaiming_normal_", {"nonlinearity": "linear"}),
        (init.Lecun("uniform"), "kaiming_uniform_", {"nonlinearity": "linear"}),
        (init.VarianceScaling(4, "avg", "gaussian"), "xavier_normal_", {"gain": 2}),
        (init.VarianceScaling(2, "out", "uniform"), "kaiming_uniform_", {"mode": "fan_out"}),
    ],
)
def test_a_scaled_initializer_has_pytorchs_scale(ours, function, options, shape, as_pytorch_asks):
    expected = as_pytorch_asks(function, shape, **options)
    np.testing.assert_allclose(filled(ours, shape), expected, rtol=1e-13, atol=1e-15)


def test_truncated_variance_scaling_keeps_the_variance():
    weight = filled(init.VarianceScaling(2), (2000, 500))
    assert weight.var() == pytest.approx(2 / 500, rel=0.005)
    # A standard normal that is cut off at 2 has this variance.
    kept = 1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / math.erf(math.sqrt(2))
    assert 0.999 < abs(weight).max() / (2 * math.sqrt(2 / 500 / kept)) <= 1 + 1e-12


@pytest.mark.parametrize(
    ("initializer", "low", "high"),
    [(init.TruncatedNormal(), -0.02, 0.02), (init.TruncatedNormal(1, 2, low=0, high=3), 0, 3)],
)
def test_a_truncated_normal_fills_its_bounds(initializer, low, high):
    weight = filled(initializer, 100_000)
    assert low <= weight.min() < weight.max() <= high
    assert np.ptp(weight) > 0.999 * (high - low)


@pytest.mark.parametrize(
    ("shape", "axes", "fan_in", "fan_out"),
    [
        ((64, 8, 3, 3), {}, 72, 576),
        ((64, 3, 3, 8), {"in_axes": -1}, 72, 576),
        ((3, 3, 8, 64), {"in_axes": -2, "out_axes": -1}, 72, 576),
        ((32, 4, 16), {"in_axes": 0, "out_axes": (1, 2)}, 32, 64),
        ((12,), {"in_axes": 0, "out_axes": ()}, 12, 1),
    ],
)
def test_fans_follow_the_declared_axes(shape, axes, fan_in, fan_out):
    for factor_type, fan in [("in", fan_in), ("out", fan_out), ("avg", (fan_in + fan_out) / 2)]:
        expected = drawn(nd.random.normal, 0, math.sqrt(3 / fan), shape=shape)
        assert (filled(init.Xavier("gaussian", factor_type, **axes), shape) == expected).all()


@pytest.mark.parametrize("name", ["Xavier", "Kaiming", "VarianceScaling", "Orthogonal", "Identity"])
@pytest.mark.parametrize("shape", [(0, 5), (5, 0), (0, 0)])
def test_an_empty_weight_is_no_error(name, shape):
    assert filled(getattr(init, name)(), shape).shape == shape


@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (5, 2)])
def test_identity_is_numpys(shape):
    assert (filled(init.Identity(-2), shape) == -2 * np.eye(*shape)).all()


@pytest.mark.parametrize(
    ("shape", "groups"), [((3, 5, 3), 1), ((6, 2, 4, 3), 2), ((4, 1, 2, 3, 1), 4), ((6, 4, 1), 3)]
)
def test_dirac_is_pytorchs(shape, groups, torch):
    expected = torch.nn.init.dirac_(torch.empty(shape), groups)
    assert filled(init.Dirac(groups), shape).tolist() == expected.tolist()


def test_lstm_bias_sets_the_forget_gate():
    assert filled(init.LstmBias(2.5), 8).tolist() == [0, 0, 2.5, 2.5, 0, 0, 0, 0]


class TestOrthogonal:
    @pytest.mark.parametrize(
        "shape", [(1, 1), (4, 4), (200, 131), (65, 300), (470, 461), (30, 2, 3), (3, 4, 5)]
    )
    def test_it_is_the_q_of_its_normals(self, shape):
        noise = drawn(nd.random.normal, 0, 1, shape=shape).reshape(shape[0], -1)
        is_wide = noise.shape[0] < noise.shape[1]
        q, r = np.linalg.qr(noise.T if is_wide else noise)
        q *= 1.5 * np.sign(r.diagonal())
        expected = (q.T if is_wide else q).reshape(shape)
        np.testing.assert_allclose(filled(init.Orthogonal(1.5), shape), expected, atol=1e-12)

    @pytest.mark.parametrize(
        ("shape", "dtype", "tolerance"),
        [
            ((1000, 1000), "float32", 1e-5),
            ((3, 5), "float32", 1e-5),
            ((5, 3), "float32", 1e-5),
            ((5, 3), "float16", 2**-10),
            ((3, 5), "bfloat16", 2**-7),
        ],
    )
    def test_the_smaller_gram_matrix_is_the_identity(self, shape, dtype, tolerance, device):
        weight = init.Orthogonal()(nd.empty(shape, dtype=dtype, device=device), nd.Generator(3))
        q = np.from_dlpack(nd.copy(weight.astype("float64"), device="cpu"))
        gram = q @ q.T if shape[0] < shape[1] else q.T @ q
        assert abs(gram - np.eye(min(shape))).max() < tolerance

    @pytest.mark.usefixtures("restored_settings")
    @pytest.mark.parametrize("shape", [(200, 131), (70, 2500)])
    def test_it_has_the_same_bits_on_any_instruction_set_and_threads(self, shape):
        results = set()
        for level, threads in ("baseline", 2), ("avx2", 7), ("avx512", 1):
            nd.set_simd_level(level)
            nd.set_num_threads(threads)
            results.add(filled(init.Orthogonal(), shape).tobytes())
        assert len(results) == 1

    def test_a_sign_is_as_often_positive_as_negative(self):
        corners = [filled(init.Orthogonal(), (4, 4), seed=seed)[0, 0] for seed in range(2000)]
        assert np.mean(np.greater(corners, 0)) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("initializer", "shape", "message"),
    [
        (init.Kaiming(), (4,), r"at least 2 dimensions.*\(4,\)"),
        (init.Kaiming(slope=0.1, gain=2), (4, 4), "slope or gain"),
        (init.Lecun(in_axes=0), (4, 4), "must not share an axis"),
        (init.Lecun(out_axes=(0, 0)), (4, 4), "out_axes"),
        (init.Orthogonal(), (4,), "at least 2 dimensions"),
        (init.Identity(), (2, 2, 2), "must be a matrix"),
        (init.Dirac(), (2, 2), "at least 3 dimensions"),
        (init.Dirac(0), (4, 2, 1), "groups"),
        (init.Dirac(3), (4, 2, 1), "groups"),
        (init.LstmBias(), (6,), "four equal parts"),
        (init.TruncatedNormal(low=1, high=0), (2,), "low"),
    ],
)
def test_a_weight_that_does_not_fit_is_refused_and_left_alone(initializer, shape, message):
    weight = np.full(shape, 9.0)
    with pytest.raises(ValueError, match=message):
        initializer(weight)
    assert (weight == 9).all()


def test_a_fans_axis_must_exist():
    with pytest.raises(IndexError, match="in_axes: axis 2"):
        filled(init.Lecun(in_axes=2), (4, 4))
