"""The maps that a policy trains on: a few layouts at a time, which are renewed as it goes.

An estimator's work on a layout, and the making of a map, are then shared by many steps. Yet no map
stays long enough to be learnt by heart.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from uavradio_env.maps.opening import open_maps
from uavradio_env.maps.simulated import CityMaps, SimulatedMaps
from uavradio_env.maps.source import MapSource, Selection

LAYOUTS = 24  # at a time
FIRST_LAYOUTS = 4  # so that a short run does not pay for them all
VALIDATION_LAYOUTS = 8
MAPS_PER_LAYOUT = 80  # at most, as in RadioMapSeer


def open_for_pool(maps: str) -> MapSource:
    """Open maps. An endless "urban" gets many maps on each layout, unless its name sets that."""
    source = open_maps(maps)
    if isinstance(source, CityMaps) and not source.pool and "maps_per_layout" not in maps:
        return open_maps(maps, maps_per_layout=MAPS_PER_LAYOUT)
    return source


def renewing_pool(
    maps: MapSource, num_envs: int, steps_per_map: int, seed: int, envs: range
) -> Iterator[list[int]]:
    """For each step of a batch of `num_envs`, the maps on which these `envs` of it would begin.

    Neighbouring environments share a slot, so each worker meets only its share of the layouts. A
    slot goes through one layout's maps, each for `steps_per_map` steps, and then draws another.
    """
    layouts, slots = _Layouts(maps), min(LAYOUTS, num_envs)
    rng = np.random.default_rng(seed)
    first = rng.choice(len(layouts), min(FIRST_LAYOUTS, len(layouts)), replace=False)
    stays = (rng.permutation(slots) + 1) / slots  # so that new layouts come one by one
    streams = [
        _maps_of_slot(layouts, first[slot * len(first) // slots], stays[slot], own)
        for slot, own in enumerate(rng.spawn(slots))
    ]
    for current in zip(*streams, strict=True):
        indices = [current[env * slots // num_envs] for env in envs]
        yield from itertools.repeat(indices, math.ceil(steps_per_map * slots / num_envs))


def validation_maps(maps: MapSource, count: int) -> MapSource:
    """Up to `count` maps from few layouts, so that the estimator can keep the pool's in memory."""
    layouts, rng = _Layouts(maps), np.random.default_rng(0)
    each = math.ceil(count / min(VALIDATION_LAYOUTS, len(layouts)))
    drawn = rng.choice(len(layouts), min(count, len(layouts)), replace=False)
    indices = [index for layout in drawn for index in layouts[layout][:each]]
    return Selection(maps, indices[:count], maps.split)


class _Layouts:
    """The indices of each layout's maps. A simulator has too many to list."""

    def __init__(self, maps: MapSource) -> None:
        self._each = maps.maps_per_layout if isinstance(maps, SimulatedMaps) else 0
        groups = defaultdict(list)
        for index in range(0 if self._each else len(maps)):
            groups[maps.layout(index)].append(index)
        self._groups, self._count = list(groups.values()), len(groups) or len(maps) // self._each

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, layout: int) -> Sequence[int]:
        if self._groups:
            return self._groups[layout]
        return range(layout * self._each, (layout + 1) * self._each)


def _maps_of_slot(
    layouts: _Layouts, layout: int, share: float, rng: np.random.Generator
) -> Iterator[int]:
    """Endless map indices: a `share` of the first layout's maps, and then whole random layouts."""
    while True:
        maps = rng.permutation(layouts[layout])[:MAPS_PER_LAYOUT]
        yield from maps[: math.ceil(share * len(maps))].tolist()
        layout, share = int(rng.integers(len(layouts))), 1
