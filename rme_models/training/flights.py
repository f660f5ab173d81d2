"""Where training flights come from: samplers over a map source, or recorded rollouts."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from uavradio_env import RadioMap, read_samples
from uavradio_env.maps.source import MapSource
from uavradio_env.rollouts import Episode
from uavradio_env.sampling.area import SamplingArea
from uavradio_env.sampling.samplers import make_sampler

NOISY_SHARE = 0.25
MAPS_THAT_HIDE_A_LAYOUT = 8

# Draws the cells and values of a flight with about this many samples.
Flight = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]]


class FreshFlights:
    """A new flight for every example: the paper's equation 5."""

    def __init__(
        self, maps: MapSource, samplers: Sequence[str], most_samples: int, noise_db: float
    ) -> None:
        for name in samplers:
            make_sampler(name)
        self._maps, self._samplers = maps, samplers
        self._most_samples, self._noise_db = most_samples, noise_db

    @cached_property
    def buildings_identify_maps(self) -> bool:
        """Whether a network that knew a map's layout by heart would know its signal too."""
        layouts = set(map(self._maps.layout, range(len(self))))
        return len(self) < MAPS_THAT_HIDE_A_LAYOUT * len(layouts)

    def __len__(self) -> int:
        return len(self._maps)

    def load(self, index: int) -> tuple[RadioMap, Flight]:
        radio_map = self._maps[index]
        area = SamplingArea(radio_map, self._most_samples)
        samplers = [make_sampler(name) for name in self._samplers]

        def fly(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            cells = samplers[rng.integers(len(samplers))](area, count, rng)
            noise_db = rng.uniform(0, self._noise_db) * (rng.random() < NOISY_SHARE)
            return cells, read_samples(radio_map, cells, noise_db, rng)

        return radio_map, fly


class RecordedFlights:
    """The first samples of recorded episodes, as they were read."""

    buildings_identify_maps = True  # and a recorded flight identifies its own

    def __init__(self, episodes: Sequence[Episode], indices: Sequence[int]) -> None:
        self._episodes, self._indices = episodes, indices

    def __len__(self) -> int:
        return len(self._indices)

    def load(self, index: int) -> tuple[RadioMap, Flight]:
        episode = self._episodes[self._indices[index]]
        return episode.radio_map, lambda count, _: (episode.cells[:count], episode.values[:count])


Flights = FreshFlights | RecordedFlights
