"""What all map sources share: a lazy sequence of maps that knows their layouts."""

import dataclasses
import operator
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, overload

from uavradio_env.maps.radio_map import RadioMap, checked_map
from uavradio_env.maps.splits import split_of


class NotThisDataset(Exception):
    """A dataset's reader found none of its files."""


class MapSource(Sequence[RadioMap]):
    """A sequence of maps that are read or simulated when asked for. It pickles as its paths."""

    description: str
    split = "all"
    # Opened from a name or path with no split named, so that "auto" treats it as it does the path.
    stands_for_path = False

    @abstractmethod
    def read(self, index: int) -> RadioMap:
        """The map at an index that is known to be in range."""

    def layout(self, index: int) -> str:
        """A map's layout. A source that knows it without reading the map is quicker to split."""
        return self.read(index).layout

    @property
    def most_layouts(self) -> int:
        """A bound on how many layouts it has, for which no map is read."""
        return len(self)

    def given(self, index: int) -> RadioMap | None:
        """The user's own object, unchecked, if this is their sequence, which may change."""
        return None

    def in_split(self, split: str) -> "MapSource":
        """The maps whose layouts fall in "train", "val" or "test"."""
        kept = [index for index in range(len(self)) if split_of(self.layout(index)) == split]
        return Selection(self, kept, split)

    def spread(self, count: int) -> "MapSource":
        """Up to `count` maps from all over the source, since neighbours often share a layout."""
        count = min(count, len(self))
        return Selection(self, [len(self) * place // count for place in range(count)], self.split)

    @overload
    def __getitem__(self, index: int) -> RadioMap: ...
    @overload
    def __getitem__(self, index: slice) -> "MapSource": ...
    def __getitem__(self, index: Any) -> "RadioMap | MapSource":
        if isinstance(index, slice):
            return Selection(self, range(len(self))[index], self.split)
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no map {index}: {self!r}.")
        return self.read(int(index) % len(self))

    def __repr__(self) -> str:
        return f"{self.description}, split {self.split}, {len(self):,} maps"


class Selection(MapSource):
    """The maps of another source at these indices, which all belong to `split`."""

    def __init__(self, source: MapSource, indices: Sequence[int], split: str) -> None:
        self._source, self._indices = source, indices
        self.description, self.split = source.description, split
        self.stands_for_path = source.stands_for_path and split == source.split

    def __len__(self) -> int:
        return len(self._indices)

    def read(self, index: int) -> RadioMap:
        return self._source.read(self._indices[index])

    def layout(self, index: int) -> str:
        return self._source.layout(self._indices[index])

    @property
    def most_layouts(self) -> int:
        return min(len(self), self._source.most_layouts)

    def given(self, index: int) -> RadioMap | None:
        return self._source.given(self._indices[index])


class GivenMaps(MapSource):
    """Any sequence of maps that a user passes, which may itself be lazy."""

    description = "given maps"

    def __init__(self, maps: Sequence[RadioMap]) -> None:
        if not (hasattr(maps, "__len__") and hasattr(maps, "__getitem__")) or hasattr(maps, "keys"):
            raise ValueError(f"Expected a sequence of RadioMap, not a {type(maps).__name__}.")
        self._maps = maps

    def __len__(self) -> int:
        return len(self._maps)

    def read(self, index: int) -> RadioMap:
        radio_map = self.given(index)
        dataclasses.replace(radio_map)  # checks it again, in case it has been changed since
        return radio_map

    def given(self, index: int) -> RadioMap:
        return checked_map(self._maps[index])


def as_source(maps: RadioMap | Sequence[RadioMap]) -> MapSource:
    """One map, or any sequence of them, as a source."""
    if isinstance(maps, MapSource):
        return maps
    return GivenMaps([maps] if isinstance(maps, RadioMap) else maps)
