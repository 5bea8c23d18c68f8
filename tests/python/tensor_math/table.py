"""A row for every registered op: how to make its inputs, and what NumPy says that it gives."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import ndforge as nd
import numpy as np

from . import domains, references
from .arrays import EQUAL, IDENTICAL, LAYOUTS, Tolerance, download
from .dtypes import (
    ALL,
    BOOL,
    COMPLEX,
    FLOATS,
    INTEGERS,
    REAL,
    accumulated,
    boolean,
    floating,
    position,
    real_part,
    same,
)


@dataclass(frozen=True)
class Input:
    domain: Callable = domains.anything
    # From the shape that the harness is trying.
    shape: Callable = tuple
    # By default, the dtype that the harness is trying.
    dtype: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    # Takes the inputs, with floats widened, and the options. If it refuses them, so must the op.
    reference: Callable
    # An op with none is given the dtype and device as arguments.
    inputs: tuple[Input, ...] = (Input(),)
    # Sets of keyword arguments. A function among the values is given the shape.
    options: tuple[dict, ...] = ({},)
    dtypes: tuple[str, ...] = ALL
    # Those that the op takes, but this row cannot try. It must refuse any others.
    untried_dtypes: tuple[str, ...] = ()
    # The result's dtype, from the inputs', unless an option names it.
    result: Callable = same
    # Of an op with several, the dtypes of the second and any more, if they are not the first's.
    later_results: tuple[str, ...] = ()
    tolerance: Tolerance = IDENTICAL
    # Near a root that is not a float, the accuracy sweep counts the ULPs of this size, which is a
    # function of the inputs.
    least_size: Callable = lambda *inputs: 0
    least_ndim: int = 0
    layouts: tuple[str, ...] = tuple(LAYOUTS)
    is_view: bool = False
    # Whether the result is what the op leaves in its first input.
    updates_first: bool = False
    # For an op that is not called as nd.name(*inputs, **options).
    call: Callable | None = None

    def __repr__(self):
        return self.name

    @property
    def short_name(self):
        return self.name.partition(".")[2]

    @property
    def function(self):
        return self.call or getattr(nd, self.short_name)


X = Input()
MODERATE = Input(domains.moderate)
UNIT = Input(domains.unit)
POSITIVE = Input(domains.positive)
QUARTERS = Input(domains.quarters)
FACTORS = Input(domains.factors)
NUMBERS = INTEGERS + FLOATS
CLOSE = Tolerance(4)


def real_function(name, reference, *inputs, **fields):
    defaults = {"dtypes": REAL, "result": floating, "tolerance": CLOSE}
    return Row(f"math.{name}", reference, inputs, **defaults | fields)


def unary(name, reference, dtypes, **fields):
    return Row(f"math.{name}", reference, dtypes=dtypes, **fields)


def binary(name, reference, dtypes, inputs=(X, X), **fields):
    return Row(f"math.{name}", reference, inputs, dtypes=dtypes, **fields)


REAL_FUNCTIONS = (
    real_function("sigmoid", references.sigmoid, MODERATE),
    real_function("log", np.log, POSITIVE),
    real_function("log1p", np.log1p, POSITIVE),
    real_function("log2", np.log2, POSITIVE),
    real_function("exp", np.exp, MODERATE),
    real_function("expm1", np.expm1, MODERATE),
    real_function("sin", np.sin, MODERATE),
    real_function("cos", np.cos, MODERATE),
    real_function("tan", np.tan, MODERATE),
    real_function("asin", np.asin, UNIT),
    real_function("acos", np.acos, UNIT),
    real_function("atan", np.atan, MODERATE),
    real_function("sinh", np.sinh, MODERATE),
    real_function("cosh", np.cosh, MODERATE),
    real_function("tanh", np.tanh, MODERATE),
    real_function("erf", references.erf, MODERATE),
    real_function("gelu", references.gelu, Input(domains.between(-1, 8))),
    real_function("sqrt", np.sqrt, X),
    real_function("rsqrt", references.rsqrt, X),
    real_function("reciprocal", np.reciprocal, POSITIVE, dtypes=ALL),
    real_function("atan2", np.atan2, X, X),
    real_function("hypot", np.hypot, X, X),
    real_function("asinh", np.asinh, X),
    real_function("acosh", np.acosh, Input(domains.between(1.1, 100))),
    real_function("atanh", np.atanh, UNIT),
    real_function("log10", np.log10, POSITIVE),
    real_function(
        "logaddexp",
        np.logaddexp,
        X,
        X,
        tolerance=Tolerance(4, 1),
        least_size=lambda a, b: abs(np.maximum(a, b)) + np.log1p(np.exp(-abs(a - b))),
    ),
    real_function("cbrt", np.cbrt, X),
    real_function("erfinv", references.erfinv, UNIT),
    # SciPy's own errors count here.
    real_function("gamma", references.gamma, MODERATE, tolerance=Tolerance(16)),
    real_function(
        "lgamma",
        references.lgamma,
        MODERATE,
        tolerance=Tolerance(16, 1),
        least_size=lambda x: np.where(x < -2, 1, 0),
    ),
    real_function(
        "digamma",
        references.digamma,
        POSITIVE,
        tolerance=Tolerance(8, 1),
        least_size=lambda x: np.where(x < 0, 1 + np.log1p(abs(x)), np.where(x < 2, 0.5, 0)),
    ),
)

UNARY = (
    real_function("frac", references.frac, MODERATE),
    unary("square", np.square, NUMBERS + COMPLEX),
    unary("negative", np.negative, NUMBERS + COMPLEX),
    unary("abs", np.abs, ALL, result=real_part, tolerance=Tolerance(2, 0, True)),
    unary("conj", np.conj, ALL),
    unary("sign", np.sign, NUMBERS, tolerance=EQUAL),
    unary("relu", references.relu, NUMBERS, tolerance=EQUAL),
    unary("ceil", np.ceil, REAL),
    unary("floor", np.floor, REAL),
    unary("round", np.round, REAL),
    unary("trunc", np.trunc, REAL),
    unary("isnan", np.isnan, REAL, result=boolean),
    unary("isinf", np.isinf, REAL, result=boolean),
    unary("isfinite", np.isfinite, REAL, result=boolean),
    unary("logical_not", np.logical_not, REAL, result=boolean),
    unary("bitwise_invert", np.bitwise_invert, BOOL + INTEGERS),
    unary("real", np.real, ALL, result=real_part, is_view=True),
    unary("imag", np.imag, COMPLEX, result=real_part, is_view=True),
)

# Doubling is exact, so these agree whether or not the multiplication is fused.
ALPHAS = ({}, {"alpha": 2})
SHIFTED = (X, Input(domains.shift_counts))
COMPARISONS = (
    binary("equal", np.equal, ALL, result=boolean),
    binary("not_equal", np.not_equal, ALL, result=boolean),
    binary("less", np.less, REAL, result=boolean),
    binary("less_equal", np.less_equal, REAL, result=boolean),
    binary("greater", np.greater, REAL, result=boolean),
    binary("greater_equal", np.greater_equal, REAL, result=boolean),
)
BINARY = (
    binary("add", references.add, ALL, options=ALPHAS),
    binary("subtract", references.subtract, NUMBERS + COMPLEX, options=ALPHAS),
    binary("multiply", np.multiply, ALL),
    binary("divide", np.divide, ALL, (X, POSITIVE), result=floating, tolerance=CLOSE),
    binary("floor_divide", np.floor_divide, NUMBERS),
    binary("fmod", np.fmod, NUMBERS),
    binary("remainder", np.remainder, NUMBERS),
    binary("pow", references.power, NUMBERS, tolerance=CLOSE),
    binary("maximum", references.maximum, REAL),
    binary("minimum", references.minimum, REAL),
    binary("logical_and", np.logical_and, REAL, result=boolean),
    binary("logical_or", np.logical_or, REAL, result=boolean),
    binary("logical_xor", np.logical_xor, REAL, result=boolean),
    binary("bitwise_and", np.bitwise_and, BOOL + INTEGERS),
    binary("bitwise_or", np.bitwise_or, BOOL + INTEGERS),
    binary("bitwise_xor", np.bitwise_xor, BOOL + INTEGERS),
    binary("bitwise_left_shift", np.bitwise_left_shift, INTEGERS, SHIFTED),
    binary("bitwise_right_shift", np.bitwise_right_shift, INTEGERS, SHIFTED),
    *COMPARISONS,
)

CLOSENESS = ({}, {"rtol": 0.5, "atol": 0.25}, {"atol": 8.0, "equal_nan": True})
OTHER_ELEMENTWISE = (
    Row("math.clip", np.clip, (X, X, X), dtypes=REAL, tolerance=EQUAL),
    Row("math.where", np.where, (Input(dtype="bool"), X, X)),
    Row("math.isclose", np.isclose, (QUARTERS, X), CLOSENESS, REAL, result=boolean),
)

ONE_AXIS = ({}, {"axis": 0}, {"axis": -1}, {"axis": 1, "keepdims": True})
AXES = (*ONE_AXIS, {"axis": (0, 2)})
SCAN_AXES = ({}, {"axis": 0}, {"axis": -1}, {"axis": 1})
SOFTMAX_AXES = ({}, {"axis": 0}, {"axis": 1}, {"axis": (0, 2)})
CORRECTED = (*AXES, {"correction": 1.0})
ORDERS = tuple({"axis": -1, "p": p} for p in (0.0, 1.0, 3.0, -1.0, math.inf))


def reduction(name, reference, x, options=AXES, dtypes=REAL, tolerance=EQUAL, **fields):
    return Row(f"math.{name}", reference, (x,), options, dtypes, tolerance=tolerance, **fields)


def statistic(name, reference, options=AXES, tolerance=Tolerance(16), **fields):  # noqa: B008
    return reduction(
        name, reference, MODERATE, options, tolerance=tolerance, result=floating, **fields
    )


REDUCTIONS = (
    reduction("sum", np.sum, QUARTERS, dtypes=ALL, result=accumulated),
    reduction("prod", np.prod, FACTORS, result=accumulated),
    reduction("mean", np.mean, QUARTERS, dtypes=ALL, tolerance=Tolerance(2), result=floating),
    statistic("var", references.in_long_double(np.var), CORRECTED),
    statistic("std", references.in_long_double(np.std), CORRECTED),
    statistic("norm", references.norm, AXES + ORDERS),
    statistic("logsumexp", references.logsumexp, tolerance=Tolerance(8, least_scale=1)),
    reduction("min", np.min, Input(domains.rare_nans)),
    reduction("max", np.max, Input(domains.rare_nans)),
    reduction("any", np.any, Input(domains.mostly_false), result=boolean),
    reduction("all", np.all, Input(domains.mostly_true), result=boolean),
)
ALONG_ONE_AXIS = (
    reduction("argmin", np.argmin, Input(domains.rare_nans), ONE_AXIS, result=position),
    reduction("argmax", np.argmax, Input(domains.rare_nans), ONE_AXIS, result=position),
    reduction("cumsum", np.cumsum, QUARTERS, SCAN_AXES, result=accumulated),
    reduction("cumprod", np.cumprod, FACTORS, SCAN_AXES, result=accumulated),
    # Rounding x - max(x), which is up to 16 here, costs as many half epsilons.
    statistic("softmax", references.softmax, SOFTMAX_AXES, Tolerance(32), least_ndim=1),
    statistic("log_softmax", references.log_softmax, SOFTMAX_AXES, Tolerance(16, 1), least_ndim=1),
)


def ordering(name, *options, **fields):
    reference = getattr(references, name)
    return Row(f"math.{name}", reference, options=options, dtypes=REAL, least_ndim=1, **fields)


SORTS = ({}, {"axis": 0, "descending": True}, {"axis": 1}, {"descending": True})
TOPS = ({"k": 2}, {"k": 1, "axis": 0, "largest": False}, {"k": 3, "axis": 1}, {"k": 0})
ORDERINGS = (
    ordering("sort", *SORTS),
    ordering("argsort", *SORTS, result=position),
    ordering("topk", *TOPS),
    ordering("argtopk", *TOPS, result=position),
    ordering("top_k", *TOPS, later_results=("int64",)),
)
NEARLY_EQUAL = (Input(domains.mostly_true),) * 2
AGREEMENTS = (
    Row("math.array_equal", np.array_equal, NEARLY_EQUAL, result=boolean),
    Row("math.allclose", np.allclose, NEARLY_EQUAL, CLOSENESS, REAL, result=boolean),
)


def creation(name, reference, *options, **fields):
    return Row(f"array.{name}", reference, (), options, **fields)


def zeroed(name):
    """Calls an op whose result holds nothing definite."""
    return lambda *inputs, **options: getattr(nd, name)(*inputs, **options).zero_()


def eye(n_rows, n_cols=None, k=0):
    return np.eye(n_rows, n_cols, k)


def last_size(shape):
    return shape[-1]


SHAPED = {"shape": tuple}
RESHAPED = ({}, {"shape": (2, 3)}, {"shape": ()}, {"dtype": "int16"}, {"layout": "column_major"})


def like(name, value, **fields):
    def reference(x, fill_value=value, shape=None, dtype=None, layout=None):
        return np.full(x.shape if shape is None else shape, fill_value)

    extra = {"fill_value": value} if "full" in name else {}
    options = tuple(options | extra for options in RESHAPED)
    return Row(f"array.{name}", reference, options=options, **fields)


CREATION = (
    creation("zeros", np.zeros, SHAPED),
    creation("ones", np.ones, SHAPED),
    creation("empty", np.zeros, SHAPED, call=zeroed("empty")),
    creation("full", np.full, SHAPED | {"fill_value": 1}),
    creation(
        "arange",
        lambda start, stop=None, step=1: np.arange(start, stop, step),
        {"start": lambda shape: min(math.prod(shape), 127)},
        {"start": 100, "stop": 3, "step": -7},
        dtypes=NUMBERS + COMPLEX,
    ),
    creation(
        "linspace",
        np.linspace,
        {"start": 1, "stop": 100, "num": math.prod},
        {"start": 96, "stop": 0, "num": 32, "endpoint": False},
        dtypes=FLOATS + COMPLEX,
        untried_dtypes=BOOL + INTEGERS,
        tolerance=Tolerance(2),
    ),
    creation(
        "eye",
        eye,
        {"n_rows": lambda shape: shape[0], "n_cols": last_size},
        {"n_rows": 5, "k": 2},
        {"n_rows": 5, "n_cols": 3, "k": -3},
        least_ndim=2,
    ),
    like("zeros_like", 0),
    like("ones_like", 1),
    like("empty_like", 0, call=zeroed("empty_like")),
    like("full_like", 1),
    replace(like("full_float_like", 2), result=floating),
    Row("array.scalar_like", lambda x: 1, call=lambda x: nd.scalar_like(1, x)),
)


def view(name, reference, *options, **fields):
    return Row(name, reference, options=options or ({},), is_view=True, **fields)


def reversed_axes(shape):
    return tuple(reversed(range(len(shape))))


def joining(name):
    return Row(
        f"array.{name}",
        lambda *arrays, **options: getattr(np, name)(arrays, **options),
        (X, X, X),
        ({}, {"axis": -1}, {"axis": 1}),
        call=lambda *arrays, **options: getattr(nd, name)(arrays, **options),
    )


def unchanged(x, dtype=None):
    return x


@functools.cache
def positions(count):
    """Indices, some negative, into an axis of this size."""
    return lambda rng, shape, dtype: rng.integers(-count, max(count, 1), shape)


KEYS = tuple(
    {"key": key}
    for key in (
        ...,
        -1,
        np.s_[::-2],
        np.s_[None, ..., 1:],
        np.s_[..., [0, -1, 0]],
        lambda shape: np.arange(math.prod(shape)).reshape(shape) % 3 == 0,
    )
)
TWO_POSITIONS = Input(positions(2), lambda shape: (2, 3), "int32")
POSITIONS = Input(positions(2), dtype="int64")
REPEATS = ({"repeats": 2}, {"repeats": 3, "axis": 0}, {"repeats": 1, "axis": -1}, {"repeats": 0})
PADDINGS = (
    {"pad_width": (1, 2), "value": 1},
    {"pad_width": lambda shape: tuple(range(2 * len(shape))), "mode": "edge"},
    {"pad_width": (2,), "mode": "reflect"},
    # Wider than the axis, so reflected several times.
    {"pad_width": lambda shape: (9, 7) + (0, 0) * (len(shape) - 1), "mode": "reflect"},
    {"pad_width": (0,)},
)

SHAPES_AND_INDEXING = (
    Row("array.copy", unchanged),
    Row("array.contiguous", unchanged),
    Row("array.astype", unchanged, (POSITIVE,), ({"dtype": "complex64"},), tolerance=EQUAL),
    Row("array.to", unchanged, (POSITIVE,), ({}, {"dtype": "complex128"}), tolerance=EQUAL),
    Row("array.reshape", lambda x, shape: x.reshape(shape), options=({"shape": (-1, 1)},)),
    view(
        "array.bitcast",
        lambda x, dtype: x.view(dtype),
        {"dtype": "uint32"},
        dtypes=("int32", "uint32"),
        untried_dtypes=ALL,
    ),
    view("array.storage", np.ravel, layouts=("contiguous",)),
    view("array.slice", references.sliced, {"start": 1}, {"axis": -1, "step": -2}),
    view("array.permute_dims", np.permute_dims, {"axes": reversed_axes}, {"axes": (1, 2, 0)}),
    view("array.transpose", np.transpose, {}, {"axes": (1, -1, 0)}),
    view("array.swapaxes", np.swapaxes, {"axis1": 0, "axis2": -1}),
    view("array.squeeze", np.squeeze, {}, {"axis": 0}),
    view("array.expand_dims", np.expand_dims, {"axis": 0}, {"axis": -1}, {"axis": 3}),
    view("array.broadcast_to", np.broadcast_to, {"shape": lambda shape: (2, *shape)}),
    view("array.flip", np.flip, {}, {"axis": -1}, {"axis": (0, 2)}),
    view(
        "array.split",
        references.split,
        {"sections": 3},
        {"indices": (1, 3, 1000), "axis": -1},
        call=lambda x, sections=None, indices=None, axis=0: nd.split(x, indices or sections, axis),
    ),
    joining("concat"),
    joining("stack"),
    Row("array.tile", np.tile, options=({"reps": (2,)}, {"reps": (2, 1, 1, 2)}, {"reps": (0, 1)})),
    Row("array.repeat", np.repeat, options=REPEATS),
    Row("array.pad", references.pad, options=PADDINGS),
    Row("array.index", lambda x, key: x[key], options=KEYS),
    Row(
        "array.assign",
        references.assign,
        (X, Input(shape=lambda shape: ())),
        KEYS,
        updates_first=True,
        call=lambda x, value, key: nd.assign(x, key, value),
    ),
    Row("array.take", np.take, (X, TWO_POSITIONS), SCAN_AXES, least_ndim=1),
    Row("array.take_along_axis", np.take_along_axis, (X, POSITIONS), SCAN_AXES, least_ndim=1),
)

COLUMNS = 19
RIGHT_MATRIX = Input(domains.quarters, lambda shape: (*shape[-1:], COLUMNS))
OFFSETS = ({}, {"k": 2}, {"k": -1})
DIAGONALS = ({}, {"offset": 2}, {"offset": -1, "axis1": -1, "axis2": 0})


def product(name, reference, *inputs, **fields):
    return Row(f"linalg.{name}", reference, inputs, tolerance=EQUAL, least_ndim=1, **fields)


def rows_of(shape):
    return math.prod(shape[:-1])


LINEAR_ALGEBRA = (
    product("matmul", np.matmul, QUARTERS, RIGHT_MATRIX),
    product("dot", np.dot, QUARTERS, Input(domains.quarters, lambda shape: shape[-1:])),
    product(
        "outer",
        np.outer,
        Input(domains.quarters, lambda shape: (rows_of(shape),)),
        Input(domains.quarters, lambda shape: shape[-1:]),
    ),
    product(
        "addmm",
        references.addmm,
        Input(domains.quarters, lambda shape: (rows_of(shape), COLUMNS)),
        Input(domains.quarters, lambda shape: (rows_of(shape), shape[-1])),
        RIGHT_MATRIX,
        options=({}, {"beta": 2, "alpha": 3}),
        untried_dtypes=BOOL,
        dtypes=NUMBERS + COMPLEX,
    ),
    Row("linalg.diag", np.diag, (Input(shape=lambda shape: shape[-2:]),), OFFSETS),
    Row("linalg.tril", np.tril, options=OFFSETS, least_ndim=2),
    Row("linalg.triu", np.triu, options=OFFSETS, least_ndim=2),
    view("linalg.diagonal", np.diagonal, *DIAGONALS),
    Row("linalg.trace", np.trace, (QUARTERS,), DIAGONALS, result=accumulated, tolerance=EQUAL),
)


# The stream has its own tests and pinned hashes. These rows hold its users to a plain draw of it.
def seeded(function):
    return lambda *inputs, **options: function(*inputs, **options, generator=nd.Generator(42))


def drawn(distribution, shape, *parameters):
    return download(seeded(getattr(nd.random, distribution))(*parameters, shape=shape))


FLOAT32_ONLY = {"dtypes": ("float32",), "untried_dtypes": ALL}


def sampler(name):
    def call(*inputs, **options):
        return seeded(getattr(nd.random, name))(*inputs, **options)

    distribution = name.removesuffix("_like")
    if name == distribution:
        reference, inputs, options = lambda shape: drawn(name, shape), (), (SHAPED,)
    else:
        reference, inputs, options = lambda x: drawn(distribution, x.shape), (X,), ({},)
    return Row(f"random.{name}", reference, inputs, options, call=call, **FLOAT32_ONLY)


def distribution(name, dtype, *inputs, **options):
    function = seeded(getattr(nd.random, name))
    return Row(
        f"random.{name}",
        lambda *inputs, **options: download(function(*inputs, **options, dtype=dtype)),
        inputs,
        (options if "n" in options else options | SHAPED,),
        dtypes=("float32" if inputs else dtype,),
        untried_dtypes=ALL,
        result=lambda _: dtype,
        call=function,
    )


DISTRIBUTIONS = (
    distribution("truncated_normal", "float32"),
    distribution("randint", "int32", low=-5, high=1000),
    distribution("bernoulli", "float32"),
    distribution("exponential", "float32"),
    distribution("lognormal", "float32"),
    distribution("gamma", "float32", alpha=2.5),
    distribution("poisson", "int32"),
    distribution("categorical", "int64", Input(domains.positive, lambda shape: (5,))),
    distribution("bits", "uint32"),
    distribution("permutation", "int32", n=math.prod),
)


def initializer(name, instance, reference, shape=tuple, **fields):
    inputs, fields = (Input(shape=shape),), FLOAT32_ONLY | fields
    return Row(
        f"init.{name}", reference, inputs, updates_first=True, call=seeded(instance), **fields
    )


def xavier(x):
    bound = math.sqrt(3 / (sum(x.shape) / 2))
    return drawn("uniform", x.shape, -bound, bound)


def scaled(name, instance, variance):
    def reference(x):
        return drawn("normal", x.shape, 0, math.sqrt(variance / x.shape[1]))

    return initializer(name, instance, reference, lambda shape: (3, math.prod(shape) + 1))


def truncated(x):
    return drawn("truncated_normal", x.shape)


def orthogonal(x):
    noise = seeded(nd.random.normal)(shape=x.shape, dtype="float64")
    q, r = np.linalg.qr(download(noise))
    return q * np.sign(r.diagonal())


def dirac(x):
    return np.eye(*x.shape[:2])[..., None] * [0, 1, 0]


def optimizer(rule, direction, slots, **settings):
    """The rows of a first step, which moves a weight against `direction`, and of its state."""

    def first_step(weight, grad):
        # Too short a step to cancel a weight, which would magnify its relative error.
        holder = rule([nd.ones(1)], lr=1 / 16, **settings)
        holder.update(weight, grad, holder.create_state(weight), step=1)

    def create_state(weight):
        return rule([nd.ones(1)], **settings).create_state(weight)

    return (
        Row(
            rule.op_name,
            lambda weight, grad: weight - direction(grad) / 16,
            (QUARTERS, QUARTERS),
            dtypes=FLOATS,
            tolerance=EQUAL if rule is nd.optim.SGD else CLOSE,
            updates_first=True,
            call=first_step,
        ),
        Row(
            f"{rule.op_name}_state",
            lambda x: np.zeros(x.shape if slots == 1 else (slots, *x.shape)),
            call=create_state,
            **FLOAT32_ONLY,
        ),
    )


SAMPLING_AND_TRAINING = (
    *map(sampler, ("normal", "uniform", "normal_like", "uniform_like")),
    initializer("zeros", nd.init.Zeros(), np.zeros_like),
    initializer("ones", nd.init.Ones(), np.ones_like),
    initializer("constant", nd.init.Constant(3), lambda x: np.full_like(x, 3)),
    initializer("normal", nd.init.Normal(0, 1), lambda x: drawn("normal", x.shape)),
    initializer("uniform", nd.init.Uniform(0, 1), lambda x: drawn("uniform", x.shape)),
    initializer("xavier", nd.init.Xavier(), xavier, lambda shape: (3, math.prod(shape) + 1)),
    initializer("loc_bias", nd.init.LocBias(), lambda x: [1, 0, 0, 0, 1, 0], lambda shape: (6,)),
    initializer("bilinear", nd.init.Bilinear(), references.bilinear, lambda shape: (2, 3, 4, 4)),
    scaled("kaiming", nd.init.Kaiming(), 2),
    scaled("lecun", nd.init.Lecun(), 1),
    scaled("variance_scaling", nd.init.VarianceScaling(3, rnd_type="gaussian"), 3),
    initializer("truncated_normal", nd.init.TruncatedNormal(0, 1), truncated),
    initializer("orthogonal", nd.init.Orthogonal(), orthogonal, lambda _: (5, 3), tolerance=CLOSE),
    initializer("identity", nd.init.Identity(), lambda x: np.eye(3, 4), lambda shape: (3, 4)),
    initializer("dirac", nd.init.Dirac(), dirac, lambda shape: (4, 2, 3)),
    initializer("lstm_bias", nd.init.LstmBias(), lambda x: [0, 1, 0, 0], lambda shape: (4,)),
    *optimizer(nd.optim.SGD, lambda g: g, 1, momentum=0.5),
    *optimizer(nd.optim.Adam, lambda g: g / (abs(g) + 1), 2, eps=1),
    *optimizer(nd.optim.AdamW, lambda g: g / (abs(g) + 1), 2, eps=1, weight_decay=0),
    *optimizer(nd.optim.Adagrad, lambda g: g / (abs(g) + 1), 1, eps=1),
    *optimizer(nd.optim.RMSprop, lambda g: g / (abs(g) / 2 + 1), 1, alpha=0.75, eps=1),
    *optimizer(nd.optim.Adadelta, lambda g: g / np.sqrt(g * g / 4 + 1), 2, rho=0.75, eps=1),
)


def layer(name, reference, *inputs, **fields):
    defaults = {"call": getattr(nd.nn, name), "dtypes": FLOATS, "untried_dtypes": ALL}
    return Row(f"nn.{name}", reference, inputs, **{"least_ndim": 1, **defaults, **fields})


def dropped(x, p=0.5):
    keep = drawn("bernoulli", x.shape, 1 - p)
    return np.where(keep, x / (1 - p), 0)


LOSS_REDUCTIONS = ({}, {"reduction": "sum"}, {"reduction": "none"})
PER_FEATURE = Input(domains.unit, lambda shape: shape[-1:])
LAYERS = (
    layer(
        "linear",
        lambda x, weight, bias: x @ weight.T + bias,
        QUARTERS,
        Input(domains.quarters, lambda shape: (COLUMNS, shape[-1])),
        Input(domains.quarters, lambda shape: (COLUMNS,)),
        tolerance=EQUAL,
    ),
    layer(
        "cross_entropy",
        references.cross_entropy,
        Input(domains.moderate, lambda shape: (math.prod(shape), 5)),
        Input(domains.between(0, 4), lambda shape: (math.prod(shape),), "int64"),
        options=(*LOSS_REDUCTIONS, {"ignore_index": 2}),
        tolerance=Tolerance(16, 1),
    ),
    layer(
        "mse_loss",
        references.mse_loss,
        MODERATE,
        MODERATE,
        options=LOSS_REDUCTIONS,
        tolerance=Tolerance(16),
        least_ndim=0,
    ),
    layer(
        "layer_norm",
        references.layer_norm,
        MODERATE,
        PER_FEATURE,
        PER_FEATURE,
        options=({}, {"eps": 0.5}),
        tolerance=Tolerance(32, 1),
    ),
    layer(
        "embedding",
        lambda weight, indices: weight[indices],
        Input(shape=lambda shape: (5, shape[-1])),
        Input(domains.between(0, 4), lambda shape: shape[:-1], "int32"),
    ),
    layer(
        "dropout",
        dropped,
        MODERATE,
        options=({}, {"p": 0.75}, {"p": 0.0}),
        tolerance=EQUAL,
        least_ndim=0,
        call=seeded(nd.nn.dropout),
    ),
)

ROWS = (
    *REAL_FUNCTIONS,
    *UNARY,
    *BINARY,
    *OTHER_ELEMENTWISE,
    *REDUCTIONS,
    *ALONG_ONE_AXIS,
    *ORDERINGS,
    *AGREEMENTS,
    *CREATION,
    *SHAPES_AND_INDEXING,
    *LINEAR_ALGEBRA,
    *LAYERS,
    *DISTRIBUTIONS,
    *SAMPLING_AND_TRAINING,
)
