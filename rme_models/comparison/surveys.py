"""The maps that estimators are tested on, and the same samples of them for each."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from uavradio_env import RadioMap, draw_samples, read_samples
from uavradio_env.arguments import checks
from uavradio_env.maps.source import MapSource

MOST_FLIGHTS = 100_000
KEPT_CELLS = 2**25  # maps stay in memory up to this many cells in all: 512 urban ones
ROAD_SAMPLERS = ("road-random", "ga-c", "ga-s")


class Sampling(NamedTuple):
    """How a survey is taken: the sampler, its number of readings, and their noise's deviation."""

    sampler: str
    samples: int = 50
    noise_db: float = 0.0


class SampledMap(NamedTuple):
    """One survey: a map, its (n, 2) sampled cells, and the (n,) readings on the [0, 1] scale."""

    truth: RadioMap
    cells: np.ndarray
    values: np.ndarray


class Surveys:
    """`flights` surveys, spread over the maps. Each map has one before any has two."""

    def __init__(self, maps: MapSource, flights: int, seed: int = 0) -> None:
        flights = checks.whole_number("flights", flights, 1, MOST_FLIGHTS)
        self.maps, self.seed = maps.spread(flights), checks.whole_number("seed", seed, 0)
        count = len(self.maps)
        self.flights = [(number % count, number // count) for number in range(flights)]
        layouts = list(map(self.maps.layout, range(count)))
        self.layouts = [layouts[index] for index, _ in self.flights]
        self._kept: dict[int, RadioMap] = {}

    def draw(self, sampler: str, samples: int) -> Iterator[np.ndarray]:
        """Each flight's (samples, 2) cells. Maps of one layout share their road routes."""
        routes: dict[tuple[int, int], np.ndarray] = {}
        by_layout = sampler.partition(",")[0] in ROAD_SAMPLERS
        for (index, turn), layout in zip(self.flights, self.layouts, strict=True):
            key = (zlib.crc32(layout.encode()) if by_layout else index, turn)
            cells = routes.get(key)
            if cells is None:
                cells = draw_samples(sampler, self.read(index), samples, [*key, self.seed])
            if by_layout:
                routes[key] = cells
            yield cells

    def sampled(
        self, sampling: Sampling, drawn: Iterable[np.ndarray] | None = None
    ) -> Iterator[SampledMap]:
        """Each flight's map and readings. `drawn` is what `draw` gave earlier, if that was kept."""
        drawn = self.draw(sampling.sampler, sampling.samples) if drawn is None else drawn
        for (index, turn), cells in zip(self.flights, drawn, strict=True):
            truth, seed = self.read(index), [index, turn, self.seed, 1]
            yield SampledMap(truth, cells, read_samples(truth, cells, sampling.noise_db, seed))

    def read(self, index: int) -> RadioMap:
        """A map, which stays in memory while there is room."""
        if index in self._kept:
            return self._kept[index]
        radio_map = self.maps[index]
        if (len(self._kept) + 1) * radio_map.signal.size <= KEPT_CELLS:
            self._kept[index] = radio_map
        return radio_map

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_kept": {}}
