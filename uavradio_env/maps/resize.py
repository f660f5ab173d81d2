"""Bringing a grid of any size to a fixed one."""

import numpy as np
from PIL import Image


def shrink(grid: np.ndarray, side: int) -> np.ndarray:
    """The mean of a mask or a [0, 1] grid over each of `side` x `side` rectangles, as 0 to 255."""
    grey = grid.view(np.uint8) * np.uint8(255) if grid.dtype == bool else to_grey(grid)
    return np.array(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))


def to_grey(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8)
