"""The examples of each training step, which depend on the seed and the step's number alone.

A run therefore resumes exactly, and gives the same result with any number of workers.

Making a map costs more than learning from it, so a map gives several flights. They all go into one
batch: a map that came back in a later step would be recalled by its buildings, and the network
would learn to ignore its samples.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch.utils.data import Dataset, default_collate

from rme_models.networks.loss import Batch, Examples, ScoredFlight
from rme_models.networks.mirroring import mirrored
from rme_models.training.flights import Flights
from rme_models.training.settings import EstimatorTraining
from uavradio_env import RadioMap

FEWEST_MAPS = 4  # in a batch, whatever flights_per_map says
FEW_SAMPLES_BIAS = 2  # the first samples of a flight change an estimate most


class Batches(Dataset[Batch]):
    """`places` are the positions in the whole batch that this process prepares.

    With `mirror`, a map that returns in a later epoch does so as one of its mirror images.
    """

    def __init__(
        self,
        sources: Sequence[Flights],
        prepare: Callable[[RadioMap], Examples],
        settings: EstimatorTraining,
        places: range,
        mirror: bool = False,
    ) -> None:
        self._sources, self._prepare, self._mirror = sources, prepare, mirror
        self._settings, self._places = settings, places
        maps = -(-settings.batch_size // settings.flights_per_map)
        self._maps_per_step = min(max(maps, FEWEST_MAPS), settings.batch_size)
        self._orders: dict[int, tuple[int, np.ndarray]] = {}  # by source: an epoch and its shuffle

    def __getitem__(self, step: int) -> Batch:
        settings, examples = self._settings, []
        fewest, most = settings.samples
        for turn, places in itertools.groupby(self._places, self._turn):
            source, map_index, epoch = self._draw(step * self._maps_per_step + turn)
            radio_map, fly = source.load(map_index)
            is_mirrored = self._mirror and epoch > 0 and source.buildings_identify_maps
            prepared = self._prepare(radio_map)
            for place in places:
                rng = np.random.default_rng([settings.seed, step, place])
                count = fewest + int((most - fewest + 1) * rng.random() ** FEW_SAMPLES_BIAS)
                cells, values = fly(count, rng)
                if is_mirrored:
                    image, cells = mirrored(radio_map, cells, rng)
                    prepared = self._prepare(image)
                examples.append(prepared.example(cells, values, most, rng))
        return {key: _collated([one[key] for one in examples]) for key in examples[0]}

    def latest_maps(self, steps_done: int, source: int, count: int) -> list[int]:
        """Up to `count` maps of this source, from those that these steps learnt from last."""
        ordinals = range(source, steps_done * self._maps_per_step, len(self._sources))
        return sorted({self._draw(ordinal)[1] for ordinal in ordinals[-count:]})

    def _turn(self, place: int) -> int:
        """Which of a step's maps gives the example at this place in the batch."""
        return place * self._maps_per_step // self._settings.batch_size

    def _draw(self, ordinal: int) -> tuple[Flights, int, int]:
        """The source, the index in that source and the epoch of a run's map of this number."""
        turn, source = divmod(ordinal, len(self._sources))
        epoch, place = divmod(turn, len(self._sources[source]))
        if self._orders.get(source, (None,))[0] != epoch:
            rng = np.random.default_rng([self._settings.seed, source, epoch])
            self._orders[source] = epoch, rng.permutation(len(self._sources[source]))
        return self._sources[source], int(self._orders[source][1][place]), epoch


def _collated(column: list[Any]) -> Any:
    return column if isinstance(column[0], ScoredFlight) else default_collate(column)
