"""A survey's readings on the grid of its site, as estimators take them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from uavradio_env import Site
from uavradio_env.estimation.samples import flat_indices, merge_samples
from uavradio_env.fieldwork.earth import Grid

MOST_SAMPLES = 1000
FEWEST_CELLS = 10

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Survey:
    """Every row of the logs, in the order flown. Many rows may share a cell.

    Attributes:
        site: A map's for one height, and a volume's for several.
        heights_m: Of its layers, rising. Empty if the logs have no heights.
        area: bool (H, W), the ground that the survey is about.
        points: (rows, 2) metres in the grid's plane.
        cells: (rows, 2), or (rows, 3) in a volume.
        signal: (rows,) in the logs' unit, which is usually dBm.
        floor: The receiver's. A fix with no service has a signal just below it.
    """

    grid: Grid
    site: Site
    heights_m: tuple[float, ...]
    area: np.ndarray
    points: np.ndarray
    cells: np.ndarray
    signal: np.ndarray
    floor: float = field(default=-np.inf, kw_only=True)

    def __len__(self) -> int:
        return len(self.signal)

    @cached_property
    def flat(self) -> np.ndarray:
        return flat_indices(self.cells, self.site.shape)

    @cached_property
    def layers(self) -> np.ndarray:
        return self.flat // self.area.size

    @cached_property
    def weights(self) -> np.ndarray:
        """Each cell counts once, however long the UAV stayed in it."""
        return 1 / np.bincount(self.flat)[self.flat]

    @cached_property
    def is_unheard(self) -> np.ndarray:
        return self.signal < self.floor

    @cached_property
    def measured(self) -> np.ndarray:
        """The mean of what was heard in each cell of the site, and NaN where it has no row.

        A cell with no service at most of its fixes is below the floor.
        """
        size, is_heard = self.site.blocked.size, ~self.is_unheard
        is_dead = np.bincount(self.flat, np.where(is_heard, 1, -1), size) < 0
        kept = self.only(is_heard != is_dead[self.flat])
        sums, counts = (np.bincount(kept.flat, one, size) for one in (kept.signal, None))
        return (sums / np.where(counts, counts, np.nan)).reshape(self.site.shape)

    @cached_property
    def free_area(self) -> np.ndarray:
        """(L, H, W), also for a map: the area less the buildings."""
        return (self.area & ~self.site.blocked).reshape(-1, *self.area.shape)

    @property
    def is_enough(self) -> bool:
        """To make a map and measure its error."""
        heard = self.only_heard()
        places = np.count_nonzero(np.bincount(heard.flat % self.area.size))
        return bool(places >= FEWEST_CELLS and np.ptp(heard.signal) > 0)

    def only_heard(self) -> Self:
        return self.only(~self.is_unheard)

    def only(self, rows: Rows) -> Self:
        return replace(
            self, points=self.points[rows], cells=self.cells[rows], signal=self.signal[rows]
        )

    def samples(
        self, rows: Rows = slice(None), most: int = MOST_SAMPLES
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distinct cells, and their values on the [0, 1] scale of `site.dbm_range`.

        A value is the mean of these rows in a cell, or in a square if that leaves over `most`.
        A fix with no service counts as the floor.
        """
        flat, signal = self._known(rows)
        counts = np.bincount(flat)
        heard = np.flatnonzero(counts)
        means = np.bincount(flat, signal)[heard] / counts[heard]
        cells = np.column_stack(np.unravel_index(heard, self.site.shape))
        squares, side = heard, 1
        while len(np.unique(squares)) > most:
            side += 1 + side // 4
            sides = (1, side, side)[-cells.shape[1] :]
            squares = flat_indices(cells // sides, self.site.shape)
        low, high = self.site.dbm_range
        return merge_samples(cells, (means - low) / (high - low), squares)

    def as_volume(self, height_m: float = 1.5) -> Self:
        """A map as a volume of one layer. `height_m` is for logs that have no heights."""
        if self.site.blocked.ndim == 3:
            return self
        heights_m = self.heights_m or (height_m,)
        site = replace(self.site, blocked=self.site.blocked[None], altitudes_m=np.array(heights_m))
        cells = np.column_stack([self.layers, self.cells])
        return replace(self, site=site, heights_m=heights_m, cells=cells)

    def distances(self, flat: np.ndarray) -> np.ndarray:
        """(H, W): how many cells away the nearest of these lies, at any height."""
        elsewhere = np.ones(self.grid.shape, bool)
        elsewhere.flat[flat % elsewhere.size] = False
        return ndimage.distance_transform_edt(elsewhere)

    def rms(self, errors: np.ndarray, rows: Rows = slice(None)) -> float:
        return float(np.sqrt(np.average(errors[rows] ** 2, weights=self.weights[rows])))

    def _known(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """What these rows say: flat indices, and the signal there."""
        return self.flat[rows], self.signal[rows]
