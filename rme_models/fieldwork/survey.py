"""A survey's readings on the grid of its site, as estimators take them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from uavradio_env import Site
from uavradio_env.estimation.samples import flat_indices, merge_samples
from uavradio_env.fieldwork.earth import Grid
from uavradio_env.fieldwork.logs.flight_log import FlightLog

MOST_SAMPLES = 1000
FEWEST_CELLS = 10

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Survey:
    """Every row of the logs, in the order flown. Many rows may share a cell.

    Attributes:
        grid: Where the site's cells lie on Earth.
        site: The buildings, as a map for one height or as a volume for several.
        heights_m: The layers' heights, rising. It is empty if the logs have no heights.
        area: bool (H, W), the ground that the survey is about.
        points: (rows, 2) metres in the grid's plane.
        cells: (rows, 2), or (rows, 3) in a volume.
        signal: (rows,) in the logs' unit, which is usually dBm.
        floor: The weakest signal that the receiver hears. A fix with no service lies just below it.
        log: The log that was placed, if any. Its rows between the layers help to place the
            transmitter.
    """

    grid: Grid
    site: Site
    heights_m: tuple[float, ...]
    area: np.ndarray
    points: np.ndarray
    cells: np.ndarray
    signal: np.ndarray
    floor: float = field(default=-np.inf, kw_only=True)
    log: FlightLog | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.signal)

    @cached_property
    def flat(self) -> np.ndarray:
        """Each row's cell, as an index into the flattened site."""
        return flat_indices(self.cells, self.site.shape)

    @cached_property
    def layers(self) -> np.ndarray:
        """Each row's layer, which is 0 on a map."""
        return self.flat // self.area.size

    @cached_property
    def weights(self) -> np.ndarray:
        """Each row's weight, so that a cell counts once however long the UAV stayed in it."""
        return 1 / np.bincount(self.flat)[self.flat]

    @cached_property
    def is_unheard(self) -> np.ndarray:
        """Whether each row is a fix with no service."""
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
        """The area less the buildings, as bool (L, H, W)."""
        return self.by_layer(self.area & ~self.site.blocked)

    @property
    def is_enough(self) -> bool:
        """Whether there are enough readings to make a map and to measure its error."""
        heard = self.only_heard()
        places = np.count_nonzero(np.bincount(heard.flat % self.area.size))
        return bool(places >= FEWEST_CELLS and np.ptp(heard.signal) > 0)

    def by_layer(self, values: np.ndarray) -> np.ndarray:
        """View one value for each cell of the site as (L, H, W), where a map has L = 1."""
        return values.reshape(-1, *self.grid.shape)

    def only_heard(self) -> Self:
        """Return the survey without its fixes with no service."""
        return self.only(~self.is_unheard)

    def only(self, rows: Rows) -> Self:
        """Return the survey with only these rows."""
        return replace(
            self, points=self.points[rows], cells=self.cells[rows], signal=self.signal[rows]
        )

    def samples(
        self, rows: Rows = slice(None), most: int = MOST_SAMPLES
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return distinct cells, and their values on the [0, 1] scale of `site.dbm_range`.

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

    def as_volume(self) -> Self:
        """Return a map of a known height as a volume of one layer, and a volume as it is."""
        if self.site.blocked.ndim == 3:
            return self
        altitudes_m = np.array(self.heights_m)
        site = replace(self.site, blocked=self.site.blocked[None], altitudes_m=altitudes_m)
        site = replace(site, known_transmitters=site.masts + np.array([0, 0, *altitudes_m, 0]))
        return replace(self, site=site, cells=np.column_stack([self.layers, self.cells]))

    def distances(self, flat: np.ndarray) -> np.ndarray:
        """Return the (H, W) distance in cells to the nearest of the cells `flat`, at any height."""
        elsewhere = np.ones(self.grid.shape, bool)
        elsewhere.flat[flat % elsewhere.size] = False
        return ndimage.distance_transform_edt(elsewhere)

    def rms(self, errors: np.ndarray, rows: Rows = slice(None)) -> float:
        """Return the root mean square of (rows,) errors, in which each cell counts once."""
        return float(np.sqrt(np.average(errors[rows] ** 2, weights=self.weights[rows])))

    def _known(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat indices that these rows tell of, and the signal there."""
        return self.flat[rows], self.signal[rows]
