"""How Numba's peers are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# A reduction is cut into this many parts, each with a result of its own.
PARTS = 64


def parallel(function: Function) -> Function:
    compiled: Function = numba.njit(parallel=True, fastmath=True, error_model="numpy")(function)
    return compiled


def inline(function: Function) -> Function:
    compiled: Function = numba.njit(inline="always", fastmath=True, error_model="numpy")(function)
    return compiled
