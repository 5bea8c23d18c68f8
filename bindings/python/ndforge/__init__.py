"""A small, fast tensor engine. Same seed, same bits: on every device, thread count and language."""

from . import _library as _library

# isort: split
from . import _core, _methods
from . import init as init
from . import nn as nn
from . import optim as optim
from . import random as random
from ._checkpoint import *  # noqa: F403
from ._convert import *  # noqa: F403
from ._core import Array as Array
from ._core import Generator as Generator
from ._dtype import *  # noqa: F403
from ._function import Function as Function
from ._grad_mode import *  # noqa: F403
from ._gradients import *  # noqa: F403
from ._ops import *  # noqa: F403
from ._overloads import *  # noqa: F403
from ._plan import Plan as Plan
from ._prepared import *  # noqa: F403
from ._queries import *  # noqa: F403
from ._settings import *  # noqa: F403
from ._shard import Shard as Shard
from .random import normal_like as normal_like
from .random import uniform_like as uniform_like

__version__ = _core.NDFGetVersion()

_methods.attach()
