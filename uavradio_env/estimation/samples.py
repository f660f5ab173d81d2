"""The samples that an estimator is given: their checks, their units, and merging them."""

from typing import Any, NamedTuple

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE
from uavradio_env.maps.site import Site

# The level and spread of a typical map's free cells, on the [0, 1] scale.
PRIOR_MEAN = 0.35
PRIOR_STD = 0.15
USUAL_STD_DB = 10.0
MOST_WATTS = 1e-3  # a quarter of a grey level
MOST_NOISE_DB = 15.0  # by which a reading may lie outside its site's range
UNKNOWN = "unknown"  # the family of a site that was given as a bare mask


class Scale(NamedTuple):
    """outer = level + gain × inner."""

    level: float = 0.0
    gain: float = 1.0

    @classmethod
    def between(cls, inner: tuple[float, float], outer: tuple[float, float]) -> "Scale":
        """From the [0, 1] scale of one range of dBm to that of another."""
        span_db = outer[1] - outer[0]
        return cls((inner[0] - outer[0]) / span_db, (inner[1] - inner[0]) / span_db)

    def inner(self, values: Any) -> Any:
        return (values - self.level) / self.gain

    def outer(self, values: Any) -> Any:
        return self.level + self.gain * values


def as_site(known: Any) -> Site:
    """A bare mask stands for cells of 1 m on RadioMapSeer's scale, with unknown physics.

    One of RadioMapSeer's size stands for its walls too.
    """
    if isinstance(known, Site):
        return known
    mask = checks.mask("blocked", known, 3 if np.ndim(known) == 3 else 2)
    return Site(mask, 1.0, URBAN_DBM_RANGE, UNKNOWN, offset_walls=mask.shape == (256, 256))


def checked_samples(site: Site, cells: Any, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct cells, and float64 values. Readings of one cell are averaged."""
    cells = checks.cells("cells", cells, site.shape)
    values = checks.numbers("values", values).astype(np.float64)
    if values.shape != (len(cells),):
        raise ValueError(f"There are {len(cells)} cells, but values has shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError("values holds NaN or infinity. Leave those samples out.")
    if len(cells) > checks.MAX_SAMPLES:
        raise ValueError(f"{len(cells):,} samples are over the limit of {checks.MAX_SAMPLES:,}.")
    return merge_samples(cells, values, flat_indices(cells, site.shape))


def units_of(site: Site, values: np.ndarray) -> Scale:
    """From a site's [0, 1] scale to dBm, if the values are dBm in its range. Else the identity."""
    if site.family == UNKNOWN or is_unit_scale(values):
        return Scale()
    low, high = site.dbm_range
    is_covered = low - MOST_NOISE_DB < values.min() and values.max() < high + MOST_NOISE_DB
    return Scale(low, high - low) if is_covered else Scale()


def flat_indices(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.ravel_multi_index(tuple(cells.T), shape)


def is_unit_scale(values: np.ndarray) -> bool:
    """Noise may carry a reading a little outside [0, 1]."""
    return bool((np.abs(values - 0.5) <= 1).all())


def are_watts(values: np.ndarray) -> bool:
    """Linear powers lie within [0, 1] too, where they would all pass for no signal."""
    return len(values) > 1 and 0 < values.min() < values.max() < MOST_WATTS


def shows_scale(values: np.ndarray) -> bool:
    """Whether samples on the [0, 1] scale are many and varied enough to be standardised."""
    return len(values) >= 4 and values.std() >= 0.005


def standard_scale(values: np.ndarray) -> tuple[float, float]:
    """The level and gain for which (values − level) / gain has a typical map's mean and spread."""
    gain = (values.std() if np.ptp(values) else USUAL_STD_DB) / PRIOR_STD
    return float(values.mean() - gain * PRIOR_MEAN), float(gain)


def thinned(
    cells: np.ndarray, values: np.ndarray, shape: tuple[int, ...], squares: int
) -> tuple[np.ndarray, np.ndarray]:
    """More samples than a grid of `squares` a side could hold are averaged within its squares."""
    if len(cells) <= squares**2:
        return cells, values
    return merge_samples(cells, values, cells * squares // shape @ (squares, 1))


def merge_samples(
    points: np.ndarray, values: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean point and value of each group. Samples that are all apart are left as they are."""
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) == len(values):
        return points, values
    *axes, means = (np.bincount(member_of, column) / sizes for column in (*points.T, values))
    return np.stack(axes, 1).round().astype(np.int64), means
