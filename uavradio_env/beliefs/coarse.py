"""An estimate on a coarse grid, which is brought to full size only if that is asked for."""

import math
from functools import cached_property, lru_cache
from typing import Any, TypeGuard

import numpy as np

from uavradio_env.compiled.jit import kernel
from uavradio_env.estimation import Estimate
from uavradio_env.maps.site import read_only


class Walls:
    """The probability that each cell lies outside the walls: `probs` at the flat `cells`, and
    elsewhere as the mask says. A batch keeps one for each environment, so it is sparse.
    """

    def __init__(self, blocked: np.ndarray, cells: Any = (), probs: Any = ()) -> None:
        self.blocked, self._cells = blocked, np.asarray(cells, np.int32)
        self._probs = np.asarray(probs, np.float32)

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


class CoarseEstimate(Estimate):
    """mean = p f + (1 - p) floor, and std² = p (s² + (1 - p) (f - floor)²).

    f and s are `field` and `field_std`, float32 grids of any one size, stretched bilinearly over
    the map, or over each layer of a volume. p is the openness of the `walls`.
    """

    field: np.ndarray
    field_std: np.ndarray
    walls: Walls
    floor: float

    def __init__(
        self, field: np.ndarray, field_std: np.ndarray, walls: Walls, floor: float = 0.0
    ) -> None:
        vars(self).update(field=field, field_std=field_std, walls=walls, floor=floor)

    @cached_property
    def mean(self) -> np.ndarray:
        level = self.stretched(self.field - self.floor)
        level *= self.walls.openness()
        level += self.floor
        return self._derived("mean", level)

    @cached_property
    def std(self) -> np.ndarray:
        level, std = self.stretched(self.field - self.floor), self.stretched(self.field_std)
        openness = self.walls.openness()
        return self._derived("std", np.sqrt(openness * (std**2 + (1 - openness) * level**2)))

    def _derived(self, name: str, grid: np.ndarray) -> np.ndarray:
        grid = vars(self)[f"_derived_{name}"] = read_only(grid)
        return grid

    def stretched(self, grid: np.ndarray) -> np.ndarray:
        shape = self.walls.blocked.shape[-grid.ndim :]
        rows = stacked(np.ascontiguousarray(grid, np.float32))
        return _stretch(rows, *interpolation(shape, grid.shape)).reshape(shape)


def is_coarse(estimate: Estimate) -> TypeGuard[CoarseEstimate]:
    """Whether its fields may stand for its `mean` and `std`, because nobody has replaced those."""
    kind, own = type(estimate), getattr(estimate, "__dict__", {})
    return (
        getattr(kind, "mean", None) is CoarseEstimate.mean
        and kind.std is CoarseEstimate.std
        and own.get("mean") is own.get("_derived_mean")
        and own.get("std") is own.get("_derived_std")
    )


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
