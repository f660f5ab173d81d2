"""What is known of a place before the flight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uavradio_env.arguments import checks

MOST_KNOWN = 64


@dataclass(frozen=True, eq=False)
class Site:
    """A `RadioMap` or `RadioVolume` without its signal and transmitters. Its grids are read-only.

    They are (H, W), but for a volume's `blocked` and `obstacles`, which are (L, H, W). Only a
    volume has `altitudes_m`. The `family` "urban" states that there is one transmitter, so the site
    of an urban map with several is "custom". `offset_walls` states that the signal's walls may
    lie half a cell off the mask, as RadioMapSeer's do.

    Attributes:
        readable: On a measured map, the cells that have readings. Elsewhere it is None.
        known_transmitters: None unless you know them. A row for each: its row and column, which may
            lie off the grid, and then, if you know them, its height in metres and its azimuth in
            degrees clockwise from north. NaN is unknown. The height is above the ground in a
            volume, and above or below the readings on a map.
        known_error_m: The standard deviation, along each axis, of where those truly stand.
    """

    blocked: np.ndarray
    cell_m: float
    dbm_range: tuple[float, float]
    family: str
    no_fly: np.ndarray | None = None
    roads: np.ndarray | None = None
    terrain: np.ndarray | None = None
    heights_m: np.ndarray | None = None
    frequency_mhz: float | None = None
    altitudes_m: np.ndarray | None = None
    offset_walls: bool = False
    readable: np.ndarray | None = None
    known_transmitters: np.ndarray | None = None
    known_error_m: float = 5.0

    def __post_init__(self) -> None:
        if self.known_transmitters is not None:
            checks.positive("known_error_m", self.known_error_m)
            object.__setattr__(self, "known_transmitters", _masts(self.known_transmitters))

    @property
    def masts(self) -> np.ndarray:
        """(n, 4): the `known_transmitters`, with NaN for what is unknown. n may be 0."""
        known = np.empty((0, 4)) if self.known_transmitters is None else self.known_transmitters
        return np.pad(known, ((0, 0), (0, 4 - known.shape[1])), constant_values=np.nan)

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.blocked.shape

    @cached_property
    def obstacles(self) -> np.ndarray:
        """Where a UAV may not go: buildings and no-fly zones."""
        return self.blocked if self.no_fly is None else read_only(self.blocked | self.no_fly)


def _masts(given: Any) -> np.ndarray | None:
    masts = np.atleast_2d(checks.numbers("known_transmitters", given)).astype(float)
    is_table = masts.ndim == 2 and len(masts) <= MOST_KNOWN and 2 <= masts.shape[1] <= 4
    if masts.size and not (is_table and np.isfinite(masts[:, :2]).all() and ~np.isinf(masts).any()):
        raise ValueError(
            f"known_transmitters must be up to {MOST_KNOWN} rows of (row, col), which a height in "
            f"metres and an azimuth in degrees may follow, not {given!r}."
        )
    return read_only(masts) if masts.size else None


def read_only(value: Any) -> Any:
    """A view of an array that cannot be written to. Any other value is returned as it is."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
