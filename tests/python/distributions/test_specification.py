"""The samplers of whole numbers, rewritten from docs/random.md, give exactly the same values."""

import itertools
import math

import ndforge as nd
import numpy as np
import pytest
from scipy import stats

from .draws import FLOATS, draw

SEED = 42
COUNT = 500


def philox(block):
    key, counter = [SEED, 0], [block % 2**32, block >> 32, 0, 0]
    for _ in range(10):
        high_0, low_0 = divmod(0xD2511F53 * counter[0], 2**32)
        high_2, low_2 = divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = [high_2 ^ counter[1] ^ key[0], low_2, high_0 ^ counter[3] ^ key[1], low_0]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def word(index, width, attempt=0):
    block, place = divmod(index * width // 32, 4)
    words = philox(block + attempt * 2**48)
    return words[place] if width == 32 else words[place] + (words[place + 1] << 32)


def words(width):
    return [word(i, width) for i in range(COUNT)]


def width_of(dtype):
    return 64 if dtype.endswith("64") else 32


def drawn(name, *parameters, **options):
    return draw(name, *parameters, seed=SEED, shape=COUNT, **options).tolist()


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_bits(bits):
    assert drawn("bits", dtype=f"uint{bits}") == [w % 2**bits for w in words(max(bits, 32))]


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (-128, 128, "int8"),
        (3, 1000, "uint16"),
        (-(2**30), 2**30 + 1, "int32"),
        (0, 2**32, "uint32"),
        (-5, 1000, "int64"),
        (-(2**63), 1, "int64"),
        (0, 2**64, "uint64"),
    ],
)
def test_randint(low, high, dtype):
    width, n = width_of(dtype), high - low

    def sample(index):
        products = (divmod(word(index, width, k) * n, 2**width) for k in itertools.count())
        return next(low + offset for offset, rest in products if rest >= 2**width % n)

    assert drawn("randint", low, high, dtype=dtype) == [sample(i) for i in range(COUNT)]


@pytest.mark.parametrize("dtype", ["bool", "int64", *FLOATS])
def test_bernoulli(dtype):
    width = width_of(dtype)
    expected = [w >> 1 < round(0.3 * 2 ** (width - 1)) for w in words(width)]
    assert drawn("bernoulli", 0.3, dtype=dtype) == expected


@pytest.mark.parametrize("lam", [0.5, 7, 29.9])
def test_poisson_at_a_small_rate_inverts_the_cdf(lam):
    uniforms = [(w >> 11) / 2**53 for w in words(64)]
    assert drawn("poisson", lam) == stats.poisson.ppf(uniforms, lam).tolist()


def test_permutation():
    order = list(range(COUNT))
    for i, w in enumerate(words(64)):
        j = w * (i + 1) >> 64
        order[i], order[j] = order[j], i
    assert draw("permutation", COUNT, seed=SEED).tolist() == order


def alias_table(weights):
    n, relative = len(weights), weights / weights.max()
    shares = relative * (n / np.cumsum(relative)[-1])
    takers = [i for i in range(n) if shares[i] < 1]
    givers = [i for i in range(n) if shares[i] >= 1]
    table = [(0, i) for i in range(n)]
    while takers:
        taker, giver = takers.pop(), givers[-1]
        table[taker] = math.floor(shares[taker] * 2**32), giver
        shares[giver] = (shares[giver] + shares[taker]) - 1
        if shares[giver] < 1 and len(givers) > 1:
            takers.append(givers.pop())
    return table


@pytest.mark.parametrize("weights", [[1.0], [1, 0, 2.5, 4, 0.25], np.arange(100) * 7 % 13 / 3])
def test_categorical(weights):
    weights = np.float64(weights)
    table = alias_table(weights)

    def sample(w):
        column, rest = divmod(w * len(table), 2**64)
        threshold, alias = table[column]
        return column if rest >> 32 < threshold else alias

    assert drawn("categorical", weights) == [sample(w) for w in words(64)]


# A search of the stream found these. Each is the radius's word of a pair, too.
@pytest.mark.parametrize(("index", "extreme"), [(1695571982, 0), (2192410232, 2**32 - 2)])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_extreme_words_give_finite_samples_in_the_support(index, extreme, dtype, device):
    def at_index(name, *parameters):
        options = {"dtype": dtype, "device": device, "shard": nd.Shard((2**40,), (index,))}
        return float(draw(name, *parameters, seed=SEED, shape=1, **options)[0])

    assert word(index, 32) == extreme
    assert 0 < at_index("exponential") < 23
    assert 0 < at_index("lognormal") < math.inf
    assert 0 < at_index("gamma", 0.5) < math.inf
    assert abs(at_index("truncated_normal")) <= 2
    assert 5 <= at_index("truncated_normal", 0, 1, 5, math.inf) < 10
    assert (at_index("bernoulli", 0), at_index("bernoulli", 1)) == (0, 1)
