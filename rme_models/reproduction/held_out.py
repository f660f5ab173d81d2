"""The maps that are tested on, and the same flights over them for every model."""

import zlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from rme_models.reproduction.identity import digest, maps_identity
from rme_models.reproduction.plan import AERIAL, ALSO, URBAN, Sampling
from rme_models.reproduction.study import Study
from uavradio_env import RadioMap, draw_samples, open_maps, read_samples
from uavradio_env.maps.simulated import SIMULATORS
from uavradio_env.maps.source import MapSource, Selection
from uavradio_env.maps.splits import split_of

MOST_FLIGHTS_PER_MAP = 10
MAPS_IN_MEMORY = 512
ROAD_SAMPLERS = ("road-random", "ga-c", "ga-s")

Sampled = tuple[RadioMap, np.ndarray, np.ndarray]  # the truth, cells and values


class HeldOut:
    """About `test_flights` flights, spread over the maps."""

    def __init__(self, name: str, maps: MapSource, study: Study) -> None:
        wanted, self._seed = study.sizes.test_flights, study.seed
        self.maps = maps.spread(wanted)
        repeats = min(round(wanted / len(self.maps)), MOST_FLIGHTS_PER_MAP)
        self.flights = [(index, turn) for index in range(len(self.maps)) for turn in range(repeats)]
        self.layouts = [self.maps.layout(index) for index, _ in self.flights]
        self.label = f"Simulated {name}" if name in SIMULATORS else maps.description
        self.identity = digest(maps_identity(name), self.layouts, study.seed)

    def draw(self, sampler: str, samples: int) -> np.ndarray:
        """The (flights, samples, 2) cells. Maps of one layout share their road routes."""
        drawn: dict[tuple[int, int], np.ndarray] = {}
        by_layout, all_cells = sampler.partition(",")[0] in ROAD_SAMPLERS, []
        for (index, turn), layout in zip(self.flights, self.layouts, strict=True):
            key = (zlib.crc32(layout.encode()) if by_layout else index, turn)
            if key not in drawn:
                drawn[key] = draw_samples(sampler, self.read(index), samples, [self._seed, *key])
            all_cells.append(drawn[key])
        return np.array(all_cells, np.int16)

    def surveys(self, sampling: Sampling, drawn: np.ndarray) -> Iterator[Sampled]:
        for (index, turn), cells in zip(self.flights, drawn.astype(np.int64), strict=True):
            truth, seed = self.read(index), [self._seed, index, turn, 1]
            yield truth, cells, read_samples(truth, cells, sampling.noise_db, seed)

    def read(self, index: int) -> RadioMap:
        return _read(self, index)


def open_test_sets(study: Study) -> dict[str, HeldOut]:
    sets = {
        key: HeldOut(name, open_maps(name, "test"), study)
        for key, name in ((URBAN, study.urban), (AERIAL, study.aerial))
    }
    if study.also_test:
        sets[ALSO] = HeldOut(study.also_test, _unseen(study.also_test, study.urban), study)
    return sets


def _unseen(name: str, training: str) -> MapSource:
    """Leaves out any layout that training or validation also has."""
    if name in SIMULATORS:
        return open_maps(name, "test")
    maps = open_maps(name)
    layouts = list(map(maps.layout, range(len(maps))))
    if training in SIMULATORS:
        known = {layout for layout in layouts if layout.startswith(f"{training}-")}
    else:
        source = open_maps(training)
        known = set(map(source.layout, range(len(source))))
    kept = [i for i, one in enumerate(layouts) if one not in known or split_of(one) == "test"]
    if not kept:
        raise ValueError(f"Every layout of {name} is one that the networks are trained on.")
    return Selection(maps, kept, maps.split)


@lru_cache(MAPS_IN_MEMORY)
def _read(held_out: HeldOut, index: int) -> RadioMap:
    return held_out.maps[index]
