"""A map's buildings, with the fields that transmitters at its cells would make."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from rme_models.physics.lattice import Lattice
from rme_models.physics.surface_paths import surface_levels
from uavradio_env.estimation.fields import stretched
from uavradio_env.maps.resize import to_grey
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight, simulate_paths

STRAIGHT, ROUND, SURFACE = range(3)
GREY = np.float32(1 / 255)
SHADOW_FROM = np.float32(0.02)  # this far below the level in sight
KEPT_FIELDS, KEPT_SURFACES = 224, 64
WALLED_CELLS = 2.0


class PropagationScene:
    """Runs the propagation models among one map's walls, and keeps the latest fields.

    Its own grid, of `shape` (H, W), has one cell for each square of `factor` cells of the map.

    Args:
        full_openness: The chance that each of the map's cells lies outside the walls.
        cell_m: The side that the models take a square to have.
    """

    def __init__(self, full_openness: np.ndarray, factor: int = 1, cell_m: float = 1.0) -> None:
        self.full_openness, self.factor, self.cell_m = full_openness, factor, cell_m
        free = np.pad(full_openness, [(0, -side % factor) for side in full_openness.shape], "edge")
        self.openness = free.reshape(len(free) // factor, factor, -1, factor).mean((1, 3))
        self.walls = self.openness < min(0.5, self.openness.max())
        self.shape = rows, cols = self.walls.shape
        nearest = ndimage.distance_transform_edt(self.walls, None, False, True)
        self._nearest_open = np.ravel_multi_index(tuple(nearest), self.shape)
        # A view, indexed [transmitter's row, its column, row, column], of one grid of offsets.
        apart = np.hypot(*np.ogrid[1 - rows : rows, 1 - cols : cols])
        self._in_sight = sliding_window_view(level_in_sight(apart * cell_m), self.shape)[::-1, ::-1]
        # These hold no reference to the scene, so its memory is freed as soon as it is dropped.
        known = self.walls, self._nearest_open
        self._field = lru_cache(KEPT_FIELDS)(partial(_simulate, *known, cell_m))
        self._surface = lru_cache(KEPT_SURFACES)(
            partial(_simulate_surface, *known, self._in_sight, self._field)
        )

    @cached_property
    def lattice(self) -> Lattice:
        """The open cells, as the places where a transmitter may stand."""
        return Lattice(self.walls)

    @cached_property
    def walled(self) -> np.ndarray:
        """The share of wall round each cell."""
        return ndimage.gaussian_filter(self.walls.astype(np.float32), WALLED_CELLS)

    @cached_property
    def clearance(self) -> np.ndarray:
        """How many cells each cell lies from the nearest wall."""
        if not self.walls.any():
            return np.full(self.shape, np.inf, np.float32)
        return ndimage.distance_transform_edt(~self.walls).astype(np.float32)

    def fields(self, cells: np.ndarray, surface: bool = False) -> np.ndarray:
        """The uint8 (n, 2, H, W) grey levels of transmitters at (n, 2) cells.

        They are those of the STRAIGHT way and of the way ROUND the buildings. If `surface`, and for
        cells of 1 m only, a third is that of the best way over the buildings' SURFACE. A cell in a
        wall takes the levels of the nearest open cell.
        """
        sources = self._nearest_open[tuple(cells.T)].tolist()
        with ThreadPoolExecutor(min(torch.get_num_threads(), os.cpu_count() or 1)) as threads:
            fields = list(threads.map(self._field, sources))
            if surface:
                surfaces = threads.map(self._surface, sources)
                fields = [np.r_[two, [one]] for two, one in zip(fields, surfaces, strict=True)]
        return np.array(fields, np.uint8).reshape(-1, 2 + surface, *self.shape)

    def levels(self, cells: np.ndarray) -> np.ndarray:
        """The (n, H, W) signals of transmitters at (n, 2) cells, on the [0, 1] scale."""
        return self.fields(cells).max(1) * GREY

    def in_sight(self, cells: np.ndarray) -> np.ndarray:
        """What `levels` would give if there were no buildings."""
        return self._in_sight[tuple(cells.T)]

    def at_full_size(self, grid: np.ndarray) -> np.ndarray:
        """An (H, W) grid, interpolated bilinearly over the map's own cells."""
        rows, cols = self.full_openness.shape
        return stretched(grid, tuple(self.factor * side for side in self.shape))[:rows, :cols]

    def forget(self) -> None:
        """Frees the fields that are kept."""
        self._field.cache_clear()
        self._surface.cache_clear()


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
    is_lit = (in_sight[place] - straight * GREY < SHADOW_FROM) & ~walls
    levels = (surface_levels(walls, is_lit, *place) + 0.5).clip(0, 255).astype(np.uint8)
    return np.where(is_lit, straight, levels).take(nearest_open)
