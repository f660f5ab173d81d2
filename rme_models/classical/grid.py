"""What the interpolators share: their shell, and where the cells of a map or a volume lie."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rme_models.registry import UNMASKED
from uavradio_env import Estimate, Site
from uavradio_env.estimation.estimator import SiteEstimator


class CellByCell(SiteEstimator, ABC):
    """An interpolator, which can answer for a few cells without making the whole map.

    It interpolates across the buildings. If `masked`, it then sets their cells to 0, or to the
    weakest sample if that is lower, as the other estimators do.
    """

    def __init__(self, masked: bool = True) -> None:
        self.masked, self.name = masked, self.name + UNMASKED * (not masked)

    @abstractmethod
    def estimate_at(
        self, site: Site, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        """The unmasked (m,) estimate from distinct cells, at indices into the flattened site."""

    def for_site(self, site: Site) -> SiteEstimator:
        return self

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        found = self.estimate_at(site, cells, values, np.arange(site.blocked.size))
        mean = found.mean.reshape(site.shape)
        std = None if found.std is None else found.std.reshape(site.shape)
        if self.masked:
            mean[site.blocked] = values.min(initial=0)
            if std is not None:
                std[site.blocked] = 0
        return Estimate(mean, std)


class Layers(NamedTuple):
    """Where the cells of a map or a volume lie, counted in cells. `heights` is None for a map."""

    shape: tuple[int, ...]
    heights: np.ndarray | None

    @classmethod
    def of(cls, site: Site | np.ndarray) -> "Layers":
        """The layers of a mask, or of a site without altitudes, are one cell apart."""
        if isinstance(site, Site) and site.altitudes_m is not None:
            return cls(site.shape, site.altitudes_m / site.cell_m)
        return cls(site.shape, np.arange(site.shape[0]) if len(site.shape) == 3 else None)

    def stretched(self, factor: float) -> "Layers":
        """The same layers, `factor` times as far apart."""
        return self if self.heights is None else self._replace(heights=self.heights * factor)

    def cells(self, flat: np.ndarray) -> np.ndarray:
        """The (m, 2) or (m, 3) cells at indices into the flattened site."""
        return np.stack(np.unravel_index(flat, self.shape), 1)

    def points(self, cells: np.ndarray) -> np.ndarray:
        """The cells, with each layer's number replaced by its height."""
        if self.heights is None:
            return cells
        return np.column_stack([self.heights[cells[:, 0]], cells[:, 1:]])
