"""What NumPy lacks or leaves open, written in NumPy. Arguments are named as in ndforge."""

import ctypes
import ctypes.util

import numpy as np
import scipy.special


class _LongDouble(ctypes.c_longdouble):
    """ctypes rounds a c_longdouble to Python's float, but leaves a subclass alone."""


def _scipy_or_libm(name, libm_name=None):
    """A function of SciPy's, or the C library's for the long doubles that SciPy refuses."""
    in_libm = getattr(ctypes.CDLL(ctypes.util.find_library("m")), f"{libm_name or name}l")
    in_libm.argtypes, in_libm.restype = [_LongDouble], _LongDouble

    def function(x):
        if x.dtype != np.longdouble:
            return getattr(scipy.special, name)(x)
        arguments = (_LongDouble * x.size).from_buffer_copy(x.tobytes())
        return np.frombuffer(b"".join(map(bytes, map(in_libm, arguments))), np.longdouble)

    return function


erf = _scipy_or_libm("erf")
erfc = _scipy_or_libm("erfc")
gamma = _scipy_or_libm("gamma", "tgamma")
_lgamma = _scipy_or_libm("gammaln", "lgamma")


def lgamma(x):
    """SciPy gives -inf at -inf, where C and Python give inf."""
    return np.where(np.isinf(x), np.inf, _lgamma(x))


def erfinv(x):
    """For long doubles, a step of Newton's refines SciPy's value. SciPy drops the sign of -0."""
    y = np.copysign(scipy.special.erfinv(x.astype(np.float64)), x)
    if x.dtype != np.longdouble:
        return y
    a, y = abs(x), abs(y).astype(x.dtype)
    excess = np.where(a < 0.5, erf(y) - a, (1 - a) - erfc(y))
    step = excess * np.exp(y * y) * np.sqrt(np.arctan(x.dtype.type(1)))
    return np.copysign(np.where(a < 1, y - step, y), x)


def digamma(x):
    """For long doubles, the asymptotic series after 200 steps of the recurrence, or reflection."""
    plain = scipy.special.digamma(x.astype(np.float64))
    if x.dtype != np.longdouble:
        return plain
    a, pi = np.where(x < 0, 1 - x, x), 4 * np.arctan(x.dtype.type(1))
    t = 1 / (a + 200)
    series = -np.log(t) - t / 2 - t**2 / 12 + t**4 / 120 - t**6 / 252
    precise = series - sum(1 / (a + step) for step in reversed(range(200)))
    precise -= np.where(x < 0, pi / np.tan(pi * (x - np.round(x))), 0)
    return np.where(np.isfinite(x) & ((x > 0) | (x != np.round(x))), precise, plain)


def gelu(x):
    return np.where(x == -np.inf, -0.0, x * erfc(-x / np.sqrt(x.dtype.type(2))) / 2)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def rsqrt(x):
    return 1 / np.sqrt(x)


def frac(x):
    return x - np.trunc(x)


def maximum(x1, x2):
    """NumPy does not order the two zeros."""
    return np.where(x1 == x2, np.where(np.signbit(x1), x2, x1), np.maximum(x1, x2))


def minimum(x1, x2):
    return np.where(x1 == x2, np.where(np.signbit(x1), x1, x2), np.minimum(x1, x2))


def relu(x):
    return np.maximum(x, np.zeros_like(x))


def power(x1, x2):
    """NumPy refuses negative powers of integers."""
    if x1.dtype.kind != "i":
        return np.power(x1, x2)
    inverse = np.where(abs(x1) == 1, np.power(x1, x2 & 1), 0)
    return np.where(x2 < 0, inverse, np.power(x1, np.maximum(x2, 0)))


def add(x1, x2, alpha=1):
    return x1 + (x2 if alpha == 1 else alpha * x2)


def subtract(x1, x2, alpha=1):
    return x1 - (x2 if alpha == 1 else alpha * x2)


def in_long_double(statistic):
    """In float64, NumPy's variance of equal values is the square of its mean's rounding error."""
    return lambda x, **options: statistic(x.astype(np.longdouble), **options)


def norm(x, axis=None, keepdims=False, p=2.0):
    return np.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=p)


def logsumexp(x, axis=None, keepdims=False):
    greatest = np.max(x, axis, keepdims=True, initial=-np.inf)
    greatest = np.where(np.isfinite(greatest), greatest, 0)
    total = greatest + np.log(np.sum(np.exp(x - greatest), axis, keepdims=True))
    return total if keepdims else np.squeeze(total, axis)


def log_softmax(x, axis=-1):
    shifted = x - np.max(x, axis, keepdims=True, initial=-np.inf)
    return shifted - logsumexp(shifted, axis, keepdims=True)


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def argsort(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, stable=True)
    # Read backward, the order of the mirror image has its ties first to last.
    backward = np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    return x.shape[axis] - 1 - backward


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def argtopk(x, k, axis=-1, largest=True):
    order = argsort(x, axis, largest)
    if k > x.shape[axis]:
        raise ValueError(k)
    return sliced(order, axis, stop=k)


def topk(x, k, axis=-1, largest=True):
    return np.take_along_axis(x, argtopk(x, k, axis, largest), axis)


def top_k(x, **options):
    return [topk(x, **options), argtopk(x, **options)]


def assign(x, value, key):
    x = x.copy()
    x[key] = value
    return x


def sliced(x, axis=0, start=None, stop=None, step=1):
    return np.take(x, np.arange(x.shape[axis])[start:stop:step], axis)


def split(x, sections=None, indices=None, axis=0):
    return np.split(x, indices or sections, axis)


def pad(x, pad_width, mode="constant", value=0):
    widths = np.reshape(pad_width, (-1, 2)) if len(pad_width) > 2 else pad_width
    options = {"constant_values": value} if mode == "constant" else {}
    return np.pad(x, widths, mode, **options) if x.ndim else x


def addmm(c, a, b, beta=1, alpha=1):
    return beta * c + alpha * (a @ b)


def bilinear(x):
    factor = np.ceil(x.shape[3] / 2)
    center = (2 * factor - 1 - factor % 2) / (2 * factor)
    rows, columns = (1 - abs(np.arange(size) / factor - center) for size in x.shape[2:])
    return np.broadcast_to(np.outer(rows, columns), x.shape)


def reduced_loss(losses, reduction, count):
    if reduction == "none":
        return losses
    return losses.sum() / (count if reduction == "mean" else 1)


def cross_entropy(logits, labels, reduction="mean", ignore_index=None):
    counts = labels != ignore_index
    losses = -np.take_along_axis(log_softmax(logits), labels[..., None], -1)[..., 0]
    return reduced_loss(np.where(counts, losses, 0), reduction, counts.sum())


def mse_loss(x, target, reduction="mean"):
    return reduced_loss(np.square(x - target), reduction, x.size)


def layer_norm(x, weight, bias, eps=1e-5):
    centered = x - x.mean(-1, keepdims=True)
    return centered / np.sqrt(x.var(-1, keepdims=True) + eps) * weight + bias
