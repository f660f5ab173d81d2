"""The colours of maps, shared by the live view, the figures and the pictures of real sites."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, ListedColormap, to_rgba

from uavradio_env.maps.radio_map import RadioMap

# Turbo's nearly black end is left off, so that the weakest signal does not look like a building.
SIGNAL_COLOURS = ListedColormap(colormaps["turbo"](np.linspace(0.09, 1, 256)))
ERROR_COLOURS = colormaps["magma"]
POSTERIOR_COLOURS = colormaps["inferno"]
BUILDING, BOUNDARY = (66, 68, 72), (0, 0, 0)
UNKNOWN = (226, 226, 222)  # where a measured map has no reading
OUTAGE_RED = "#c4161c"


class Scale(NamedTuple):
    """How values become colours, and what the colour bar says.

    Attributes:
        limits: The values at the two ends of `colours`.
        label: The unit, or other words for the colour bar.
        names: If the values are categories numbered from 1, the name of each.
        floor: Values below this mean no service, and are red.
    """

    colours: Colormap
    limits: tuple[float, float]
    label: str = ""
    names: Sequence[str] = ()
    floor: float = -np.inf

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return the uint8 RGBA colour of each value. NaN is transparent."""
        low, high = self.limits
        picture = self.colours((values - low) / (high - low), bytes=True)
        picture[values < self.floor] = np.multiply(to_rgba(OUTAGE_RED), 255)
        return picture


@lru_cache(maxsize=1)  # each panel of each frame asks
def signal_limits(radio_map: RadioMap) -> tuple[float, float]:
    """Return the part of [0, 1] that the colour bar spans: nearly all of the map's free cells."""
    low, high = np.percentile(radio_map.signal[radio_map.scored], [1, 99.95]).tolist()
    return low, max(high, low + 0.02)


def error_limit(radio_map: RadioMap) -> float:
    """Return the top of the colour bar for errors, on the map's [0, 1] scale."""
    low, high = signal_limits(radio_map)
    return (high - low) / 4
