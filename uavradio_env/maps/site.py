"""What is known of a place before the flight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Site:
    """A `RadioMap` or `RadioVolume` without its signal and transmitters. Its grids are read-only.

    They are (H, W), but for a volume's `blocked` and `obstacles`, which are (L, H, W). Only a
    volume has `altitudes_m`. The `family` "urban" states that there is one transmitter, so the site
    of an urban map with several is "custom". `offset_walls` states that the signal's walls may
    lie half a cell off the mask, as RadioMapSeer's do.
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

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.blocked.shape

    @cached_property
    def obstacles(self) -> np.ndarray:
        """Where a UAV may not go: buildings and no-fly zones."""
        return self.blocked if self.no_fly is None else read_only(self.blocked | self.no_fly)


def read_only(value: Any) -> Any:
    """A view of an array that cannot be written to. Any other value is returned as it is."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
