"""Training episodes that reuse cities: they are drawn from a window that slides over the maps.

Making a map, and an estimator's work on its layout, are then shared by many episodes. Yet the
window never comes back, so no map can be learnt by heart.

With `reuse_cities=True`, the window holds 256 maps on 16 layouts, and a simulated city gets up to
256 transmitters in turn. After n episodes the window has moved on by 16 √n maps, or by n / 16 once
that is more. It also begins one map further on for every eight seeds, in case you seed each
episode.

This applies to a train split of over 256 maps. Any other split, and a pool that you size with
`layouts`, is drawn evenly. Each environment's window moves with its own episodes since it was
seeded, so a batch still gives the episodes of single environments. `options={"map": i}` counts all
the transmitters of one city before those of the next.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from uavradio_env.maps.simulated import CityMaps, SimulatedMaps
from uavradio_env.maps.source import MapSource

MAPS, LAYOUTS = 256, 16  # in the window
MAPS_PER_LAYOUT = 256  # at most, before the layout gives way to another
PACE = 16  # after n episodes, the window has moved by PACE × √n maps
MOST_REUSE = 16  # or by n / MOST_REUSE if that is more, so that a long run learns no map by heart
SEEDS_PER_MAP = 8  # it begins further on for a later seed, in case every episode is seeded


class Layouts:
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


def is_reusable(maps: MapSource) -> bool:
    """Only a large train split is. Tests, and a pool that the user has sized, are drawn evenly."""
    is_pool = isinstance(maps, SimulatedMaps) and maps.pool is not None
    return maps.split == "train" and len(maps) > MAPS and not is_pool


def with_many_transmitters(maps: MapSource) -> MapSource:
    """The same source, with many maps on each city if it simulates cities and would have one."""
    if isinstance(maps, CityMaps) and maps.maps_per_layout == 1:
        return maps.with_maps_per_layout(MAPS_PER_LAYOUT)
    return maps


class Window:
    """Each environment's window moves with its own count of episodes since it was seeded.

    So its episodes do not depend on the batch, though the whole batch flies the same few maps. The
    maps take turns among LAYOUTS slots, whose layouts are replaced one by one.
    """

    def __init__(self, maps: MapSource, num_envs: int) -> None:
        self._layouts = Layouts(maps)
        self._episodes, self._starts = np.zeros((2, num_envs), np.int64)
        self._stay = min(len(maps) // len(self._layouts), MAPS_PER_LAYOUT)
        self._first_layout, self._weight = 0, 1
        self._slots: np.ndarray | None = None

    def begin(self, env: int, seed: int) -> None:
        self._episodes[env], self._starts[env] = 0, seed // SEEDS_PER_MAP % 2**40

    def share(self, envs: range, num_envs: int, seed: int) -> None:
        """Serve these `envs` of one learner's batch, which begins on layouts of the seed's own.

        The window then moves with the whole batch's episodes. Neighbouring environments keep to one
        slot, so that a worker meets only its share of the layouts.
        """
        self._first_layout, self._weight = LAYOUTS * seed, num_envs
        self._slots = np.array(envs) * LAYOUTS // num_envs if num_envs >= LAYOUTS else None

    def indices(self, envs: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The maps at these places in the windows of the environments that begin an episode."""
        flown = self._weight * self._episodes[envs]
        moved = np.maximum(PACE * np.sqrt(flown), flown / MOST_REUSE).astype(int)
        numbers = places + moved + self._starts[envs]
        if self._slots is not None:
            numbers += self._slots[envs] - numbers % LAYOUTS
        self._episodes[envs] += 1
        return np.array(list(map(self._index, numbers.tolist())), np.int64)

    def _index(self, number: int) -> int:
        turn, slot = divmod(number, LAYOUTS)
        generation = (turn + slot * self._stay // LAYOUTS) // self._stay
        layout = (self._first_layout + slot + LAYOUTS * generation) % len(self._layouts)
        maps = self._layouts[layout]
        return maps[turn % len(maps)]
