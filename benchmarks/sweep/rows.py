"""One call of each op, as we and each peer spell it. A test checks that no op is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from tools.codegen.registry import read_registry

from ..harness import OURS
from ..native import BUILD
from .inputs import MODULES

REGISTRY = read_registry(BUILD / "lib" / "libndforge.so")
SAME = ""
GROUPS = {"random": "sampling", "init": "initializers", "optim": "optimizer steps"}


@dataclass(frozen=True)
class Row:
    op: str
    # As the registry orders and names them, in terms of the operands of inputs.py.
    arguments: str = "a"
    # A statement, in which `xp` is the library. SAME is its function of this name, if any.
    numpy: str | None = SAME
    pytorch: str | None = SAME
    jax: str | None = SAME
    ours: str = SAME
    # Tells apart several rows of one op.
    variant: str = ""
    # Whether the time is the same at any size, as a view's is.
    is_constant: bool = False
    # Whether both sides spend their time in a BLAS or LAPACK.
    is_blas: bool = False

    @property
    def label(self) -> str:
        return f"{self.op}({self.variant})" if self.variant else self.op

    @property
    def group(self) -> str:
        return GROUPS.get(self.op.partition(".")[0], "tensor math")

    @property
    def statements(self) -> dict[str, str]:
        family, _, name = self.op.partition(".")
        prefix = f"xp.{family}" if family in ("nn", "random") else "xp"
        found = {OURS: self.ours or f"{prefix}.{name}({self.arguments})"}
        for library, text in (("NumPy", self.numpy), ("PyTorch", self.pytorch), ("JAX", self.jax)):
            if text:
                found[library] = text
            elif text == SAME and prefix == "xp" and hasattr(MODULES[library], name):
                found[library] = f"xp.{name}({self.arguments})"
        return found


def _each(names: str, arguments: str = "a", family: str = "math") -> list[Row]:
    return [Row(f"{family}.{name}", arguments) for name in names.split()]


def _view(op: str, arguments: str, numpy: str = SAME, pytorch: str = SAME, ours: str = SAME) -> Row:
    return Row(op, arguments, numpy, pytorch, None, ours, is_constant=True)


def _peers_alike(op: str, arguments: str, statement: str) -> Row:
    return Row(op, arguments, statement, statement, statement)


def _method(op: str, arguments: str, statement: str, **spellings: str | None) -> Row:
    peers = {"numpy": statement, "pytorch": statement, "jax": statement} | spellings
    return Row(op, arguments, peers["numpy"], peers["pytorch"], peers["jax"], ours=statement)


def _sampler(name: str, arguments: str, numpy: str | None, pytorch: str | None) -> Row:
    return Row(f"random.{name}", arguments, numpy, pytorch, None)


def _initializer(name: str, ours: str, pytorch: str, arguments: str = "", out: str = "a") -> Row:
    return Row(f"init.{name}", f"{arguments}out={out}", None, pytorch, None, f"init.{ours}({out})")


ELEMENTWISE = (
    *_each("log log10 log1p log2 reciprocal rsqrt sqrt acosh lgamma digamma", "positive"),
    *_each("acos asin atanh erfinv", "unit"),
    *_each("add subtract isclose", "a, b"),
    *_each("divide floor_divide remainder fmod", "a, positive"),
    *_each("bitwise_and bitwise_or bitwise_xor", "ints, counts"),
    *_each("bitwise_left_shift bitwise_right_shift", "ints, counts"),
    *_each("logical_and logical_or logical_xor", "mask, trues"),
    Row("math.logical_not", "mask"),
    Row("math.bitwise_invert", "ints", pytorch="xp.bitwise_not(ints)"),
    Row("math.equal", "a, b", pytorch="xp.eq(a, b)"),
    Row("math.pow", "positive, b"),
    Row("math.gamma", "positive", pytorch="xp.lgamma(positive).exp_()"),
    Row("math.gelu", pytorch="F.gelu(a)"),
    Row("math.conj", "complexes", pytorch="xp.conj_physical(complexes)"),
    Row("math.clip", "a, -1.0, 1.0"),
    Row("math.where", "mask, a, b"),
)

REDUCTIONS = (
    *_each("sum mean max min argmax argmin"),
    Row("math.prod", "near_one"),
    Row("math.all", "trues"),
    Row("math.any", "falses"),
    *_each("var std", "a, correction=0"),
    Row("math.norm", numpy="xp.linalg.norm(a)", pytorch="xp.linalg.vector_norm(a)"),
    Row("math.allclose", "a, same"),
    Row("math.array_equal", "a, same", pytorch="xp.equal(a, same)"),
    Row("math.cumsum", "a, -1"),
    Row("math.cumprod", "near_one, -1"),
    *_each("logsumexp softmax log_softmax", "a, -1"),
    Row("math.sort", pytorch="xp.sort(a).values"),
    Row("math.topk", "a, 3", pytorch="xp.topk(a, 3).values"),
    Row("math.top_k", "a, 3", pytorch="xp.topk(a, 3)"),
    Row("math.argtopk", "a, 3", pytorch="xp.topk(a, 3).indices"),
    _peers_alike("math.argsort", "a", "xp.argsort(a, stable=True)"),
)

ARRAYS = (
    *_each("zeros ones", "shape, dtype=dtype", "array"),
    *_each("zeros_like ones_like", "a", "array"),
    Row("array.full", "shape, 2.0, dtype=dtype"),
    Row("array.full_like", "a, 2.0"),
    _peers_alike("array.full_float_like", "a, 2.0", "xp.full_like(a, 2.0)"),
    Row("array.eye", "side, dtype=dtype"),
    Row("array.arange", "size, dtype=dtype"),
    Row("array.linspace", "0.0, 1.0, size, dtype=dtype"),
    Row("array.copy", "a", "a.copy(order='C')", "a.clone(memory_format=xp.contiguous_format)"),
    _method("array.astype", "a, xp.float64", "a.astype(xp.float64)", pytorch="a.to(xp.float64)"),
    Row("array.to", "a, dtype=xp.float16", "a.astype(xp.float16)", "a.to(dtype=xp.float16)", None),
    Row("array.concat", "(a, b), axis=-1"),
    Row("array.stack", "(a, b)"),
    Row("array.tile", "a, (2, 1)"),
    Row("array.repeat", "a, 2, axis=-1", pytorch="xp.repeat_interleave(a, 2, -1)"),
    Row("array.pad", "a, (1, 1, 1, 1)", "xp.pad(a, 1)", "F.pad(a, (1, 1, 1, 1))", "xp.pad(a, 1)"),
    Row("array.take", "a, indices, axis=0", pytorch="a.index_select(0, indices)"),
    Row("array.take_along_axis", "a, picks, axis=-1", pytorch="a.gather(-1, picks)"),
    _method("array.index", "a, mask", "a[mask]", jax=None),
    _method("array.assign", "a, indices, b", "a[indices] = b", jax=None),
    Row("linalg.diag", "vector"),
    *_each("trace tril triu", "square", "linalg"),
    Row("linalg.outer", "vector, vector"),
    Row("linalg.matmul", "square, other", is_blas=True),
    Row("linalg.dot", "square, other", pytorch="square @ other", is_blas=True),
    Row("linalg.addmm", "vector, square, other", "vector + square @ other", is_blas=True),
)

VIEWS = (
    _view("array.empty", "shape, dtype=dtype"),
    _view("array.empty_like", "a"),
    _view("array.scalar_like", "2.0, a", "xp.asarray(2.0, a.dtype)", "a.new_tensor(2.0)"),
    _view("array.bitcast", "a, xp.int32", "a.view(xp.int32)", "a.view(xp.int32)"),
    _view("array.broadcast_to", "row, shape"),
    _view("array.contiguous", "a", "xp.ascontiguousarray(a)", "a.contiguous()"),
    _view("array.expand_dims", "a, 0", pytorch="xp.unsqueeze(a, 0)"),
    _view("array.flip", "a, (0,)"),
    _view("array.permute_dims", "a, (1, 0)", pytorch="xp.permute(a, (1, 0))"),
    _view("array.transpose", "a", pytorch="xp.t(a)"),
    _view("array.reshape", "a, (-1,)"),
    _view("array.slice", "a, 0, 1", *["a[1:]"] * 3),
    _view("array.split", "a, 1", pytorch="xp.chunk(a, 1)"),
    _view("array.squeeze", "column"),
    _view("array.storage", "a", "a.ravel('K')", "a.view(-1)"),
    _view("array.swapaxes", "a, 0, 1"),
    _view("linalg.diagonal", "a"),
    _view("math.real", "complexes"),
    _view("math.imag", "complexes"),
)

LAYERS = (
    Row(
        "nn.linear",
        "square, other, vector",
        pytorch="F.linear(square, other, vector)",
        is_blas=True,
    ),
    Row("nn.cross_entropy", "a, labels", pytorch="F.cross_entropy(a, labels)"),
    Row("nn.dropout", "a, 0.1", pytorch="F.dropout(a, 0.1)"),
    Row("nn.embedding", "a, indices", "a[indices]", "F.embedding(indices, a)"),
    Row("nn.layer_norm", "a, row, row", pytorch="F.layer_norm(a, row.shape, row, row)"),
    Row("nn.mse_loss", "a, b", pytorch="F.mse_loss(a, b)"),
)

SAMPLERS = (
    _sampler("normal", "shape=shape", "rng.standard_normal(shape, dtype)", "xp.randn(shape)"),
    _sampler("uniform", "shape=shape", "rng.random(shape, dtype)", "xp.rand(shape)"),
    _sampler("normal_like", "a", "rng.standard_normal(a.shape, a.dtype)", "xp.randn_like(a)"),
    _sampler("uniform_like", "a", "rng.random(a.shape, a.dtype)", "xp.rand_like(a)"),
    _sampler("truncated_normal", "shape=shape", None, "init.trunc_normal_(a)"),
    _sampler(
        "exponential", "shape=shape", "rng.standard_exponential(shape, dtype)", "a.exponential_()"
    ),
    _sampler("lognormal", "shape=shape", "rng.lognormal(size=shape)", "a.log_normal_(0, 1)"),
    _sampler("gamma", "2.5, shape=shape", "rng.standard_gamma(2.5, shape, dtype)", None),
    _sampler("poisson", "4.0, shape=shape", "rng.poisson(4.0, shape)", None),
    _sampler(
        "bernoulli", "0.3, shape=shape", "rng.random(shape, dtype) < 0.3", "a.bernoulli_(0.3)"
    ),
    _sampler(
        "randint", "1000, shape=shape", "rng.integers(1000, size=shape)", "xp.randint(1000, shape)"
    ),
    _sampler(
        "bits", "shape=shape", "rng.integers(2**32, size=shape, dtype='uint32')", "ints.random_()"
    ),
    _sampler(
        "categorical",
        "weights, shape=size",
        "rng.choice(100, size, p=weights)",
        "xp.multinomial(weights, size, True)",
    ),
    _sampler("permutation", "size", "rng.permutation(size)", "xp.randperm(size)"),
)

INITIALIZERS = (
    _initializer("zeros", "Zeros()", "init.zeros_(a)"),
    _initializer("ones", "Ones()", "init.ones_(a)"),
    _initializer("constant", "Constant(2.0)", "init.constant_(a, 2.0)", "2.0, "),
    _initializer("uniform", "Uniform()", "init.uniform_(a, -0.07, 0.07)"),
    _initializer("normal", "Normal()", "init.normal_(a, 0, 0.01)"),
    _initializer("truncated_normal", "TruncatedNormal()", "init.trunc_normal_(a)"),
    _initializer("xavier", "Xavier()", "init.xavier_uniform_(a)"),
    _initializer("kaiming", "Kaiming()", "init.kaiming_normal_(a)"),
    _initializer("lecun", "Lecun()", "init.kaiming_normal_(a, nonlinearity='linear')"),
    _initializer("variance_scaling", "VarianceScaling()", "init.trunc_normal_(a)"),
    _initializer("identity", "Identity()", "init.eye_(a)"),
    _initializer("orthogonal", "Orthogonal()", "init.orthogonal_(a)"),
    _initializer("dirac", "Dirac()", "init.dirac_(kernel)", out="kernel"),
    _initializer("bilinear", "Bilinear()", "kernel.copy_(kernel[0, 0].clone())", out="kernel"),
    _initializer("lstm_bias", "LstmBias()", "flat.zero_().view(4, -1)[1].fill_(1)", out="flat"),
    _initializer("loc_bias", "LocBias()", "six.copy_(xp.tensor([1.0, 0, 0, 0, 1, 0]))", out="six"),
)

SPELLED = (*ELEMENTWISE, *REDUCTIONS, *ARRAYS, *VIEWS, *LAYERS, *SAMPLERS, *INITIALIZERS)


def _derived() -> Iterator[Row]:
    """Any other math op of one or two operands runs on normal noise, beside its namesakes."""
    spelled = {row.op for row in SPELLED}
    for op in REGISTRY.ops:
        arguments = {("x",): "a", ("x1", "x2"): "a, b"}.get(tuple(arg.name for arg in op.args))
        if arguments and op.family == "math" and op.name not in spelled:
            yield Row(op.name, arguments)


ROWS = (*_derived(), *SPELLED)
