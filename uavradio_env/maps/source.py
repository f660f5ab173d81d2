"""What all map sources share: a lazy sequence that knows its layouts without reading its maps."""

import operator
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, overload

from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.splits import split_of


class NotThisDataset(Exception):
    """A dataset's reader found none of its files."""


class MapSource(Sequence[RadioMap]):
    """A sequence of maps that are read or simulated when asked for. It pickles as its paths."""

    description: str
    split = "all"

    @abstractmethod
    def read(self, index: int) -> RadioMap:
        """The map at an index that is known to be in range."""

    @abstractmethod
    def layout(self, index: int) -> str: ...

    def in_split(self, split: str) -> "MapSource":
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
    def __init__(self, source: MapSource, indices: Sequence[int], split: str) -> None:
        self._source, self._indices = source, indices
        self.description, self.split = source.description, split

    def __len__(self) -> int:
        return len(self._indices)

    def read(self, index: int) -> RadioMap:
        return self._source.read(self._indices[index])

    def layout(self, index: int) -> str:
        return self._source.layout(self._indices[index])


class GivenMaps(MapSource):
    """Any sequence of maps that a user passes, which may itself be lazy."""

    description = "given maps"

    def __init__(self, maps: Sequence[RadioMap]) -> None:
        self._maps = maps

    def __len__(self) -> int:
        return len(self._maps)

    def read(self, index: int) -> RadioMap:
        radio_map = self._maps[index]
        if not isinstance(radio_map, RadioMap):
            raise ValueError(
                f"Map {index} is a {type(radio_map).__name__}. Wrap arrays as "
                "RadioMap(signal=array, blocked=mask)."
            )
        return radio_map

    def layout(self, index: int) -> str:
        return self.read(index).layout
