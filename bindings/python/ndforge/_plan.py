"""Initialization plans: declare now, allocate later."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec

from . import _core, init
from ._core import Array
from ._dtype import DType
from ._initializer import Initializer
from ._mappings import checked, metadata_lists, unzipped
from ._ops import empty
from ._typing import DeviceLike, DTypeLike, Integers, Number, PlanHandle, SupportsFloat, Tensor

Progress = Callable[[int, int], object]

_Arguments = ParamSpec("_Arguments")
_LONE_SCALE = (
    "a lone argument would be scale, which is divided by the fan-in, but in PyTorch it is the "
    "gain or the slope; write scale=..."
)


def _no_lone_argument(
    error: str,
) -> Callable[[Callable[_Arguments, "Plan"]], Callable[_Arguments, "Plan"]]:
    """Makes a method refuse one unnamed setting."""

    def decorate(method: Callable[_Arguments, "Plan"]) -> Callable[_Arguments, "Plan"]:
        @functools.wraps(method)
        def guarded(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> "Plan":
            if len(arguments[1:]) == 1 and not named:
                raise TypeError(error)
            return method(*arguments, **named)

        return guarded

    return decorate


class Parameter(NamedTuple):
    """What a plan knows of a parameter."""

    shape: tuple[int, ...]
    dtype: DType


class Declaration:
    """A parameter or a pattern that awaits its filler. Each method returns the plan.

    A setting that is left out, or None, takes the default that docs/plans.md gives. A lone number
    that other libraries would read differently, as in `normal(0.02)`, must be named.
    """

    def __init__(self, plan: "Plan", attach: Callable[[str, dict[str, object]], None]) -> None:
        self._plan = plan
        self._attach = attach

    def fill(self, type: str | Initializer, **settings: object) -> "Plan":
        """Any filler: a type such as "truncated_normal" in any letter case, or an initializer."""
        if isinstance(type, Initializer):
            self._attach(type.op_name, type._settings | settings)
        else:
            self._attach(type, settings)
        return self._plan

    def constant(self, value: Number | None = None) -> "Plan":
        """One value everywhere."""
        return self.fill("constant", value=value)

    @_no_lone_argument(init.Uniform._lone_argument_error)
    def uniform(
        self, low: SupportsFloat | None = None, high: SupportsFloat | None = None
    ) -> "Plan":
        """Uniform on `[low, high)`."""
        return self.fill("uniform", low=low, high=high)

    @_no_lone_argument(init.Normal._lone_argument_error)
    def normal(
        self, loc: SupportsFloat | None = None, scale: SupportsFloat | None = None
    ) -> "Plan":
        """Normal with mean `loc` and standard deviation `scale`."""
        return self.fill("normal", loc=loc, scale=scale)

    @_no_lone_argument(_LONE_SCALE)
    def xavier(self, scale: SupportsFloat | None = None, **settings: object) -> "Plan":
        """Uniform within `sqrt(scale / fan_in)` of 0."""
        return self.fill("xavier", scale=scale, **settings)

    @_no_lone_argument(_LONE_SCALE)
    def msra(self, scale: SupportsFloat | None = None, **settings: object) -> "Plan":
        """Normal with standard deviation `sqrt(scale / fan_in)`."""
        return self.fill("msra", scale=scale, **settings)


class Plan:
    """A seed, parameters that have no memory yet, and how to fill them.

    A parameter's bytes depend only on the seed and on its name, shape, dtype and filler.

    Args:
        seed: From 0 to 2**64 - 1.
        partial: Whether it declares only part of a model. If not, materializing or saving it is an
            error while a rule matches no parameter.
    """

    def __init__(self, seed: int, *, partial: bool = False) -> None:
        self._plan = _core.NDFPlanCreate(seed)
        if partial:
            _core.NDFPlanSetPartial(self._plan, True)
        self._unfilled: set[str] = set()

    @property
    def seed(self) -> int:
        """Each parameter draws from `Generator(seed).named(name)`."""
        return _core.NDFPlanGetSeed(self._plan)

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The shape and dtype of each, in order of declaration."""
        names = _core.NDFPlanListParameters(self._plan)
        return {name: Parameter(*_core.NDFPlanGetParameter(self._plan, name)) for name in names}

    def variable(self, name: str, shape: Integers, dtype: DTypeLike = None) -> Declaration:
        """Declares a parameter. Unless it is given a filler, the first matching rule fills it."""
        _core.NDFPlanDeclare(self._plan, name, shape, dtype)
        return Declaration(self, functools.partial(self._set_filler, name))

    def rule(self, pattern: str) -> Declaration:
        """Starts a rule for whole names. `*` is any run of characters, and `?` any one.

        Until the result is given a filler, the plan can be neither materialized nor saved.
        """
        if not isinstance(pattern, str):
            raise TypeError(f"pattern must be a str, not {type(pattern).__name__}")
        self._unfilled.add(pattern)
        return Declaration(self, functools.partial(self._add_rule, pattern))

    def materialize(
        self,
        name: str,
        device: DeviceLike = None,
        *,
        offset: Integers | None = None,
        shape: Integers | None = None,
    ) -> Array:
        """Creates one parameter, or the shard of it that has this offset and shape."""
        full_shape, dtype = _core.NDFPlanGetParameter(self._plan, name)
        array = empty(full_shape if shape is None else shape, dtype, device)
        _core.NDFPlanMaterialize(self._finished(), (name,), (array,), (offset,), None)
        return array

    def materialize_all(
        self, device: DeviceLike = None, *, progress: Progress | None = None
    ) -> dict[str, Array]:
        """Creates every parameter. `progress` is as for `materialize_into`."""
        arrays = {name: empty(*layout, device) for name, layout in self.parameters.items()}
        self.materialize_into(arrays, progress=progress)
        return arrays

    def materialize_into(
        self,
        tensors: Mapping[str, Tensor],
        offsets: Mapping[str, Integers] | None = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Checks every tensor, then fills each with the parameter of its name.

        Args:
            tensors: Our arrays or another library's, on any devices.
            offsets: For each tensor that is a shard, where in the parameter it starts.
            progress: Gets the bytes filled so far and in all, before the first tensor and after
                each. It cancels by raising, which leaves each tensor complete or untouched.
        """
        tensors = checked(tensors, "tensors", "arrays")
        offsets = checked(offsets or {}, "offsets", "offsets")
        if strays := [name for name in offsets if name not in tensors]:
            raise ValueError(f"{strays[0]!r} has an offset but no tensor")
        names, targets = unzipped(tensors)
        starts = [offsets.get(name) for name in names]
        _core.NDFPlanMaterialize(self._finished(), names, targets, starts, progress)

    def materialize_to_file(
        self,
        path: str | os.PathLike[str],
        metadata: Mapping[str, str] | None = None,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Saves every parameter in a .safetensors file, with memory for the largest one only.

        `progress` is as for `materialize_into`. Cancelling leaves any old file as it was.
        """
        _core.NDFPlanMaterializeToFile(self._finished(), path, *metadata_lists(metadata), progress)

    def to_json(self) -> str:
        """The text that `save` writes."""
        return _core.NDFPlanToJson(self._finished())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the plan as JSON, replacing any file atomically."""
        _core.NDFPlanSave(self._finished(), path)

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        """Reads what `to_json` gave, in any language."""
        return cls._wrap(_core.NDFPlanFromJson(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Plan":
        """Reads what `save` wrote, in any language."""
        return cls._wrap(_core.NDFPlanLoad(path))

    @classmethod
    def _wrap(cls, native: PlanHandle) -> "Plan":
        plan = cls.__new__(cls)
        plan._plan, plan._unfilled = native, set()
        return plan

    def _set_filler(self, name: str, type: str, settings: dict[str, object]) -> None:
        _core.NDFPlanSetFiller(self._plan, name, type, *unzipped(settings))

    def _add_rule(self, pattern: str, type: str, settings: dict[str, object]) -> None:
        self._unfilled.discard(pattern)  # Even if it is refused, since that is not silent.
        _core.NDFPlanAddRule(self._plan, pattern, type, *unzipped(settings))

    def _finished(self) -> PlanHandle:
        if unfilled := sorted(self._unfilled):
            raise ValueError(
                f"the rule {unfilled[0]!r} has no filler; give it one, as in "
                f"plan.rule({unfilled[0]!r}).constant(0)"
            )
        return self._plan

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return (
            f"<Plan of {len(_core.NDFPlanListParameters(self._plan))} parameters, seed {self.seed}>"
        )
