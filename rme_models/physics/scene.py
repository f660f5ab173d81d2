"""A map's buildings, with the fields that transmitters at its cells would make."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from scipy import ndimage

from rme_models.physics.lattice import Lattice
from rme_models.physics.surface_paths import surface_levels
from uavradio_env.maps.resize import to_grey
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight, simulate_paths

STRAIGHT, ROUND, SURFACE = range(3)
GREY = np.float32(1 / 255)
SHADOW_FROM = np.float32(0.02)  # this far below the level in sight
KEPT_FIELDS, KEPT_SURFACES = 224, 64
WALLED_CELLS = 2.0


class Scene:
    """Fields are kept, so that one more sample costs one more run of the propagation model."""

    def __init__(self, openness: np.ndarray, cell_m: float = 1.0) -> None:
        self.shape, self.openness, self.cell_m = openness.shape, openness, cell_m
        self.walls = openness < min(0.5, openness.max())
        nearest = ndimage.distance_transform_edt(self.walls, None, False, True)
        self._nearest_open = np.ravel_multi_index(tuple(nearest), self.shape)
        rows, cols = self.shape
        apart = np.hypot(*np.ogrid[1 - rows : rows, 1 - cols : cols])
        # Centred on the transmitter, and large enough for any cell to be it.
        self._in_sight = level_in_sight(apart * cell_m)
        known = self.walls, self._nearest_open
        self._field = lru_cache(KEPT_FIELDS)(partial(_simulate, *known, cell_m))
        self._surface = lru_cache(KEPT_SURFACES)(
            partial(_simulate_surface, *known, self._in_sight, self._field)
        )

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.walls)

    @cached_property
    def walled(self) -> np.ndarray:
        """The share of wall round each cell."""
        return ndimage.gaussian_filter(self.walls.astype(np.float32), WALLED_CELLS)

    @cached_property
    def clearance(self) -> np.ndarray:
        """How many cells each lies from the nearest wall."""
        if not self.walls.any():
            return np.full(self.shape, np.inf, np.float32)
        return ndimage.distance_transform_edt(~self.walls).astype(np.float32)

    def fields(self, cells: np.ndarray, surface: bool = False) -> np.ndarray:
        """uint8 (n, 2, H, W) grey levels, by the STRAIGHT way and the way ROUND the buildings. If
        asked, and for cells of 1 m only, a third is that of the best way over their SURFACE.

        A cell in a wall takes those of the nearest open cell.
        """
        sources = self._nearest_open[tuple(cells.T)].tolist()
        with ThreadPoolExecutor(min(torch.get_num_threads(), os.cpu_count() or 1)) as threads:
            fields = list(threads.map(self._field, sources))
            if surface:
                surfaces = threads.map(self._surface, sources)
                fields = [np.r_[two, [one]] for two, one in zip(fields, surfaces, strict=True)]
        return np.array(fields, np.uint8).reshape(-1, 2 + surface, *self.shape)

    def strongest(self, cells: np.ndarray) -> np.ndarray:
        """uint8 (n, H, W): the stronger of the two ways."""
        return self.fields(cells).max(1)

    def forget(self) -> None:
        """Frees the fields that are kept."""
        self._field.cache_clear()
        self._surface.cache_clear()

    def unshadowed(self, cell: np.ndarray) -> np.ndarray:
        """The field of a transmitter at this cell if there were no buildings."""
        return _centred(self._in_sight, *cell)


def _centred(in_sight: np.ndarray, row: int, col: int) -> np.ndarray:
    rows, cols = (side // 2 + 1 for side in in_sight.shape)
    return in_sight[rows - 1 - row :, cols - 1 - col :][:rows, :cols]


def _simulate(
    walls: np.ndarray, nearest_open: np.ndarray, cell_m: float, source: int
) -> np.ndarray:
    paths = simulate_paths(walls, divmod(source, walls.shape[1]), cell_m)
    return np.array([to_grey(field).take(nearest_open) for field in paths])


def _simulate_surface(
    walls: np.ndarray,
    nearest_open: np.ndarray,
    in_sight: np.ndarray,
    field_of: Callable[[int], np.ndarray],
    source: int,
) -> np.ndarray:
    place, straight = divmod(source, walls.shape[1]), field_of(source)[STRAIGHT]
    is_lit = (_centred(in_sight, *place) - straight * GREY < SHADOW_FROM) & ~walls
    levels = (surface_levels(walls, is_lit, *place) + 0.5).clip(0, 255).astype(np.uint8)
    return np.where(is_lit, straight, levels).take(nearest_open)
