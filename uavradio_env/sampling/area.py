"""What a sampler is, and what it may know of a map."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from uavradio_env.flight.starts import start_regions
from uavradio_env.maps.radio_map import RadioMap


class SamplingArea:
    """A map's or volume's obstacles and roads. Keep one to draw from the same map many times.

    Attributes:
        blocked: Where no reading can be taken. On a measured map, that is more than `obstacles`.
    """

    def __init__(self, radio_map: RadioMap, most_samples: int) -> None:
        self.obstacles, self.roads = radio_map.obstacles, radio_map.roads
        self.blocked = self.obstacles | ~radio_map.scored
        self._map, self._most_samples = radio_map, most_samples

    @cached_property
    def starts(self) -> np.ndarray:
        return start_regions(self._map, self._most_samples) > 0

    @cached_property
    def oracle_transmitters(self) -> np.ndarray:
        """The true (n, 2) places, or else the strongest cell. Only `homing` may read them."""
        known, signal = self._map.transmitters, self._map.signal
        if known is not None and len(known):
            side = max(
                signal.shape[-2:]
            )  # from further off, no flight would reach the map's middle
            return known[:, :2].clip(-side / 4, np.add(signal.shape[-2:], side / 4))
        return np.array([np.unravel_index(signal.argmax(), signal.shape)[-2:]])


# Gives this many distinct free cells as an int (n, 2) or (n, 3) array, in the order taken.
Sampler = Callable[[SamplingArea, int, np.random.Generator], np.ndarray]


def check_room(is_free: np.ndarray, count: int) -> None:
    """Refuse to draw more samples than a mask has true cells."""
    if (free_cells := np.count_nonzero(is_free)) < count:
        raise ValueError(f"The map has {free_cells} free cells, too few for {count} samples.")


def first_visits(route: np.ndarray) -> np.ndarray:
    """A route of flat indices, less its returns to where it has already been."""
    return route[np.sort(np.unique(route, return_index=True)[1])]


def evenly_spaced(route: np.ndarray, count: int) -> np.ndarray:
    """So many points of a route, from its first to its last."""
    return route[np.linspace(0, len(route) - 1, count).round().astype(int)]


def as_cells(flat: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From flat indices to an (n, 2) or (n, 3) array of cells."""
    return np.stack(np.unravel_index(flat, shape), 1)
