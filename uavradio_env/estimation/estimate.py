"""What every estimator returns: the map, its spread, and where the transmitter may stand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from uavradio_env.estimation.fields import Walls, stretched
from uavradio_env.estimation.samples import Scale
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site, read_only

OFF_SCALE = 10  # a mean this far from the [0, 1] scale is in another unit


@dataclass(frozen=True)
class Draws:
    """n likely transmitters, which stand for a posterior. They can serve as one, too.

    Attributes:
        positions: (n, 2) rows and columns, with fractions. In a volume, (n, 3) with metres last.
        weights: (n,) probabilities, which sum to 1.
        fields: (n, h, w), or (n, layers, h, w): the signal of each on the [0, 1] scale, on a grid
            of any size that spans the site. Below the scale's floor it may be negative.
        shades: Like `fields`, or None: 0 in line of sight, about 0.3 at a shadow's edge, and 1 in
            its depths.
        site: The site that they stand on, whose `dbm_range` is the scale of `fields`.
    """

    positions: np.ndarray
    weights: np.ndarray
    fields: np.ndarray
    shades: np.ndarray | None = None
    site: Site | None = None

    @property
    def transmitter(self) -> np.ndarray:
        return self.weights @ self.positions

    def draw(self, count: int) -> "Draws":
        return self


class Estimate:
    """A map or volume rebuilt from samples. It is immutable, and works out its parts on demand.

    Args:
        mean: The signal in each cell, on the samples' scale.
        std: Its standard deviation, or None.
        posterior: What is known of the transmitter: `Draws`, or any object that has some of the
            attributes `transmitter`, `transmitters`, `transmitter_chances`, `transmitter_counts`,
            `square_chances` and `draw`, as this class describes them.
        site: The site that it is an estimate of. The environment fills this in.
        walls: With these, the first two arguments are coarse grids f and s of any one size, which
            are stretched bilinearly over the map, or over each layer. For the chance p that a cell
            lies outside the walls, mean = p f + (1 - p) floor, and
            std² = p (s² + (1 - p) (f - floor)²).
        floor: The signal inside the walls.

    Attributes:
        field, field_std: The first two arguments. They are cheaper than `mean` and `std` to read.
    """

    def __init__(
        self,
        mean: np.ndarray,
        std: np.ndarray | None = None,
        posterior: Any = None,
        site: Site | None = None,
        walls: Walls | None = None,
        floor: float = 0.0,
    ) -> None:
        self.field, self.field_std, self.posterior = mean, std, posterior
        self.site, self.walls, self.floor = site, walls, floor

    @property
    def mean(self) -> np.ndarray:
        """Float32, of the map's or volume's shape."""
        return self._mean if self.walls else self.field

    @property
    def std(self) -> Any:
        """Like `mean`, or None if the estimator has none."""
        return self._std if self.walls else self.field_std

    @property
    def free_shares(self) -> np.ndarray:
        """How much of each square of `field` lies outside the buildings."""
        assert self.site is not None
        return (self.walls or Walls(self.site.blocked)).free_shares(self.field.shape)

    @cached_property
    def transmitter(self) -> Any:
        """The (row, col) that misses by least on average, with metres last in a volume, or None."""
        return getattr(self.posterior, "transmitter", None)

    @cached_property
    def transmitters(self) -> Any:
        """(k, 2), or (k, 3) in a volume: all that it has found, the surest first, or None."""
        if (own := getattr(self.posterior, "transmitters", None)) is not None:
            return own
        return None if self.transmitter is None else np.array([self.transmitter])

    @cached_property
    def transmitter_chances(self) -> Any:
        """(H, W): the chance that a transmitter stands in each cell, at any height, or None."""
        return getattr(self.posterior, "transmitter_chances", None)

    @cached_property
    def transmitter_counts(self) -> Any:
        """(H, W): the expected number of transmitters in each cell, or None."""
        return getattr(self.posterior, "transmitter_counts", self.transmitter_chances)

    @cached_property
    def square_chances(self) -> Any:
        """`transmitter_chances` on the posterior's own grid over the site, which is cheaper."""
        own = getattr(self.posterior, "square_chances", None)
        return self.transmitter_chances if own is None else own

    @property
    def can_draw(self) -> bool:
        return getattr(self.posterior, "can_draw", hasattr(self.posterior, "draw"))

    def draw(self, count: int = 16, **options: Any) -> Draws:
        """About `count` likely transmitters, with their fields.

        Any `options` go to the posterior's `draw`: `placement` and `near` to `filter-net`'s, and
        `log_prior` to `volume-net`'s.
        """
        if not self.can_draw:
            raise ValueError("This estimate has no posterior to draw transmitters from.")
        drawn = self.posterior.draw(count, **options)
        if self.site and drawn.site and drawn.site.dbm_range != self.site.dbm_range:
            scale = Scale.between(drawn.site.dbm_range, self.site.dbm_range)
            drawn = replace(drawn, fields=scale.outer(drawn.fields))
        return replace(drawn, site=self.site or drawn.site)

    def scaled(self, scale: Scale, site: Site | None = None) -> "Estimate":
        """A full-size copy in other units, whose arrays the caller may change."""
        std = None if self.std is None else np.float32(scale.gain * self.std)
        return Estimate(np.float32(scale.outer(self.mean)), std, self.posterior, site or self.site)  # type: ignore[arg-type]

    @cached_property
    def _mean(self) -> np.ndarray:
        assert self.walls is not None
        level = stretched(self.field - self.floor, self.walls.shape)
        level *= self.walls.openness()
        level += self.floor
        return read_only(level)

    @cached_property
    def _std(self) -> np.ndarray:
        assert self.walls is not None
        shape, openness = self.walls.shape, self.walls.openness()
        level, std = (stretched(one, shape) for one in (self.field - self.floor, self.field_std))
        return read_only(np.sqrt(openness * (std**2 + (1 - openness) * level**2)))


def check_on_scale(mean: np.ndarray) -> None:
    if abs(mean.mean() - 0.5) > OFF_SCALE:
        raise ValueError(
            f"The estimate averages {mean.mean():g}. It must be on the samples' scale of [0, 1], "
            "and not in dBm or grey levels."
        )


def estimate_errors(mean: np.ndarray, truth: RadioMap) -> tuple[float, float]:
    """The RMSE over all cells, and over free cells. On a measured map, only known ones count."""
    check_on_scale(mean)
    squared = np.square(mean - truth.signal, dtype=np.float64)
    free = float(np.sqrt(squared.mean(where=truth.scored)))
    return float(np.sqrt(squared.mean())) if truth.readings is None else free, free


def estimated_transmitter(estimate: Estimate, altitudes_m: np.ndarray | None = None) -> Any:
    """Its own `transmitter`, or else the peak of its mean: (row, col), and in a volume, metres."""
    if estimate.transmitter is not None:
        return estimate.transmitter
    peaks = np.argwhere(estimate.mean == estimate.mean.max())
    if altitudes_m is not None:
        peaks = np.column_stack([peaks[:, 1:], altitudes_m[peaks[:, 0]]])
    return peaks.mean(0)
