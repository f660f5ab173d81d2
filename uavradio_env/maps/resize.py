"""Bringing a grid of any size to a fixed one."""

import operator
from collections.abc import Iterable

import numpy as np
from PIL import Image


def shrink(grid: np.ndarray, side: int) -> np.ndarray:
    """The mean of a mask or a [0, 1] grid over each of `side` x `side` rectangles, as 0 to 255."""
    grey = grid.view(np.uint8) * np.uint8(255) if grid.dtype == bool else to_grey(grid)
    return np.array(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))


def pooled_max(grid: np.ndarray, shape: Iterable[int]) -> np.ndarray:
    """The largest value in each of so many rectangles."""
    for axis, count in enumerate(shape):
        grid = np.maximum.reduceat(grid, np.arange(count) * grid.shape[axis] // count, axis)
    return grid


def grown(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The array, padded with zeros along each axis that is shorter than in `shape`."""
    if all(map(operator.le, shape, array.shape)):
        return array
    return np.pad(array, [(0, more) for more in np.subtract(shape, array.shape).clip(0)])


def to_grey(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8)
