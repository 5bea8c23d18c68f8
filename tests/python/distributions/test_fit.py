"""Chi-square tests against SciPy. Each must also reject a slightly wrong sampler."""

import itertools
import math
from collections import Counter

import ndforge as nd
import numpy as np
import pytest
from scipy import stats

from .draws import WIDE_FLOATS, draw

COUNT = 1 << 18
SIGNIFICANCE = 1e-4
TAIL = np.array([1e-4, 1e-3, 1e-2])
QUANTILES = np.concatenate([TAIL, np.arange(1, 32) / 32, 1 - TAIL[::-1]])
LEAST_EXPECTED = 10
INF = math.inf


def bins(law, dtype):
    """Each bin's greatest value, and the probability of a sample at or below it."""
    if isinstance(law.dist, stats.rv_discrete):
        # SciPy's quantiles fail at huge rates, and any edges will do.
        edges = np.unique(np.floor(law.mean() + law.std() * stats.norm.ppf(QUANTILES)))
        return edges, law.cdf(edges)
    edges = np.unique(law.ppf(QUANTILES).astype(dtype))
    edges = edges[(np.abs(edges) >= np.finfo(dtype).tiny) & np.isfinite(edges)]
    # Whatever lies below the midpoint to the next float is rounded to the edge or below.
    return edges, law.cdf(edges + np.spacing(np.abs(edges)).astype(np.float64) / 2)


def p_value(samples, law):
    observed, expected = [0], [0]
    for edge, probability in zip(*bins(law, samples.dtype), strict=True):
        count = probability * samples.size
        if expected[-1] + LEAST_EXPECTED <= count <= samples.size - LEAST_EXPECTED:
            observed.append(np.count_nonzero(samples <= edge))
            expected.append(count)
    assert len(expected) > 1
    return stats.chisquare(*(np.diff([*counts, samples.size]) for counts in (observed, expected)))[
        1
    ]


def tilted(samples):
    """Makes one sample in 16 the greater of two, which moves the CDF by 1/64 at most."""
    samples = samples.copy()
    samples[::16] = np.maximum(samples[::16], samples[8::16])
    return samples


def assert_fits(samples, law):
    assert np.isfinite(samples).all()
    assert p_value(samples, law) > SIGNIFICANCE
    assert p_value(tilted(samples), law) < SIGNIFICANCE


def assert_within(samples, low, high):
    assert low <= float(samples.min()) <= float(samples.max()) <= high


def truncated(loc, scale, low, high):
    return stats.truncnorm((low - loc) / scale, (high - loc) / scale, loc, scale)


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
class TestContinuous:
    @pytest.mark.parametrize(("loc", "scale"), [(0, 1), (-3, 0.02), (1e6, 1e4)])
    def test_normal(self, loc, scale, dtype):
        assert_fits(draw("normal", loc, scale, shape=COUNT, dtype=dtype), stats.norm(loc, scale))

    @pytest.mark.parametrize(("low", "high"), [(0, 1), (-2.5, 0.1), (100, 101)])
    def test_uniform(self, low, high, dtype):
        samples = draw("uniform", low, high, shape=COUNT, dtype=dtype)
        assert_fits(samples, stats.uniform(low, high - low))

    @pytest.mark.parametrize(
        "parameters",
        [
            *((0, 1, -bound, bound) for bound in (1e-6, 0.1, 1, 2, 3.5, 6, INF)),
            *((0, 1, low, INF) for low in (-3, -0.5, 0, 0.3, 1, 2, 3, 4, 5.5, 10, 40, 300)),
            *((0, 1, -INF, high) for high in (1, 0, -2.5, -40)),
            *((0, 1, low, low + width) for low in (0, 1, 3, 8, -30) for width in (0.01, 0.3, 2)),
            (0, 1, -0.2, 4),
            (0, 1, 5.5, 1e6),
            (0, 0.002, -2, 2),
            (10, 3, -2, 2),
            (-100, 2, 0, 1),
            (1, 1e6, -1, 2),
        ],
        ids=str,
    )
    def test_truncated_normal(self, parameters, dtype):
        samples = draw("truncated_normal", *parameters, shape=COUNT, dtype=dtype)
        assert_within(samples, *parameters[2:])
        assert_fits(samples, truncated(*parameters))

    @pytest.mark.parametrize("scale", [1e-20, 1, 7.5, 1e20])
    def test_exponential(self, scale, dtype):
        assert_fits(draw("exponential", scale, shape=COUNT, dtype=dtype), stats.expon(0, scale))

    @pytest.mark.parametrize(("mean", "sigma"), [(0, 1), (2, 0.001), (-30, 3), (5, 10)])
    def test_lognormal(self, mean, sigma, dtype):
        samples = draw("lognormal", mean, sigma, shape=COUNT, dtype=dtype)
        assert_fits(samples, stats.lognorm(sigma, 0, math.exp(mean)))

    @pytest.mark.parametrize("alpha", [0.002, 0.05, 0.5, 0.999, 1, 1.001, 2.5, 30, 1e4, 1e6, 1e9])
    @pytest.mark.parametrize("scale", [1, 0.03])
    def test_gamma(self, alpha, scale, dtype):
        samples = draw("gamma", alpha, scale, shape=COUNT, dtype=dtype)
        assert_within(samples, 0, INF)
        assert_fits(samples, stats.gamma(alpha, 0, scale))


def test_float64_gamma_of_a_huge_shape():
    assert_fits(draw("gamma", 1e12, shape=COUNT, dtype="float64"), stats.gamma(1e12))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_normal_is_circular_with_the_whole_variance(dtype):
    z = draw("normal", 3, 2, shape=COUNT, dtype=dtype) - 3
    for part in (z.real, z.imag):
        assert_fits(part, stats.norm(0, math.sqrt(2)))
    assert_fits(np.abs(z) ** 2, stats.expon(0, 4))
    assert_fits(np.angle(z), stats.uniform(-math.pi, 2 * math.pi))


@pytest.mark.parametrize("lam", [0.001, 0.1, 1, 4.5, 10, 17, 29.9, 30, 100, 1e4, 1e6, 1e9, 1e15])
def test_poisson(lam):
    samples = draw("poisson", lam, shape=COUNT * (64 if lam < 0.1 else 1))
    assert_within(samples, 0, INF)
    assert_fits(samples, stats.poisson(lam))
    if lam > 10:
        assert_fits(samples % 4, stats.randint(0, 4))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float16", *WIDE_FLOATS])
def test_poisson_in_other_dtypes(dtype):
    assert_fits(draw("poisson", 25, shape=COUNT, dtype=dtype), stats.poisson(25))


@pytest.mark.parametrize("p", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "bfloat16", *WIDE_FLOATS])
def test_bernoulli(p, dtype):
    samples = draw("bernoulli", p, shape=COUNT, dtype=dtype)
    assert_within(samples, 0, 1)
    assert_fits(samples, stats.bernoulli(p))


@pytest.mark.parametrize("dtype", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_randint(dtype):
    limits = np.iinfo(dtype)
    whole = 2**limits.bits
    for count in (2, 7, 100, whole // 2 + 1, whole // 4 * 3, whole - 1, whole):
        for low in {limits.min, limits.max + 1 - count}:
            samples = draw("randint", low, low + count, shape=COUNT // 2, dtype=dtype)
            assert low <= int(samples.min()) <= int(samples.max()) < low + count
            offsets = samples.astype(np.uint64) - np.uint64(low % 2**64)
            law = stats.randint(0, count) if count < 2**31 else stats.uniform(0, float(count))
            assert_fits(offsets.astype(np.float64), law)
            if count > 2**15:  # Scaling a word without rejection shows in the residues.
                assert_fits(offsets % 6, stats.randint(0, 6))


@pytest.mark.parametrize("count", [2, 5, 1000, 70_000])
@pytest.mark.parametrize("dtype", WIDE_FLOATS)
def test_categorical(count, dtype):
    weights = np.random.default_rng(0).exponential(1e-3, count).astype(dtype)
    weights[2::3] = 0
    samples = draw("categorical", weights, shape=COUNT)
    assert weights[samples].all()
    probabilities = weights / weights.sum(dtype=np.float64)
    law = stats.rv_discrete(values=(np.arange(count), probabilities.astype(np.float64)))
    assert_fits(samples, law())


@pytest.mark.parametrize(
    ("wrong", "law"),
    [
        (lambda: draw("normal", 0, 1.02, shape=COUNT), stats.norm()),
        (lambda: draw("normal", shape=COUNT).clip(-3.5, 3.5), stats.norm()),
        (lambda: draw("normal", shape=COUNT).clip(-3, 3), stats.truncnorm(-3, 3)),
        (lambda: draw("truncated_normal", 0, 1.02, -2, 2, shape=COUNT), stats.truncnorm(-2, 2)),
        (lambda: 4 + draw("exponential", 1 / 4.2256, shape=COUNT), stats.truncnorm(4, INF)),
        (lambda: 2 * (17 / 18 + draw("normal", shape=COUNT) / 18**0.5) ** 3, stats.gamma(2)),
        (lambda: draw("normal", 100, 10, shape=COUNT).round(), stats.poisson(100)),
        (lambda: draw("bits", shape=COUNT, dtype="uint8") % 10 + 0.0, stats.randint(0, 10)),
    ],
    ids=[
        "a scale 2% too great",
        "a normal without tails",
        "clamping for truncation",
        "a truncated scale 2% too great",
        "an exponential for a normal's tail",
        "Wilson and Hilferty's gamma",
        "a rounded normal for Poisson",
        "modulo bias",
    ],
)
def test_a_common_shortcut_is_rejected(wrong, law):
    assert p_value(wrong(), law) < SIGNIFICANCE


def p_value_of_orders(shuffle, n=4):
    counts = Counter(tuple(shuffle(n)) for _ in range(12_000))
    assert set(counts) == set(itertools.permutations(range(n)))
    return stats.chisquare(list(counts.values())).pvalue


def test_every_order_of_a_short_permutation_is_as_likely():
    generator = nd.Generator(42)

    def swap_with_any(n):
        order = list(range(n))
        for i, j in enumerate(nd.random.randint(n, shape=n, generator=generator).tolist()):
            order[i], order[j] = order[j], order[i]
        return order

    def ours(n):
        return nd.random.permutation(n, generator=generator).tolist()

    assert p_value_of_orders(ours) > SIGNIFICANCE
    assert p_value_of_orders(swap_with_any) < SIGNIFICANCE


def test_a_long_permutation_moves_elements_and_parts_neighbours_uniformly():
    order = draw("permutation", COUNT)
    assert np.array_equal(np.sort(order), np.arange(COUNT))
    assert_fits((order - np.arange(COUNT)) % COUNT, stats.randint(0, COUNT))
    assert_fits((order - np.roll(order, 1)) % COUNT, stats.randint(1, COUNT))
