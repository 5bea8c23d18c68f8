"""What the generated classes of ndforge.init share."""

from _thread import RLock  # Importing `threading` would slow our own import.
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from . import _core
from ._core import Generator
from ._mappings import checked, unzipped
from ._shard import Shard
from ._typing import Out, Tensor

_Self = TypeVar("_Self", bound="Initializer")


class Initializer:
    """Settings for filling a weight. Call it with one: `Xavier()(weight)`."""

    op_name: ClassVar[str]
    _fill: ClassVar[Callable[..., Any]]
    _lone_argument_error: ClassVar[str]

    def __new__(cls: type[_Self], *settings: Any, **named: Any) -> _Self:
        is_lone_number = len(settings) == 1 and not named and not isinstance(settings[0], str)
        # A user's subclass has arguments of its own.
        if is_lone_number and (error := vars(cls).get("_lone_argument_error")):
            raise TypeError(error)
        return super().__new__(cls)

    def __init__(self, **settings: object) -> None:
        self._settings = settings
        self._values = tuple(settings.values())
        _core.prepare(self.op_name, settings)  # So that bad settings fail here.

    def __call__(
        self, weight: Out, generator: Generator | None = None, shard: Shard | None = None
    ) -> Out:
        """Fills an array, or another library's tensor, in place, and returns it.

        With `shard`, `weight` is that part of a larger weight, and gets the values it has there.
        """
        type(self)._fill(*self._values, generator, shard, out=weight)
        return weight

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings.items())
        return f"{type(self).__name__}({settings})"


def _parts(initializer: Initializer) -> tuple[str, tuple[object, ...]]:
    if not isinstance(initializer, Initializer):
        raise TypeError(f"expected an initializer such as Xavier(), not {initializer!r}")
    return initializer.op_name, initializer._values


class Rules:
    """Chooses an initializer for each parameter by its name.

    The patterns come first, in order, and then MXNet's conventions for names that end in weight,
    bias, gamma, beta, moving_mean and moving_var. A 1-d weight needs a pattern.

    Args:
        weight: The initializer for weights of two or more dimensions. By default `Xavier()`.
        patterns: Initializers by pattern, as for `add`.
    """

    def __init__(
        self, weight: Initializer | None = None, patterns: Mapping[str, Initializer] | None = None
    ) -> None:
        self._rules = _core.NDFInitRulesCreate(None if weight is None else _parts(weight))
        # The engine's rules must not change while a call that has released the GIL reads them.
        self._lock = RLock()
        self._readers = 0
        for pattern, initializer in checked(patterns or {}, "patterns", "initializers").items():
            self.add(pattern, initializer)

    def add(self, pattern: str, initializer: Initializer) -> None:
        """Adds a pattern for whole names. `*` is any run of characters, and `?` any one."""
        parts = _parts(initializer)
        with self._lock:
            if self._readers:
                raise RuntimeError("cannot add a pattern while the rules are being applied")
            _core.NDFInitRulesAdd(self._rules, pattern, parts)

    def choose(self, name: str, ndim: int) -> str:
        """The op, such as "init.xavier", that a parameter of this name and rank would get."""
        return _core.NDFInitRulesChoose(self._rules, name, ndim)

    def apply(
        self,
        parameters: Mapping[str, Tensor],
        generator: Generator | None = None,
        shards: Mapping[str, Shard] | None = None,
        *,
        partial: bool = False,
    ) -> None:
        """Checks every parameter, then fills each from `generator.named(name)`.

        With no generator, the seed comes from one draw of the default one. `shards` places the
        tensors that are only a part of their parameter. A pattern that matches no name is an error,
        unless `partial` says that these parameters are only part of a model.

        A tensor that is given under several names is filled once, from the generator of the last.
        A pattern on any of them applies, and patterns that disagree are an error.
        """
        parameters = checked(parameters, "parameters", "arrays")
        shards = checked(shards or {}, "shards", "shards")
        if strays := [name for name in shards if name not in parameters]:
            raise ValueError(f"shards names {strays[0]!r}, which is not among the parameters")
        names, tensors = unzipped(parameters)
        places = [shards.get(name) for name in names] if shards else None
        self._apply(names, tensors, places, generator, _core.NDF_INIT_PARTIAL if partial else 0)

    def _describe(self, name: str, initializer: Initializer | None, groups: int) -> None:
        """As NDFInitRulesDescribe, for rules that no other thread has."""
        parts = None if initializer is None else _parts(initializer)
        _core.NDFInitRulesDescribe(self._rules, name, parts, groups)

    def _apply(
        self,
        names: Sequence[str],
        tensors: Sequence[Tensor],
        shards: Sequence[Shard | None] | None,
        generator: Generator | None,
        flags: int,
    ) -> None:
        with self._lock:
            self._readers += 1
        try:
            _core.NDFInitRulesApplyWith(self._rules, names, tensors, shards, generator, flags, None)
        finally:
            with self._lock:
                self._readers -= 1
