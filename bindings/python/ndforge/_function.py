"""Functions that bring their own gradient."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._convert import asarray
from ._core import Array
from ._grad_mode import is_grad_enabled, no_grad


class Context:
    """What one call of a `Function` keeps for its gradient. It takes any attribute too.

    Attributes:
        needs_input_grad: For each argument, whether its gradient is wanted.
        saved_tensors: What `save_for_backward` was given.
    """

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()

    def save_for_backward(self, *arrays: Array | None) -> None:
        """Keeps arrays for `backward`, which fails if one of them is overwritten first."""
        for array in arrays:
            if not isinstance(array, Array | None):
                raise TypeError(
                    f"save_for_backward takes arrays or None, not {type(array).__name__}; keep "
                    "other values as attributes"
                )
        self.saved_tensors = arrays


class Function:
    """A function with its own gradient, as in PyTorch. Call a subclass by `apply`.

    A subclass has two static methods. `forward(ctx, *args)` gives an array or a tuple of them, and
    is not recorded. `backward(ctx, *grads)` takes a gradient for each, and gives a gradient or None
    for each argument. If it computes with ops, it has derivatives of its own.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    @classmethod
    def apply(cls, *args: Any) -> Any:
        """Runs `forward`, and records the call if an argument requires a gradient."""
        if not (hasattr(cls, "forward") and hasattr(cls, "backward")) or hasattr(
            cls, "setup_context"
        ):
            raise TypeError(f"{cls.__name__} needs forward(ctx, ...) and backward(ctx, ...) alone")
        for arg in args:
            if _hides_gradient(arg):
                raise TypeError(
                    f"{cls.__name__}: an array in a {type(arg).__name__} would get no gradient; "
                    "pass it as an argument of its own"
                )
        records = is_grad_enabled()
        context = Context(tuple(records and _requires_grad(arg) for arg in args))
        with no_grad():
            given = cls.forward(context, *args)
        is_one = not isinstance(given, tuple | list)
        outputs = [given] if is_one else given
        backward = _Backward(cls, context, args)
        results = _core.record_function(
            cls.__name__,
            tuple(arg for arg in args if isinstance(arg, Array)),
            tuple(_array(output, f"{cls.__name__}.forward") for output in outputs),
            tuple(array for array in _kept(context) if array is not None),
            backward,
        )
        return results[0] if is_one else tuple(results)


class _Backward:
    """Between the engine, which knows only the arrays, and a `Function`'s `backward`."""

    def __init__(self, function: type[Function], context: Context, args: tuple[Any, ...]) -> None:
        self._function = function
        self._is_array = [isinstance(arg, Array) for arg in args]
        self._is_saved = [array is not None for array in context.saved_tensors]
        # The engine holds the arrays, so that it guards them and they form no cycle.
        self._attributes = vars(context) | {"saved_tensors": ()}
        self._array_names = [name for name, x in vars(context).items() if isinstance(x, Array)]
        for name in self._array_names:
            del self._attributes[name]

    def __call__(
        self, grads: list[Array], saved: list[Array], needs_grad: tuple[bool, ...]
    ) -> tuple[Array | None, ...]:
        arrays, flags = iter(saved), iter(needs_grad)
        context = Context(())
        vars(context).update(self._attributes)
        context.saved_tensors = tuple(next(arrays) if kept else None for kept in self._is_saved)
        vars(context).update(zip(self._array_names, arrays, strict=True))
        context.needs_input_grad = tuple(is_array and next(flags) for is_array in self._is_array)

        given = self._function.backward(context, *grads)
        results = given if isinstance(given, tuple | list) else [given]
        name, count = f"{self._function.__name__}.backward", len(self._is_array)
        # Those past the arguments are for optional ones that were left out.
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise ValueError(f"{name} gave {len(results)} gradients for {count} arguments")
        for position, is_array in enumerate(self._is_array):
            if not is_array and results[position] is not None:
                raise ValueError(
                    f"{name} gave a gradient for argument {position}, which is no array"
                )
        return tuple(
            None if result is None else _array(result, name)
            for result, is_array in zip(results, self._is_array, strict=False)
            if is_array
        )


def _kept(context: Context) -> list[Array | None]:
    return [*context.saved_tensors, *(x for x in vars(context).values() if isinstance(x, Array))]


def _requires_grad(arg: object) -> bool:
    return isinstance(arg, Array) and arg.requires_grad


def _hides_gradient(arg: object) -> bool:
    items = arg.values() if isinstance(arg, dict) else arg if isinstance(arg, list | tuple) else ()
    return any(_requires_grad(item) or _hides_gradient(item) for item in items)


def _array(value: object, source: str) -> Array:
    if isinstance(value, Array):
        return value
    if not hasattr(value, "dtype"):
        raise TypeError(f"{source} must give arrays, not {type(value).__name__}")
    return asarray(value)
