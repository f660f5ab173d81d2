"""What is known of a place before the flight."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from uavradio_env.maps.radio_map import RadioMap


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

    @classmethod
    def of(cls, radio_map: "RadioMap") -> "Site":
        known = {one.name: read_only(getattr(radio_map, one.name, None)) for one in fields(cls)}
        has_several = radio_map.transmitters is not None and len(radio_map.transmitters) > 1
        if has_several and radio_map.family == "urban":
            known["family"] = "custom"
        known["offset_walls"] = radio_map.family == "urban" or radio_map.shape == (256, 256)
        return cls(**known)

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.blocked.shape

    @cached_property
    def obstacles(self) -> np.ndarray:
        """Where a UAV may not go: buildings and no-fly zones."""
        return self.blocked if self.no_fly is None else read_only(self.blocked | self.no_fly)


def read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
