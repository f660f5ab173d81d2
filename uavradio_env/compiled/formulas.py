"""Formulas that are written once, for a kernel's numbers and for torch's tensors alike.

A formula uses arithmetic, other formulas and the functions here. Its constants must be `f32`, or a
kernel would go on in float64.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from uavradio_env.compiled.jit import INLINING, Function

f32 = np.float32
ZERO, ONE = f32(0), f32(1)


def formula(function: Function) -> Function:
    """A kernel inlines the function, and Python calls it as it is."""
    function.is_compiled = True  # type: ignore[attr-defined]
    return register_jitable(**INLINING)(function)


def for_numbers(of_numbers: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a function of tensors the form that a kernel uses in its place."""

    def register(function: Function) -> Function:
        overload(function, jit_options=INLINING)(wraps(of_numbers)(lambda *types: of_numbers))
        function.is_compiled = True  # type: ignore[attr-defined]
        return function

    return register


@for_numbers(lambda value, least: value if value > least else least)
def at_least(value: Any, least: Any) -> Any:
    return value.clamp(min=least)


@for_numbers(lambda value, most: value if value < most else most)
def at_most(value: Any, most: Any) -> Any:
    return value.clamp(max=most)


@for_numbers(lambda value: np.sqrt(value))
def sqrt(value: Any) -> Any:
    return value.sqrt()


@for_numbers(lambda value: np.exp(value))
def exp(value: Any) -> Any:
    return value.exp()


@for_numbers(lambda value: np.tanh(value))
def tanh(value: Any) -> Any:
    return value.tanh()


@formula
def running_max(kept: Any, new: Any) -> Any:
    """The maximum, for an array that keeps a running one.

    Without the sum it would be stored under a mask, which AMD's processors do ten times slower.
    """
    return at_least(new, kept) + ZERO
