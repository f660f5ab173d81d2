"""Fields on a coarse grid, and the walls with which they are brought to a map's full size."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.maps.site import read_only


class Walls:
    """The probability that each cell lies outside the walls: `probs` at the flat `cells`, and
    elsewhere as the mask says. A batch keeps one for each environment, so it is sparse.

    An estimator that knows the `free_shares` of its own squares sets them as `own_shares`.
    """

    own_shares: np.ndarray | None = None

    def __init__(self, blocked: np.ndarray, cells: Any = (), probs: Any = ()) -> None:
        self.shape, self._mask = blocked.shape, np.packbits(blocked).tobytes()
        self._cells, self._probs = np.asarray(cells, np.int32), np.asarray(probs, np.float32)

    @property
    def blocked(self) -> np.ndarray:
        return unpacked(self._mask, self.shape)

    @classmethod
    def of(cls, blocked: np.ndarray, openness: np.ndarray) -> "Walls":
        cells = np.flatnonzero(openness != ~blocked)
        return cls(blocked, cells, openness.take(cells))

    @property
    def are_offset(self) -> bool:
        return bool(self._cells.size)

    def openness(self) -> np.ndarray:
        grid = (~self.blocked).astype(np.float32)
        grid.put(self._cells, self._probs)
        return grid

    def free_shares(self, squares: tuple[int, ...]) -> np.ndarray:
        if self.own_shares is None or self.own_shares.shape != squares:
            self.own_shares = read_only(resampled(~self.blocked, squares).astype(np.float32))
        return self.own_shares


def stretched(grid: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A grid interpolated bilinearly over a map of this shape, or over each layer of a volume."""
    shape = shape[-grid.ndim :]
    rows = stacked(np.ascontiguousarray(grid, np.float32))
    return _stretch(rows, *interpolation(shape, grid.shape)).reshape(shape)


def resampled(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """On another grid over the same ground: each square takes the value at its middle."""
    return grid[np.ix_(*map(nearest, shape, grid.shape))]


def nearest(cells: int, others: int) -> np.ndarray:
    """For each of so many cells along a side, the nearest of so many others along it."""
    return (2 * np.arange(cells) + 1) * others // (2 * cells)


def unpacked(mask: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """From `np.packbits`, whose bytes are a cache's key."""
    bits = np.unpackbits(np.frombuffer(mask, np.uint8), count=math.prod(shape))
    return bits.view(bool).reshape(shape)


def stacked(grid: np.ndarray) -> np.ndarray:
    """A volume as one tall map, layer after layer."""
    return grid.reshape(-1, grid.shape[-1]) if grid.ndim > 2 else grid


@lru_cache(maxsize=16)
def interpolation(shape: tuple[int, ...], squares: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """For each `stacked` row, the square before it and the weight of the next; then for columns."""
    down, across = (
        ((np.arange(cells) + 0.5) * (count / cells) - 0.5).clip(0, count - 1)
        for cells, count in zip(shape[-2:], squares[-2:], strict=True)
    )
    down = np.add.outer(np.arange(math.prod(shape[:-2])) * squares[-2], down).ravel()
    return tuple(
        part
        for places in (down, across)
        for part in (places.astype(np.uint32), (places % 1).astype(np.float32))
    )


@kernel
def _stretch(
    grid: np.ndarray, above: np.ndarray, down: np.ndarray, left: np.ndarray, across: np.ndarray
) -> np.ndarray:
    wide = np.zeros((len(grid) + 1, len(left)), np.float32)
    for r in range(len(grid)):
        for c in range(len(left)):
            first, second = grid[r, left[c]], grid[r, left[c] + np.uint32(across[c] > 0)]
            wide[r, c] = first + across[c] * (second - first)
    full = np.empty((len(above), len(left)), np.float32)
    for r in range(len(above)):
        upper, lower, weight = wide[above[r]], wide[above[r] + 1], down[r]
        for c in range(len(left)):
            full[r, c] = upper[c] + weight * (lower[c] - upper[c])
    return full
