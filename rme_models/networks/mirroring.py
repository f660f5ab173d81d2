"""Mirror images of a map, which make a small dataset eight times as hard to learn by heart."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uavradio_env import RadioMap

# Where a site has `offset_walls`, the signal's walls lie half a cell above and right of the mask's.
WALL_OFFSET = np.array([-0.5, 0.5])
GRIDS = ("signal", "blocked", "no_fly", "roads", "terrain", "heights_m")


class Mirror:
    """One of a square's eight symmetries, drawn at random: two flips, and then a transposition."""

    def __init__(self, rng: np.random.Generator, may_transpose: bool = True) -> None:
        self._flips = rng.random(2) < 0.5
        self._transposes = may_transpose and rng.random() < 0.5

    def grid(self, grid: np.ndarray) -> np.ndarray:
        """A mirrored copy of an (H, W, ...) grid."""
        flipped = np.flip(grid, tuple(np.flatnonzero(self._flips).tolist()))
        return (flipped.swapaxes(0, 1) if self._transposes else flipped).copy()

    def places(self, places: np.ndarray, last: ArrayLike = 1) -> np.ndarray:
        """Where (..., 2) [row, col] places go, on axes that run from 0 to `last`."""
        flipped = np.where(self._flips, np.subtract(last, places), places)
        return flipped[..., ::-1].copy() if self._transposes else flipped


def mirrored(
    radio_map: RadioMap, cells: np.ndarray, rng: np.random.Generator
) -> tuple[RadioMap, np.ndarray]:
    """One of the map's eight mirror images (four, if it is not square), and the cells' places."""
    rows, cols = radio_map.shape
    mirror = Mirror(rng, may_transpose=rows == cols)
    grids: dict[str, Any] = {key: getattr(radio_map, key) for key in GRIDS}
    grids = {key: mirror.grid(grid) for key, grid in grids.items() if grid is not None}
    # Moving the mask by a cell puts the walls back on the side where a network will meet them.
    offset = WALL_OFFSET * radio_map.site.offset_walls
    row, col = (1 + offset - mirror.places(offset, 0)).astype(int)
    for key in grids.keys() - {"signal"}:
        grids[key] = np.pad(grids[key], 1, "edge")[row : row + rows, col : col + cols]
    if radio_map.readings is not None:
        grids["readings"] = mirror.grid(radio_map.readings)
    image = dataclasses.replace(radio_map, transmitters=None, **grids)
    return image, mirror.places(cells, (rows - 1, cols - 1))
