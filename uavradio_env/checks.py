"""Checks of users' arguments. Compiled code checks no bounds, so these come before it."""

import difflib
import inspect
import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

MAX_SIDE = 4096
MAX_SAMPLES = 10_000

Result = TypeVar("Result")


def one_of(kind: str, name: Any, known: Iterable[str]) -> str:
    known = list(known)
    if isinstance(name, str) and name in known:
        return name
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def call(name: str, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
    """Call a function with a user's options, and name any option that it does not have."""
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        known = list(parameters)[len(arguments) :]
        if options and not known:
            raise ValueError(f"{name} has no options, but was given {', '.join(options)}.")
        for option in options:
            one_of(f"{name} option", option, known)
    return function(*arguments, **options)


def with_options(text: str) -> tuple[str, dict[str, Any]]:
    """From "l-tbs,interval=10" to the name and its options."""
    name, *written = text.split(",")
    options = {}
    for key, _, value in (option.partition("=") for option in written):
        try:
            options[key.strip()] = json.loads(value.lower())
        except ValueError:
            raise ValueError(f"Write {name}'s option {key!r} as {name},{key}=NUMBER.") from None
    return name, options


def is_own(name: Any) -> bool:
    """Whether this names something in the user's own code, as "module:attribute"."""
    return isinstance(name, str) and re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def own(kind: str, name: str) -> Any:
    """Import what the user named. Never pass this a name that was read from a file."""
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the current folder
    try:
        return resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot import the {kind} {name}: {error}.") from error


def extra(name: str, module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ValueError(f"{purpose} needs the {name} extra: pip install '.[{name}]'")


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number {_span(low, high)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a finite number {_span(low, high)}, not {value!r}.")
    return float(value)


def positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def grid_shape(name: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise ValueError(f"{name} must be a (rows, columns) array, but its shape is {shape}.")
    if max(shape) > MAX_SIDE:
        raise ValueError(
            f"{name} has {shape[0]} x {shape[1]} cells; the limit is {MAX_SIDE} a side. "
            "Crop it or use larger cells."
        )


def mask(name: str, array: Any) -> np.ndarray:
    """A new, contiguous boolean grid, true where `array` is not zero."""
    array = np.asarray(array)
    grid_shape(name, array.shape)
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise ValueError(f"{name} must hold booleans, or numbers other than NaN.")
    if array.dtype == bool:  # Pillow's booleans hold 255 for true, which compiled code would add up
        array = array.view(np.uint8)
    return np.ascontiguousarray(array != 0)


def cells(name: str, array: Any, shape: tuple[int, ...]) -> np.ndarray:
    """An int64 (n, 2) array of [row, col] cells that lie on a grid of this shape."""
    array = np.asarray(array)
    if array.size == 0:
        return np.empty((0, 2), np.int64)
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be given as [row, col], two numbers for each cell.")
    if (array != np.round(array)).any():
        raise ValueError(f"{name} must be whole numbers: [row, col] counts cells.")
    outside = ((array < 0) | (array >= shape)).any(axis=1)
    if outside.any():
        raise ValueError(
            f"{name}: {array[outside][0].tolist()} lies outside the {shape[0]} x {shape[1]} map."
        )
    return np.ascontiguousarray(array, dtype=np.int64)


def cell(name: str, value: Any, shape: tuple[int, ...]) -> tuple[int, int]:
    found = cells(name, [value], shape)
    if not len(found):
        raise ValueError(f"{name} must be given as [row, col].")
    return int(found[0, 0]), int(found[0, 1])


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
