"""Going over a grid in blocks, so that memory does not grow with cells times samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rme_models.conditioning import Conditional
from rme_models.registry import UNMASKED
from uavradio_env import Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator

PAIRS_AT_ONCE = 2**18


class Interpolator(SiteEstimator):
    """It interpolates across the buildings. If `masked`, it then sets their cells to 0, or to the
    weakest sample if that is lower, as the other estimators do.
    """

    masked = True

    def __init__(self, masked: bool = True) -> None:
        self.masked, self.name = masked, self.name + UNMASKED * (not masked)

    def with_buildings(self, estimate: Estimate, blocked: np.ndarray, values: Any) -> Estimate:
        if self.masked:
            estimate.mean[blocked] = np.min(values, initial=0)
            if estimate.std is not None:
                estimate.std[blocked] = 0
        return estimate


class CellByCell(Interpolator, ABC):
    """An estimator that can answer for a few cells without making the whole map."""

    @abstractmethod
    def estimate_at(
        self, site: Site, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        """The unmasked (m,) estimate from distinct cells, at indices into the flattened site."""

    def for_site(self, site: Site) -> SiteEstimator:
        return self

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        mask = site.blocked
        found = self.estimate_at(site, cells, values, np.arange(mask.size))
        std = None if found.std is None else found.std.reshape(mask.shape)
        return self.with_buildings(Estimate(found.mean.reshape(mask.shape), std), mask, values)


class Layers(NamedTuple):
    """Where the cells of a map or a volume lie, counted in cells. `heights` is None for a map."""

    shape: tuple[int, ...]
    heights: np.ndarray | None

    @classmethod
    def of(cls, blocked: Any) -> "Layers":
        """The layers of a mask that has no `Site` are one cell apart."""
        shape = np.shape(blocked)
        if isinstance(blocked, Site) and blocked.altitudes_m is not None:
            return cls(shape, blocked.altitudes_m / blocked.cell_m)
        return cls(shape, np.arange(shape[0]) if len(shape) == 3 else None)

    def stretched(self, factor: float) -> "Layers":
        return self if self.heights is None else self._replace(heights=self.heights * factor)

    def cells(self, flat: np.ndarray) -> np.ndarray:
        return np.stack(np.unravel_index(flat, self.shape), 1)

    def points(self, cells: np.ndarray) -> np.ndarray:
        if self.heights is None:
            return cells
        return np.column_stack([self.heights[cells[:, 0]], cells[:, 1:]])

    def distances(self, flat: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(m, n), from m flat indices to n points."""
        return cdist(self.points(self.cells(flat)), points)


def distances_to(flat: np.ndarray, width: int, cells: np.ndarray) -> np.ndarray:
    """(m, n) distances in cells, from m flat indices to (n, 2) [row, col] cells."""
    return cdist(np.stack(np.divmod(flat, width), 1), cells)


def blocks(flat: np.ndarray, samples: int) -> list[np.ndarray]:
    size = max(PAIRS_AT_ONCE // max(samples, 1), 256)
    return np.split(flat, range(size, len(flat), size))


def conditioned_on(
    cells: np.ndarray, kernel: Callable[[np.ndarray], np.ndarray], nugget: float
) -> Conditional:
    """For a positive definite kernel of distance. Only one (n, n) matrix is ever held."""
    matrix = np.zeros((len(cells),) * 2, order="F")
    size = max(PAIRS_AT_ONCE // len(cells), 1)
    for start in range(0, len(cells), size):
        distances = cdist(cells[start : start + size], cells[start:])
        matrix[start:, start : start + size] = kernel(distances).T
    return Conditional(matrix, nugget, overwrite=True)
