"""The sweep's rows in C#.

Our calls come from the registry. TorchSharp and NumSharp follow PyTorch and NumPy, so theirs are
translated. A text that ends in a semicolon is a statement; any other gives a result to release.
"""

import ast
import re

from tools.codegen.csharp import public_name
from tools.codegen.csharp_parameter import parameters_of
from tools.codegen.csharp_syntax import pascal_case
from tools.codegen.registry import ArgType, ResultKind

from ..harness import OURS
from .rows import REGISTRY, Row

TORCH, NUMSHARP, MATHNET, TENSORS = "TorchSharp", "NumSharp", "Math.NET", "System.Numerics.Tensors"

_PREFIXES = {
    OURS: {},
    TORCH: {
        "xp": "TorchSharp.torch",
        "F": "TorchSharp.torch.nn.functional",
        "init": "TorchSharp.torch.nn.init",
        "dtype": "TorchSharp.torch.float32",
    },
    NUMSHARP: {"xp": "NumSharp.np", "dtype": "NumSharp.np.float32"},
}

# Where a peer differs from its model, in C# but for the names above. None is an op that it lacks.
_RESPELLED: dict[str, dict[str, str | None]] = {
    TORCH: {
        "array.scalar_like": "xp.tensor(2f)",
        "array.copy": "a.clone()",
        "array.slice": "a.slice(0, 1, long.MaxValue, 1)",
        "array.assign": "a.index_put_(b, indices);",
        "init.bilinear": "using var corner = kernel[0, 0]; using var copy = corner.clone(); "
        "kernel.copy_(copy);",
        "init.lstm_bias": "using var gates = flat.zero_().view(4, -1); "
        "using var forget = gates[1]; forget.fill_(1);",
        "init.loc_bias": "using var eye = xp.tensor(new float[] { 1, 0, 0, 0, 1, 0 }); "
        "six.copy_(eye);",
        "init.lecun": "init.kaiming_normal_(a, nonlinearity: init.NonlinearityType.Linear);",
        "array.to": "a.to(xp.float16)",
        "array.bitcast": "a.view(-1)",  # It has no view as another dtype.
        "linalg.addmm": "xp.addmm(vector, square, other, 1, 1)",
        "linalg.dot": "square.mm(other)",
        "math.relu": "a.relu()",
        "math.var": "a.var(unbiased: false)",
        "math.std": "a.std(unbiased: false)",
        "math.log_softmax": "a.log_softmax(-1)",
        "nn.embedding": "a.index_select(0, indices)",
        "random.bits": "ints.random_(0, int.MaxValue);",
        "math.sort": "var (values, order) = xp.sort(a); values.Dispose(); order.Dispose();",
        "math.argsort": "xp.argsort(a)",
        **dict.fromkeys(
            ("math.topk", "math.argtopk", "math.top_k"),
            "var (values, order) = xp.topk(a, 3); values.Dispose(); order.Dispose();",
        ),
        "random.gamma": "xp._standard_gamma(positive)",
        "random.poisson": "xp.poisson(positive)",
    },
    NUMSHARP: {
        "array.slice": 'a["1:"]',
        # It has no complex64, and this would give back its operand for us to dispose.
        **dict.fromkeys(("math.conj", "math.real", "math.imag", "array.contiguous")),
        "random.bits": "rng.integers(0, 1L << 32, shape, xp.uint32)",
        "linalg.addmm": "using var product = xp.matmul(square, other); Drop(vector + product);",
    },
}


def _table(template: str, entries: str) -> dict[str, str]:
    """Of entries `op=Method`, or `op` if its method has that name."""
    pairs = (entry.partition("=") for entry in entries.split())
    return {f"math.{op}": template.format(method or pascal_case(op)) for op, _, method in pairs}


_PRIMITIVES = "System.Numerics.Tensors.TensorPrimitives"
# Each writes its last argument, or returns a number.
TENSOR_PRIMITIVES = {
    op: f"{_PRIMITIVES}.{text}"
    for op, text in {
        **_table(
            "{}<float>(a, same);",
            "abs atan ceil=Ceiling cos cosh exp expm1=ExpM1 floor negative=Negate round sin sinh "
            "tan tanh trunc=Truncate asinh cbrt sigmoid",
        ),
        **_table(
            "{}<float>(positive, same);",
            "log log10 log1p=LogP1 log2 reciprocal rsqrt=ReciprocalSqrt sqrt acosh",
        ),
        **_table("{}<float>(unit, same);", "acos asin atanh"),
        **_table("{}<float>(a, mask);", "isfinite=IsFinite isinf=IsInfinity isnan=IsNaN"),
        **_table(
            "{}<float>(a, b, same);", "add subtract multiply maximum=Max minimum=Min atan2 hypot"
        ),
        **_table("{}<float>(a, positive, same);", "divide fmod=Remainder"),
        **_table("{}<int>(ints, counts, counts);", "bitwise_and bitwise_or bitwise_xor=Xor"),
        **_table(
            "{}<float>(a)",
            "sum mean=Average max min argmax=IndexOfMax argmin=IndexOfMin std=StdDev norm",
        ),
        "math.sign": "Sign<float>(a, counts);",
        "math.square": "Multiply<float>(a, a, same);",
        "math.relu": "Max<float>(a, 0f, same);",
        "math.clip": "Clamp<float>(a, -1f, 1f, same);",
        "math.pow": "Pow<float>(positive, b, same);",
        "math.prod": "Product<float>(near_one)",
        "math.bitwise_invert": "OnesComplement<int>(ints, counts);",
    }.items()
} | {
    "math.softmax": "for (int at = 0, n = (int)shape[^1]; at < size; at += n) "
    f"{_PRIMITIVES}.SoftMax<float>(a.AsSpan(at, n), same.AsSpan(at, n));",
    "array.copy": "a.AsSpan().CopyTo(same);",
}

# On vectors, but for the matrices `square` and `other`.
_MATH_NET = {
    **_table(
        "a.Pointwise{}()", "abs atan ceil=Ceiling cos cosh exp floor round sign sin sinh tan tanh"
    ),
    **_table("positive.Pointwise{}()", "log log10 sqrt"),
    **_table("unit.Pointwise{}()", "acos asin"),
    **_table("a.Pointwise{}(b)", "multiply maximum minimum atan2"),
    **_table("a.Pointwise{}(positive)", "divide remainder=Modulus fmod=Remainder"),
    **_table("a.{}(b)", "add subtract"),
    **_table(
        "a.{}()",
        "negative=Negate sum max=Maximum min=Minimum argmax=MaximumIndex argmin=MinimumIndex "
        "norm=L2Norm",
    ),
    "math.pow": "positive.PointwisePower(b)",
    "array.copy": "a.Clone()",
    "linalg.matmul": "square * other",
    "linalg.dot": "square * other",
    "linalg.outer": "vector.OuterProduct(vector)",
    "linalg.trace": "square.Trace()",
    "linalg.tril": "square.LowerTriangle()",
    "linalg.triu": "square.UpperTriangle()",
    "random.normal": "MathNet.Numerics.Generate.Normal(size, 0, 1)",
    "random.uniform": "MathNet.Numerics.Generate.Uniform(size)",
    "random.permutation": "MathNet.Numerics.Combinatorics.GeneratePermutation(size)",
}

# `host` is a float[] in every library.
CONVERSIONS = {
    "FromSpan": {
        OURS: "NDArray.FromSpan<float>(host, shape)",
        TORCH: "TorchSharp.torch.tensor(host, shape)",
        NUMSHARP: "NumSharp.np.array(host)",
        MATHNET: "MathNet.Numerics.LinearAlgebra.CreateVector.DenseOfArray(host)",
    },
    "Wrap": {OURS: "NDArray.Wrap(host, shape)", TORCH: "TorchSharp.torch.from_array(host)"},
    "ToArray": {
        OURS: "a.ToArray<float>()",
        TORCH: "using var data = a.data<float>(); Drop(data.ToArray());",
        NUMSHARP: "a.ToArray<float>()",
        MATHNET: "a.ToArray()",
    },
    "GetValue": {
        OURS: "a.GetValue<float>(1, 2)",
        TORCH: "a.ReadCpuSingle(9)",
        NUMSHARP: "a.GetSingle(1, 2)",
    },
    "Pin": {
        OURS: "using var pin = a.Pin<float>(); Drop(pin.Span[0]);",
        TORCH: "Drop(a.bytes[0]);",
    },
    "CopyTo": {OURS: "a.CopyTo<float>(host);", TENSORS: "a.AsSpan().CopyTo(host);"},
    "CopyFrom": {OURS: "a.CopyFrom<float>(host);", TENSORS: "host.AsSpan().CopyTo(a);"},
}


def ours(row: Row, *more: str) -> str:
    """The row's call, with any more arguments."""
    op = REGISTRY[row.op]
    call = ast.parse(f"call({row.arguments})", mode="eval").body
    assert isinstance(call, ast.Call)
    named = dict(zip((arg.name for arg in op.args), call.args, strict=False))
    named |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    arguments = []
    for parameter in parameters_of(op):
        if node := named.get(parameter.arg.name):
            text = _translate(node, OURS)
            is_key = parameter.arg.type is ArgType.INDEX
            arguments.append(f"{parameter.name}: {f'[{text}]' if is_key else text}")
    text = f"{public_name(op)}({', '.join([*arguments, *more])})"
    if op.family == "init":
        return f"new {text}.Initialize({_translate(named['out'], OURS)});"
    return text + ";" * (op.result is ResultKind.NONE)


def peers(row: Row) -> dict[str, str]:
    """The calls of those peers that, like the row, make their results."""
    found = {MATHNET: _MATH_NET[row.op]} if row.op in _MATH_NET else {}
    for peer, model in ((TORCH, "PyTorch"), (NUMSHARP, "NumPy")):
        if row.op in _RESPELLED[peer]:
            text = _RESPELLED[peer][row.op]
        elif statement := row.statements.get(model):
            is_in_place = re.match(r"init\.|\w+\.\w+_\(|.*\] =", statement)
            text = _translate(ast.parse(statement).body[0], peer) + ";" * bool(is_in_place)
        else:
            continue
        if text:
            for name, full in _PREFIXES[peer].items():
                text = re.sub(rf"(?<![.\w]){name}\b(?!:)", full, text)
            found[peer] = text
    return found


def _translate(node: ast.AST, library: str) -> str:
    def of(*nodes: ast.AST) -> str:
        return ", ".join(_translate(each, library) for each in nodes)

    match node:
        case ast.Name("dtype") if library == OURS:
            return "DType.Float32"
        case ast.Attribute(ast.Name("xp"), dtype) if library == OURS:
            return f"DType.{pascal_case(dtype)}"
        case ast.Attribute(value, name):
            return f"{of(value)}.{name}"
        case ast.Expr(value):
            return of(value)
        case ast.Call(function, arguments, keywords):
            return f"{of(function)}({of(*arguments, *keywords)})"
        case ast.keyword(name, value):
            return f"{'dim' if (name, library) == ('axis', TORCH) else name}: {of(value)}"
        case ast.Tuple(items):
            return f"new[] {{ {of(*items)} }}" if library == NUMSHARP else f"[{of(*items)}]"
        case ast.Constant(bool(value)):
            return str(value).lower()
        case _:
            return ast.unparse(node)
