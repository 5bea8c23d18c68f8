"""Gradients as values, which can be differentiated in turn."""

from collections.abc import Iterable, Mapping, Sequence

from . import _core, _ops
from ._convert import asarray
from ._core import Array
from ._typing import Tensor

__all__ = ["grad"]

_Weights = Tensor | float | None


def grad(
    outputs: Array | Iterable[Array],
    inputs: Array | Iterable[Array],
    grad_outputs: _Weights | Sequence[_Weights] = None,
    create_graph: bool = False,
    *,
    retain_graph: bool | None = None,
) -> tuple[Array, ...]:
    """The gradient of the outputs' weighted sum for each input. No leaf's `grad` changes.

    Args:
        outputs: The arrays to differentiate.
        inputs: Arrays that require a gradient, and on which the outputs depend.
        grad_outputs: Weights for each output's elements. An output of one element needs none.
        create_graph: Whether to record the gradients, so that they can be differentiated in turn.
        retain_graph: Whether to keep the saved values. By default, as `create_graph`.
    """
    heads = _arrays(outputs, "outputs")
    if grad_outputs is None:
        grad_outputs = [None] * len(heads)
    given = grad_outputs if isinstance(grad_outputs, Sequence) else [grad_outputs]
    if len(given) != len(heads):
        raise ValueError(f"there are {len(heads)} outputs, but {len(given)} grad_outputs")
    weights = tuple(map(_weights_of, heads, given))
    retains = create_graph if retain_graph is None else retain_graph
    variables = _arrays(inputs, "inputs")
    return tuple(_core.NDFGrad(heads, weights, variables, bool(create_graph), bool(retains)))


def _weights_of(output: Array, given: object) -> Array | None:
    if given is None:
        return None
    if isinstance(given, int | float):
        return _ops.full_like(output, given)
    if not hasattr(given, "__dlpack__"):
        raise TypeError(f"grad must be an array or None, not {type(given).__name__}")
    return asarray(given)


def _arrays(given: Array | Iterable[Array], name: str) -> tuple[Array, ...]:
    if isinstance(given, Array):
        return (given,)
    if isinstance(given, Mapping):
        raise TypeError(f"{name} must be an array or a sequence of them; pass a mapping's values()")
    arrays = tuple(given) if isinstance(given, Iterable) else (given,)
    for array in arrays:
        if not isinstance(array, Array):
            raise TypeError(f"{name} must be ndforge's arrays, not {type(array).__name__}")
    return arrays
