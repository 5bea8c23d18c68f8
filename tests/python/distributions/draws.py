"""Seeded draws as NumPy arrays, and a call of each sampler for each of its methods."""

import math
from dataclasses import dataclass

import ndforge as nd
import numpy as np
import pytest


def draw(name, *parameters, seed=42, **options):
    x = getattr(nd.random, name)(*parameters, generator=nd.Generator(seed), **options)
    return nd.copy(x, dtype="float32" if x.dtype == nd.bfloat16 else None, device="cpu").numpy()


@dataclass(frozen=True)
class Call:
    name: str
    parameters: tuple
    dtype: str

    def __repr__(self):
        return f"{self.name}({','.join(map(str, self.parameters))})-{self.dtype}"

    def __call__(self, shape=None, device="cpu", generator=None, **options):
        parameters = self.parameters
        if self.name == "categorical":
            parameters = [nd.asarray(np.float32(parameters), device=device)]
        if "out" not in options:
            options |= {"shape": shape, "dtype": self.dtype, "device": device}
        function = getattr(nd.random, self.name)
        return function(*parameters, generator=generator or nd.Generator(42), **options)


def calls(name, dtypes, *parameter_sets):
    return [Call(name, parameters, dtype) for parameters in parameter_sets for dtype in dtypes]


FLOATS = ("float16", "bfloat16", "float32", "float64")
WIDE_FLOATS = ("float32", "float64")
CALLS = (
    *calls("normal", ("float32", "complex64", "complex128"), (1, 2)),
    *calls("uniform", WIDE_FLOATS, (-1, 2)),
    *calls("truncated_normal", FLOATS, (1, 2)),
    *calls(
        "truncated_normal",
        WIDE_FLOATS,
        (0, 0.002, -2, 2),
        (0, 1, -0.1, 0.2),
        (0, 1, 0, math.inf),
        (0, 1, 5.5, 1e6),
        (0, 1, -math.inf, -40),
        (0, 1, 7, 7.01),
    ),
    *calls("randint", ("int8", "uint16", "int32", "int64"), (3, 100)),
    # Just over half of the words' range, where the most words are rejected.
    *calls("randint", ("uint32", "int64"), (0, 2**31 + 1)),
    *calls("randint", ("uint64",), (0, 2**63 + 1)),
    *calls("bernoulli", ("bool", "int64", *FLOATS[1:]), (0.3,)),
    *calls("exponential", FLOATS, (2,)),
    *calls("lognormal", FLOATS, (0.5, 1.5)),
    *calls("gamma", FLOATS, (0.3, 2), (2.5, 2)),
    *calls("poisson", ("int32", "int64", "float32"), (3,), (40,), (1e7,)),
    *calls("categorical", ("uint8", "int64"), (1, 0, 2.5, 4, 0.25)),
    *calls("bits", ("uint8", "uint16", "uint32", "uint64"), ()),
)
each_call = pytest.mark.parametrize("call", CALLS, ids=repr)
