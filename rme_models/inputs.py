"""What every estimator does first: check the samples, and know what to say without any."""

from typing import Any

import numpy as np

from uavradio_env import Site
from uavradio_env.arguments import checks
from uavradio_env.maps.radio_map import URBAN_DBM_RANGE

# The level and spread of a typical map's free cells, on the [0, 1] scale.
PRIOR_MEAN = 0.35
PRIOR_STD = 0.15
USUAL_STD_DB = 10.0


def is_volume(blocked: Any) -> bool:
    """Of a mask, or of the `Site` that stands for it."""
    return np.ndim(blocked.blocked if isinstance(blocked, Site) else blocked) == 3


def check_flat(blocked: Any) -> None:
    if is_volume(blocked):
        raise ValueError(
            f"This estimator takes a map of (rows, columns), not a volume of {np.shape(blocked)}. "
            "Use accurate, volume-net, gp or kriging, or take one layer as volume.layer(0)."
        )


def checked_volume_site(site: Any, estimator: str) -> Site:
    if not is_volume(site):
        raise ValueError(f"{estimator} takes volumes, not maps. Use default, accurate or gp.")
    if not isinstance(site, Site) or site.altitudes_m is None:
        raise ValueError(
            f"{estimator} needs a volume's altitudes and cell size. Give it volume.site in place "
            "of the mask."
        )
    return site


def checked_mask(blocked: Any, takes_volumes: bool = False) -> np.ndarray:
    """A `Site` may stand for its mask."""
    if not takes_volumes:
        check_flat(blocked)
    mask = blocked.blocked if isinstance(blocked, Site) else blocked
    return checks.mask("blocked", mask, 3 if is_volume(mask) else 2)


def as_site(known: Any, blocked: np.ndarray) -> Site:
    """A bare mask stands for cells of 1 m on RadioMapSeer's scale."""
    return known if isinstance(known, Site) else Site(blocked, 1.0, URBAN_DBM_RANGE, "custom")


def checked_samples(
    blocked: Any, cells: Any, values: Any, takes_volumes: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mask, the distinct cells and float64 values. Readings of one cell are averaged."""
    blocked = checked_mask(blocked, takes_volumes)
    cells = checks.cells("cells", cells, blocked.shape)
    values = checks.numbers("values", values).astype(np.float64)
    if values.shape != (len(cells),):
        raise ValueError(f"There are {len(cells)} cells, but values has shape {values.shape}.")
    if not np.isfinite(values).all():
        raise ValueError("values holds NaN or infinity. Leave those samples out.")
    if len(cells) > checks.MAX_SAMPLES:
        raise ValueError(f"{len(cells):,} samples are over the limit of {checks.MAX_SAMPLES:,}.")
    return blocked, *merge_samples(cells, values, flat_indices(cells, blocked.shape))


def flat_indices(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.ravel_multi_index(tuple(cells.T), shape)


def is_unit_scale(values: np.ndarray) -> bool:
    """Noise may carry a reading a little outside [0, 1]."""
    return bool((np.abs(values - 0.5) <= 1).all())


def shows_scale(values: np.ndarray) -> bool:
    """Whether samples on the [0, 1] scale are many and varied enough to be standardised."""
    return len(values) >= 4 and values.std() >= 0.005


def standard_scale(values: np.ndarray) -> tuple[float, float]:
    """The level and gain for which (values − level) / gain has a typical map's mean and spread."""
    gain = (values.std() if np.ptp(values) else USUAL_STD_DB) / PRIOR_STD
    return float(values.mean() - gain * PRIOR_MEAN), float(gain)


def check_unit_scale(values: np.ndarray, estimator: str, other: str = "family-net") -> None:
    if not is_unit_scale(values):
        raise ValueError(
            f"{estimator} takes values on the [0, 1] scale, but they run from {values.min():g} to "
            f"{values.max():g}. Scale dBm first, or use {other}, which takes any scale."
        )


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
