"""Checks of users' arguments. Compiled code checks no bounds, so these come before it."""

import dataclasses
import difflib
import inspect
import math
import os
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

MAX_SIDE = 4096
MAX_LAYERS = 64
MAX_VOLUME_CELLS = 2**26
MAX_SAMPLES = 10_000

Result = TypeVar("Result")


class UnknownOptionError(TypeError, ValueError):
    """A `TypeError` in Python's own words, because TorchRL finds out by them which keywords an
    environment takes. Like every other mistake of a user's, it is also a `ValueError`.
    """


def one_of(kind: str, name: Any, known: Iterable[str]) -> str:
    """The name, if it is a known one. Otherwise the error suggests the nearest."""
    known = list(known)
    if isinstance(name, str) and name in known:
        return name
    raise ValueError(f"Unknown {kind} {name!r}.{_choices(name, known)}")


def _choices(name: Any, known: list[str]) -> str:
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"{hint} Choose from: {', '.join(known)}." if known else " It has no options."


def call(name: str, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
    """Call a function with a user's options, and name any option that it does not have."""
    signature = inspect.signature(function)
    parameters = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        known = list(parameters)[len(arguments) :]
        for option in options:
            if option not in known:
                said = f"{name} got an unexpected keyword argument {option!r}."
                raise UnknownOptionError(said + _choices(option, known))
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        raise ValueError(f"Cannot call {name} with {len(arguments)} arguments: {error}.") from error
    return function(*arguments, **options)


def extra(name: str, module: str, purpose: str) -> None:
    """Refuse to go on unless `module`, which the extra of this name installs, is there."""
    if find_spec(module) is None:
        raise ValueError(f"{purpose} needs the {name} extra: pip install '.[{name}]'")


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """The value as an int, if it is a whole number from `low` to `high`, both included."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number {_span(low, high)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """The value as a float, if it is a finite number from `low` to `high`, both included."""
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a finite number {_span(low, high)}, not {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """The value as a bool. 0 and 1 will do, since that is how MATLAB saves one."""
    if np.ndim(value) or value not in (True, False):
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def ranged(default: Any, low: Any, high: Any = math.inf) -> Any:
    """A dataclass field that `field_values` keeps in a range. An int default asks for ints."""
    check = whole_number if isinstance(default, int) else number
    return dataclasses.field(default=default, metadata={"check": (check, low, high)})


def choice(*known: str) -> Any:
    """A dataclass field that `field_values` keeps to these names. The first is the default."""
    return dataclasses.field(default=known[0], metadata={"check": (one_of, known)})


def field_values(options: Any) -> None:
    """Check every field of a dataclass that was declared with `ranged` or `choice`."""
    for field in dataclasses.fields(options):
        if field.metadata:
            check, *limits = field.metadata["check"]
            check(field.name, getattr(options, field.name), *limits)


def grid_shape(name: str, shape: tuple[int, ...], ndim: int = 2) -> None:
    """Refuse the shape of a map, or with `ndim=3` of a volume, that is empty or too large."""
    if len(shape) != ndim or min(shape) < 1:
        axes = ", ".join(("layers", "rows", "columns")[-ndim:])
        raise ValueError(f"{name} must be a ({axes}) array, but its shape is {shape}.")
    if max(shape[-2:]) > MAX_SIDE:
        raise ValueError(
            f"{name} has {shape[-2]} x {shape[-1]} cells; the limit is {MAX_SIDE} a side. "
            "Crop it or use larger cells."
        )
    if ndim == 3 and (shape[0] > MAX_LAYERS or math.prod(shape) > MAX_VOLUME_CELLS):
        raise ValueError(
            f"{name} has shape {shape}; the limits are {MAX_LAYERS} layers and "
            f"{MAX_VOLUME_CELLS:,} cells. Crop it, or use fewer layers or larger cells."
        )


def numbers(name: str, array: Any) -> np.ndarray:
    array = np.asarray(array)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of real numbers, not of {array.dtype}.")
    return array


def rng(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}.") from error


def path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"Expected the path of a file or folder, not {value!r}.")
    return Path(value).expanduser()


def settings(frozen: Any) -> None:
    """In a dataclass of settings, a path may be given as text, and a tuple as a list or item."""
    for field in dataclasses.fields(frozen):
        value = getattr(frozen, field.name)
        if field.name == "out" and value is not None:
            value = path(value)
        elif isinstance(field.default, tuple):
            value = tuple(value) if isinstance(value, tuple | list) else (value,)
        object.__setattr__(frozen, field.name, value)


def mask(name: str, array: Any, ndim: int = 2) -> np.ndarray:
    """A new, contiguous boolean grid, true where `array` is not zero."""
    array = numbers(name, array)
    grid_shape(name, array.shape, ndim)
    if array.dtype.kind == "f" and not ((array == 0) | (array >= 1)).all():
        raise ValueError(
            f"{name} must be a mask, but it holds fractions, NaN or numbers below 0. "
            "Is it the signal? If it is heights, compare it with a threshold."
        )
    if array.dtype == bool:  # Pillow's booleans hold 255 for true, which compiled code would add up
        array = array.view(np.uint8)
    return np.ascontiguousarray(array != 0)


def cells(name: str, array: Any, shape: tuple[int, ...], margin: int = 0) -> np.ndarray:
    """An int64 (n, 2) or (n, 3) array of cells, at most `margin` off a grid of this shape."""
    array = np.asarray(array)
    if array.size == 0:
        return np.empty((0, len(shape)), np.int64)
    if array.ndim != 2 or array.shape[1] != len(shape) or array.dtype.kind not in "iuf":
        count = "two" if len(shape) == 2 else "three"
        raise ValueError(f"{name} must be given as {_axes(shape)}, {count} numbers for each cell.")
    if (array != np.round(array)).any():
        raise ValueError(f"{name} must be whole numbers: {_axes(shape)} counts cells.")
    outside = ((array < -margin) | (array >= np.add(shape, margin))).any(axis=1)
    if outside.any():
        size = " x ".join(map(str, shape))
        raise ValueError(f"{name}: {array[outside][0].tolist()} lies outside the {size} map.")
    return np.ascontiguousarray(array, dtype=np.int64)


def cell(name: str, value: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """One cell on a grid of this shape, as a tuple of ints."""
    found = cells(name, [value], shape)
    if not len(found):
        raise ValueError(f"{name} must be given as {_axes(shape)}.")
    return tuple(found[0].tolist())


def _axes(shape: tuple[int, ...]) -> str:
    return "[row, col]" if len(shape) == 2 else "[layer, row, col]"


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
