"""What the generated classes of ndforge.optim share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from . import _ops
from ._core import Array
from ._typing import Tensor


class Optimizer:
    """Updates parameters in place. They may be another library's tensors.

    Attributes:
        params: The parameters.
        settings: The learning rate and the rest, which may be changed between steps. Each is
            also an attribute, such as `lr`.
        state: What `create_state` gave for each parameter.
    """

    _update: ClassVar[Callable[..., None]]
    _create_state: ClassVar[Callable[..., Array | None]]
    _state_settings: ClassVar[tuple[str, ...]]

    def __init__(self, params: Iterable[Tensor], **settings: Any) -> None:
        if hasattr(params, "__dlpack__"):
            raise TypeError("params must be a list of arrays, not one array")
        self.params = list(params)
        self.settings = settings
        # A step on nothing, so that bad settings fail here.
        nothing = _ops.empty(0)
        type(self)._update(nothing, nothing, self.create_state(nothing), **settings)
        self.state = [self.create_state(weight) for weight in self.params]

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("settings", ()):
            return self.settings[name]
        raise AttributeError(f"{type(self).__name__} has no attribute or setting {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("settings", ()):
            self.settings[name] = value
        else:
            super().__setattr__(name, value)

    def create_state(self, weight: Tensor) -> Array | None:
        """What the optimizer keeps for a weight between steps, if anything."""
        settings = {name: self.settings[name] for name in self._state_settings}
        return type(self)._create_state(weight, **settings)

    def step(self, grads: Sequence[Tensor | None]) -> None:
        """Takes one step, given a gradient for each parameter. None skips that parameter."""
        if len(grads) != len(self.params):
            raise ValueError(f"there are {len(self.params)} parameters, but {len(grads)} gradients")
        for index, (weight, grad) in enumerate(zip(self.params, grads, strict=True)):
            if grad is None:
                continue
            if self.state[index] is None:  # The settings may have changed to need some.
                self.state[index] = self.create_state(weight)
            type(self)._update(weight, grad, self.state[index], **self.settings)
