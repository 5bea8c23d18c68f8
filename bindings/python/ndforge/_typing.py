"""The types of arguments, and of the engine's handles."""

from collections.abc import Sequence
from typing import Any, NewType, Protocol, SupportsComplex, TypeVar
from typing import SupportsFloat as SupportsFloat
from typing import SupportsIndex as SupportsIndex


class Tensor(Protocol):
    """An array of ours, or of any library that speaks DLPack."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...


Out = TypeVar("Out", bound=Tensor)
Number = complex | SupportsFloat | SupportsComplex
Operand = Tensor | Number
Tensors = Sequence[Tensor]
Index = object
Indices = Tensor | Sequence[Any]
Integers = SupportsIndex | Sequence[SupportsIndex]
# Other libraries' dtypes and devices are taken too, and naming them would mean importing them.
DTypeLike = object
DeviceLike = object

# Each is a capsule, which frees the engine's object when it dies.
CheckpointHandle = NewType("CheckpointHandle", object)
InitRulesHandle = NewType("InitRulesHandle", object)
OptimizerHandle = NewType("OptimizerHandle", object)
PlanHandle = NewType("PlanHandle", object)
