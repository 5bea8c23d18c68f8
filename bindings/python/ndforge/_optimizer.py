"""What the generated classes of ndforge.optim share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from . import _core
from ._core import Array
from ._mappings import unzipped
from ._typing import OptimizerHandle, Tensor

Parameters = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Mapping[str, Tensor]
Groups = Iterable[Mapping[str, Any]]

_EVERY_GROUP = -1
_ATTRIBUTES = ("params", "param_groups")


def _engine_settings(name: str, value: Any) -> dict[str, Any]:
    """The engine has two settings for PyTorch's one pair."""
    if name != "betas":
        return {name: value}
    if not isinstance(value, Sequence) or len(value) != 2:
        raise TypeError(f"betas must be a pair of numbers, not {value!r}")
    return {"beta1": value[0], "beta2": value[1]}


def _get(engine: OptimizerHandle, group: int, name: str) -> Any:
    if name == "betas":
        return _get(engine, group, "beta1"), _get(engine, group, "beta2")
    return _core.NDFOptimizerGetSetting(engine, group, name)


def _set(engine: OptimizerHandle, group: int, name: str, value: Any) -> None:
    settings = _engine_settings(name, value)
    if name == "betas":
        # Tried on an empty optimizer first, so that a refusal leaves both as they were.
        trial = _core.NDFOptimizerCreate()
        _core.NDFOptimizerAddGroup(trial, "optim.adam", {"lr": None, **settings}, None, ())
    for setting, part in settings.items():
        _core.NDFOptimizerSetSetting(engine, group, setting, part)


def _listed(params: Any) -> list[Any]:
    if hasattr(params, "__dlpack__"):
        raise TypeError("params must be a list of arrays, not one array")
    if isinstance(params, set | frozenset):
        raise TypeError("params must not be a set, whose order differs from run to run")
    return list(params.items() if isinstance(params, Mapping) else params)


class ParamGroup(Mapping[str, Any]):
    """A group's "params" and settings. Assign to a setting to change it: `group["lr"] = 0.1`."""

    def __init__(
        self, engine: OptimizerHandle, index: int, names: Iterable[str], params: Iterable[Tensor]
    ) -> None:
        self._engine, self._index = engine, index
        self._names, self._params = tuple(names), tuple(params)

    def __iter__(self) -> Iterator[str]:
        return iter(("params", *self._names))

    def __len__(self) -> int:
        return 1 + len(self._names)

    def __getitem__(self, name: str) -> Any:
        if name == "params":
            return self._params
        if name not in self._names:
            raise KeyError(name)
        return _get(self._engine, self._index, name)

    def __setitem__(self, name: str, value: Any) -> None:
        _set(self._engine, self._index, name, value)

    def __repr__(self) -> str:
        settings = "".join(f", {name}={self[name]!r}" for name in self._names)
        return f"ParamGroup({len(self._params)} params{settings})"


class Optimizer:
    """Updates parameters in place. They may be another library's tensors.

    `params` holds arrays, or names with arrays, or groups as `add_param_group` takes them. Each
    setting, such as `lr`, is an attribute: assigning to it changes every group's, and reading it
    is an error if the groups differ.

    Attributes:
        params: Every parameter, in the order given.
        param_groups: The groups, whose settings can be changed one by one.
    """

    op_name: ClassVar[str]
    _update: ClassVar[Callable[..., None]]
    _create_state: ClassVar[Callable[..., Array | None]]
    _state_settings: ClassVar[tuple[str, ...]]

    def __init__(self, params: Parameters | Groups, **settings: Any) -> None:
        items = _listed(params)
        if not items:
            raise ValueError("params is empty")
        self.params: tuple[Tensor, ...] = ()
        self.param_groups: tuple[ParamGroup, ...] = ()
        self._engine = _core.NDFOptimizerCreate()
        self._has_foreign_params = False
        self._defaults = settings
        for group in items if isinstance(items[0], Mapping) else [{"params": items}]:
            self.add_param_group(group)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_defaults", ()):
            return _get(self._engine, _EVERY_GROUP, name)
        raise AttributeError(f"{type(self).__name__} has no attribute or setting {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self).get("_defaults", ()):
            # A misspelled setting must not pass silently. A user's subclass may add attributes.
            is_ours = "op_name" in vars(type(self))
            if is_ours and not name.startswith("_") and name not in (*_ATTRIBUTES, *dir(self)):
                known = ", ".join(self._defaults)
                raise AttributeError(f"{type(self).__name__} has no setting {name!r}, only {known}")
            return super().__setattr__(name, value)
        _set(self._engine, _EVERY_GROUP, name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.param_groups))})"

    def add_param_group(self, group: Mapping[str, Any]) -> None:
        """Adds `group["params"]`. Its other items override the constructor's settings."""
        if not isinstance(group, Mapping) or "params" not in group:
            raise TypeError('a group must be a dict with the key "params"')
        if strays := [name for name in group if name != "params" and name not in self._defaults]:
            raise TypeError(f"{type(self).__name__} has no setting {strays[0]!r}")
        settings: dict[str, Any] = {}
        for name, default in self._defaults.items():
            settings |= _engine_settings(name, group.get(name, default))
        given = group["params"]
        items = [given] if hasattr(given, "__dlpack__") else _listed(given)
        names, params = None, tuple(items)
        if items and all(isinstance(item, tuple) and len(item) == 2 for item in items):
            names, params = zip(*items, strict=True)
        for position, param in enumerate(params):
            if getattr(param, "grad_fn", None) is not None:
                raise ValueError(
                    f"parameter {names[position] if names else position!r} is computed from "
                    "another tensor and not a leaf, so it never gets a gradient"
                )

        # PyTorch may move a parameter, so its memory is not held, but borrowed again by each step.
        _core.NDFOptimizerAddGroup(self._engine, self.op_name, settings, names, params)
        index = len(self.param_groups)
        self.param_groups += (ParamGroup(self._engine, index, self._defaults, params),)
        self.params += params
        self._has_foreign_params |= not all(isinstance(param, Array) for param in params)

    def step(self, grads: Iterable[Tensor | None] | None = None) -> None:
        """Updates each parameter that has a gradient, or none of them if any is unfit.

        Args:
            grads: One for each of `params`, in place of its `grad`. None skips a parameter.
        """
        if grads is None and not self._has_foreign_params:
            return _core.NDFOptimizerStep(self._engine, None, None)
        if hasattr(grads, "__dlpack__") or callable(grads):
            raise TypeError(f"grads must be a list of arrays, not {type(grads).__name__}")
        given = tuple(map(_own_gradient, self.params) if grads is None else grads)
        if len(given) != len(self.params):
            raise ValueError(f"there are {len(self.params)} parameters, but {len(given)} gradients")
        is_frozen = grads is None and all(grad is None for grad in given)
        if is_frozen and not any(getattr(param, "requires_grad", True) for param in self.params):
            # It says that nothing can be trained.
            return _core.NDFOptimizerStep(self._engine, None, None)
        weights = None
        if self._has_foreign_params:
            # One that is skipped must not count as written.
            weights = [None if g is None else p for p, g in zip(self.params, given, strict=True)]
        _core.NDFOptimizerStep(self._engine, weights, given)

    def zero_grad(self) -> None:
        """Sets each parameter's `grad` to None."""
        _core.NDFOptimizerZeroGrad(self._engine)
        if self._has_foreign_params:
            for param in self.params:
                if getattr(param, "grad", None) is not None:
                    param.grad = None  # type: ignore[attr-defined]

    def state_dict(self) -> dict[str, Array]:
        """The settings, step counts and state, as arrays that later steps leave as they are.

        Every name starts with "optimizer.", so they can share a file with the weights.
        """
        return _core.NDFOptimizerGetState(self._engine)

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Copies in what `state_dict` gave. Names without its prefix are ignored."""
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict, such as load gives, not {type(state).__name__}")
        _core.NDFOptimizerSetState(self._engine, *unzipped(state))

    def create_state(self, weight: Tensor) -> Array | None:
        """What `update` needs to keep for a weight, if anything. `step` makes its own."""
        settings = {name: self.param_groups[0][name] for name in self._state_settings}
        return type(self)._create_state(weight, **settings)

    def update(
        self, weight: Tensor, grad: Tensor, state: Tensor | None = None, step: int | None = None
    ) -> None:
        """Steps any one weight with the first group's settings, and state that the caller keeps.

        `step` is the number of this step, from 1. It is required if the formula depends on it.
        """
        settings: dict[str, Any] = {}
        for name in self._defaults:
            settings |= _engine_settings(name, self.param_groups[0][name])
        type(self)._update(weight, grad, state, step=step, **settings)


def _own_gradient(param: Any) -> Any:
    if isinstance(param, Array) and not param.requires_grad:
        return None
    try:
        return param.grad
    except AttributeError:
        kind = type(param).__name__
        raise TypeError(f"a parameter of type {kind} has no grad; use step(grads)") from None
