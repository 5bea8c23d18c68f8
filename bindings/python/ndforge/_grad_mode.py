"""Turning the recording of ops off and on. Each thread has its own setting, at first on."""

import functools
import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from . import _core

__all__ = ["enable_grad", "is_grad_enabled", "no_grad"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether this thread records ops on arrays that require a gradient."""
    return _core.NDFGetGradEnabled() != 0


class _GradMode:
    _is_enabled: bool

    def __init__(self) -> None:
        self._previous: list[int] = []

    def __enter__(self) -> None:
        self._previous.append(_core.NDFSetGradEnabled(self._is_enabled))

    def __exit__(self, *error: object) -> None:
        _core.NDFSetGradEnabled(self._previous.pop())

    def __call__(self, function: _Function) -> _Function:
        import inspect  # It would double the time that importing ndforge takes.

        if inspect.isasyncgenfunction(function):
            raise TypeError(f"{type(self).__name__} cannot decorate an asynchronous generator")

        def call(*args: Any, **options: Any) -> Any:
            with type(self)():
                return function(*args, **options)

        def generate(*args: Any, **options: Any) -> Any:
            return (yield from _in_steps(function(*args, **options), self._is_enabled))

        async def await_call(*args: Any, **options: Any) -> Any:
            return await types.coroutine(_in_steps)(function(*args, **options), self._is_enabled)

        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = await_call
        return cast(_Function, functools.wraps(function)(wrapper))


class no_grad(_GradMode):
    """A context manager and decorator, inside which ops are not recorded.

    A `with` block must not span an `await` or a `yield`, where other code of this thread runs.
    Decorate the coroutine or generator instead: the setting then holds only while it is running.
    """

    _is_enabled = False


class enable_grad(_GradMode):
    """The opposite of `no_grad`, for use inside it."""

    _is_enabled = True


def _in_steps(body: Any, is_enabled: int) -> Generator[Any, Any, Any]:
    """Drives a generator or coroutine, which keeps its own setting from one step to the next."""
    resume, message = body.send, None
    while True:
        outside = _core.NDFSetGradEnabled(is_enabled)
        try:
            item = resume(message)
        except StopIteration as stop:
            return stop.value
        finally:
            is_enabled = _core.NDFSetGradEnabled(outside)
        try:
            resume, message = body.send, (yield item)
        except BaseException as error:
            resume, message = body.throw, error
