"""The examples of each training step, which depend on the seed and the step's number alone.

A run therefore resumes exactly, and gives the same result with any number of workers. Making a map
costs more than learning from it, so maps stay on shelves: step s takes one example from each map on
shelf s % 24, and a map is replaced once it has given `flights_per_map` of them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch.utils.data import Dataset, default_collate

from rme_models.training.flights import Flight, Flights
from rme_models.training.settings import EstimatorTraining
from uavradio_env import RadioMap

SHELVES = 24
FEW_SAMPLES_BIAS = 2  # the first samples of a flight change an estimate most


class ExampleMaker(Protocol):
    """One map, prepared for one kind of network."""

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> Mapping[str, Any]: ...


class Batches(Dataset[dict[str, torch.Tensor]]):
    """`places` are the positions in the whole batch that this process prepares."""

    def __init__(
        self,
        sources: Sequence[Flights],
        make_target: Callable[[RadioMap], ExampleMaker],
        settings: EstimatorTraining,
        places: range,
    ) -> None:
        if len(sources) > SHELVES:
            raise ValueError(f"Training takes at most {SHELVES} sources. Pack some together.")
        if SHELVES % max(settings.workers, 1):
            raise ValueError(f"workers must divide {SHELVES}, and {settings.workers} does not.")
        self._sources, self._make_target = sources, make_target
        self._settings, self._places = settings, places
        self._orders = [
            np.random.default_rng([settings.seed, index]).permutation(len(source))
            for index, source in enumerate(sources)
        ]
        self._shelved: dict[tuple[int, int], tuple[int, ExampleMaker, Flight]] = {}

    def __getitem__(self, step: int) -> dict[str, torch.Tensor]:
        fewest, most = self._settings.samples
        examples = []
        for place in self._places:
            target, fly = self._shelved_map(step, place)
            rng = np.random.default_rng([self._settings.seed, step, place])
            count = fewest + int((most - fewest + 1) * rng.random() ** FEW_SAMPLES_BIAS)
            examples.append(target.example(*fly(count, rng), most, rng))
        return default_collate(examples)

    def _shelved_map(self, step: int, place: int) -> tuple[ExampleMaker, Flight]:
        visit, shelf = divmod(step, SHELVES)
        turn, source = divmod(shelf, len(self._sources))
        shelves_of_source = len(range(source, SHELVES, len(self._sources)))
        # Adding the place staggers the replacements, so that every step costs the same.
        generation = (visit + place) // self._settings.flights_per_map
        generation -= place // self._settings.flights_per_map
        ordinal = (generation * shelves_of_source + turn) * self._settings.batch_size + place
        index = int(self._orders[source][ordinal % len(self._orders[source])])
        if self._shelved.get((shelf, place), (None,))[0] != index:
            radio_map, fly = self._sources[source].load(index)
            self._shelved[shelf, place] = (index, self._make_target(radio_map), fly)
        return self._shelved[shelf, place][1:]
