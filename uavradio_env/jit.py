"""How this project compiles functions with numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(**options)(function)


def inlined(function: Function) -> Function:
    """For small helpers in a kernel's inner loop, where a call would cost more than their work."""
    return numba.njit(forceinline=True, error_model="numpy")(function)
