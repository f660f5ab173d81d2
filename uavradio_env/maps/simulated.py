"""Simulated sources, indexed like a dataset: map i is the same everywhere."""

from importlib import import_module

import numpy as np

from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.source import MapSource
from uavradio_env.maps.splits import PATTERN, split_of

SIMULATORS = ("urban", "aerial")
LAYOUTS = 1_000_000
# Raise this with any change to what the simulators produce.
GENERATOR_VERSION = 2


class SimulatedMaps(MapSource):
    """One map for each of a million layouts."""

    def __init__(self, simulator: str, split: str = "all") -> None:
        self.simulator, self.split = simulator, split
        self.description = f"{simulator} (simulated)"
        self._per_decade = len(PATTERN) if split == "all" else PATTERN.count(split)

    def __len__(self) -> int:
        return LAYOUTS // len(PATTERN) * self._per_decade

    def read(self, index: int) -> RadioMap:
        number = self._number(index)
        rng = np.random.default_rng([SIMULATORS.index(self.simulator), number])
        module = import_module(f"uavradio_env.simulation.{self.simulator}")
        return module.simulate(rng, self._name(number))

    def layout(self, index: int) -> str:
        return self._name(self._number(index))

    def in_split(self, split: str) -> MapSource:
        return SimulatedMaps(self.simulator, split)

    def _name(self, number: int) -> str:
        return f"{self.simulator}-{number}"

    def _number(self, index: int) -> int:
        decade, place = divmod(index, self._per_decade)
        numbers = range(decade * len(PATTERN), (decade + 1) * len(PATTERN))
        return [n for n in numbers if self.split in ("all", split_of(self._name(n)))][place]
