"""The maps in use, laid out as arrays that compiled code can index.

An environment keeps the maps that it has flown, so a reset on one of them reads and simulates
nothing. Over all the environments of a process, signals take at most 1 GiB, which is 2,048 maps of
256 × 256 cells. What is stored once for each layout has the same cap, which is about 2,000 layouts.
Beyond that, the least recently used make room. Maps that are being flown always stay, and no
episode depends on what is kept.

A source of over four times what fits would seldom find a map kept, so none is. RadioMapSeer
therefore keeps only its layouts, in under 400 MB, and plain "urban" keeps nothing. While a layout
is kept, its maps share one `Site` object.

The RMSE's coefficients take a further 170 KB for each map. Each different map in flight takes about
5 MB at 512 × 512 cells.
"""

import copy
import dataclasses
import hashlib
import math
import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from uavradio_env.envs import slots
from uavradio_env.envs.channels import VIEW
from uavradio_env.envs.settings import Settings
from uavradio_env.flight.airspace import closed_cells
from uavradio_env.flight.moves import layered_free_distances
from uavradio_env.flight.starts import start_regions
from uavradio_env.flight.state import GRID, Grids
from uavradio_env.maps import reuse
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.resize import shrink
from uavradio_env.maps.site import Site
from uavradio_env.maps.source import MapSource
from uavradio_env.presets import VOLUME_ENV_ID

OUT_OF_REACH = 4  # a source of this many times what fits would seldom find anything kept
OBJECT_BYTES = 8192  # allowed for what a map or a site holds besides its cells


class MapBank:
    """An entry for each map that is being flown, and for the latest others that there is room for.

    Maps of one layout share a `Site`, and its rows of the arrays. Grids are padded to the size of
    the largest map met so far.
    """

    grids: Grids
    buildings: np.ndarray  # uint8 [site, row, col], as the observation shows a map's

    def __init__(self, maps: MapSource, settings: Settings, axes: int, is_reused: bool) -> None:
        self._source, self._settings, self._axes = maps, settings, axes
        self._is_reused = is_reused
        self._clear((0, 0, 0))

    def enter(
        self, indices: list[int], envs: np.ndarray, flights: np.ndarray, compare_cells: bool
    ) -> np.ndarray:
        """The entries of these maps, which go to `envs`. The other `flights` keep their maps.

        A user's sequence is asked every time, as it may be a curriculum. Edits within a map's
        arrays are found by `compare_cells`, which costs as much as a whole batched episode.
        """
        entries: list[int] = []
        in_use: set[int] = set()
        for index in indices:
            entry, given = self._entries.find(index), self._source.given(index)
            if entry is not None and given and not self._is_current(entry, given, compare_cells):
                self._entries.forget(entry)
                entry = None
            if entry is None:
                radio_map = self._read(index, given)
                shape = _layered(radio_map.shape)
                if any(map(operator.gt, shape, self.grids.signal.shape[1:])):
                    entries, in_use = self._widen(shape, envs, flights, entries), set()
                in_use = in_use or {*np.delete(flights["entry"], envs).tolist(), *entries, -1}
                entry = self._load(index, radio_map, in_use)
                self._given[entry] = dict(vars(given)) if given else {}
            if in_use:
                in_use.add(entry)
            self._places.touch(self._place_of[entry])
            entries.append(entry)
        return np.array(entries, np.int64)

    def _is_current(self, entry: int, given: RadioMap, compare_cells: bool) -> bool:
        try:
            is_same = vars(given) == self._given[entry]  # which compares identities first
        except ValueError:  # an array was replaced
            return False
        if not (is_same and compare_cells):
            return is_same
        grids = ("signal", "blocked", "no_fly")[: 2 + (self._settings.no_fly is None)]
        grids += ("heights_m", "altitudes_m") if self._axes == 3 else ()
        kept: Any = self.maps[entry]
        if given.readings is not None and not np.array_equal(given.readings, kept.readings, True):
            return False
        return all(np.array_equal(getattr(given, name), getattr(kept, name)) for name in grids)

    def _read(self, index: int, given: RadioMap | None) -> RadioMap:
        """A copy, which `replace` also checks again."""
        radio_map = dataclasses.replace(given) if given else copy.copy(self._source[index])
        if radio_map.ndim > self._axes:
            raise ValueError(
                f"{radio_map!r} has layers, and this environment flies at one height. Fly it in "
                f"{VOLUME_ENV_ID} (--task 3d), or pass one layer, as volume.layer(0)."
            )
        if radio_map.ndim < self._axes:
            raise ValueError(
                f"{VOLUME_ENV_ID} flies through volumes, such as those of maps='city', and "
                f"{radio_map!r} has no layers. Fly it in UAVRadioMap-v0."
            )
        if self._settings.no_fly is not None:
            radio_map = dataclasses.replace(radio_map, no_fly=self._settings.no_fly)
        self._settings.check_cell(radio_map.cell_m)
        return radio_map

    def _load(self, index: Hashable, radio_map: RadioMap, in_use: set[int]) -> int:
        place = self._place(radio_map, in_use)
        site, shared, start_layer = self._sites[place]
        for name, grid in shared.items():  # the maps of one layout hold its grids once
            setattr(radio_map, name, grid)
        entry = self._take(self._entries, index, in_use, len(self._source))
        sizes, signal = (_with_row(one, entry) for one in (self.grids.sizes, self.grids.signal))
        self.grids = self.grids._replace(sizes=sizes, signal=signal)
        if self._settings.transmitters_known:
            site = radio_map.told(site)
        self.maps[entry], self.sites[entry], self._place_of[entry] = radio_map, site, place
        shape, scale = _layered(site.shape), (site.dbm_range[0], radio_map.span_db)
        sizes[entry] = place, start_layer, *shape, site.cell_m, *scale, site.readable is not None
        signal[_corner(entry, shape)] = radio_map.signal
        if (own := radio_map.readings) is not None:
            more = np.subtract((len(signal), *own.shape), self.grids.readings.shape).clip(0)
            if more.any():
                wider = np.pad(
                    self.grids.readings, [(0, one) for one in more], constant_values=np.nan
                )
                self.grids = self.grids._replace(readings=wider)
                self._entries.slot_bytes = max(self._entries.slot_bytes, 2 * wider[0].nbytes)
            self.grids.readings[entry] = np.nan
            self.grids.readings[_corner(entry, own.shape)] = own
        return entry

    def _place(self, radio_map: RadioMap, entries_in_use: set[int]) -> int:
        """The row of the map's site, which is made unless an equal one is kept."""
        site = radio_map.site
        key = site.shape, *map(_digest, vars(site).values())
        if (place := self._places.find(key)) is not None:
            return place

        in_use = {self._place_of[entry] for entry in entries_in_use if entry >= 0}
        own = {name: one for name, one in vars(radio_map).items() if name in vars(site)}
        own = {name: one for name, one in own.items() if np.ndim(one) > 1}
        closed, shape = closed_cells(site, self._settings), _layered(site.shape)
        if closed.all() and not site.obstacles.all():
            raise ValueError(
                f"No cell of {radio_map!r} is both under ceiling_m={self._settings.ceiling_m:g} "
                f"and clearance_m={self._settings.clearance_m:g} above the roofs. Its layers are "
                f"at {site.altitudes_m} m. Without heights_m, any layer may have a roof just below."
            )
        starts = start_regions(radio_map, self._settings.samples, closed).reshape(shape)
        # The free distances and starts, and the obstacles if they are not the buildings.
        size = (2 * self._axes + 2) * math.prod(self.grids.signal.shape[1:]) + sum(
            one.nbytes for one in own.values()
        )
        self._places.slot_bytes = max(self._places.slot_bytes, size + OBJECT_BYTES)
        place = self._take(self._places, key, in_use, self._source.most_layouts)
        for entry, its_place in self._place_of.items() if place in self._sites else ():
            if its_place == place:
                self._entries.forget(entry)
        self._sites[place] = site, own, int(starts.any((1, 2)).argmax())
        grids, cells = self.grids, _corner(place, shape)
        self.grids = grids = grids._replace(
            free_distance=_with_row(grids.free_distance, place),
            starts=_with_row(grids.starts, place),
            altitudes_m=_with_row(grids.altitudes_m, place),
        )
        grids.free_distance[cells] = layered_free_distances(closed)
        grids.starts[cells] = starts
        if site.altitudes_m is not None:
            grids.altitudes_m[cells[:2]] = site.altitudes_m
        else:
            self.buildings = _with_row(self.buildings, place)
            self.buildings[place] = shrink(site.obstacles, VIEW)
        return place

    def _take(self, kept: slots.Slots, key: Hashable, in_use: set[int], count: int) -> int:
        if self._is_reused:  # the windows of a batch lie a little apart
            return kept.take(key, in_use, reuse.MAPS + reuse.MAPS // 4)
        is_in_reach = count * kept.slot_bytes <= OUT_OF_REACH * slots.KEPT_BYTES
        return kept.take(key, in_use, len(self._source) * is_in_reach)

    def _widen(
        self, shape: tuple[int, ...], envs: np.ndarray, flights: np.ndarray, entries: list[int]
    ) -> list[int]:
        """Begin again with larger grids, and only the maps in use. These get new entries."""
        maps, given, old = self.maps, self._given, self._entries
        flying = np.setdiff1d(np.flatnonzero(flights["entry"] >= 0), envs)
        self._clear(tuple(map(max, shape, self.grids.signal.shape[1:])))
        moved: dict[int, int] = {}
        for entry in {*flights["entry"][flying].tolist(), *entries}:
            moved[entry] = self._load(old.key(entry), maps[entry], set(moved.values()))
            self._given[moved[entry]] = given[entry]
        flights["entry"][envs] = -1
        flights["entry"][flying] = [moved[entry] for entry in flights["entry"][flying].tolist()]
        flights["site"][flying] = self.grids.sizes["site"][flights["entry"][flying]]
        return [moved[entry] for entry in entries]

    def _clear(self, shape: tuple[int, ...]) -> None:
        # A signal is held twice, in its `RadioMap` and in `Grids`.
        self._entries = slots.Slots("maps", max(8 * math.prod(shape), OBJECT_BYTES))
        self._places = slots.Slots("sites", 0)
        # By entry:
        self.maps: dict[int, RadioMap] = {}
        self.sites: dict[int, Site] = {}
        self._place_of: dict[int, int] = {}
        self._given: dict[int, dict[str, object]] = {}  # the attributes of the user's map
        # By the site's row, with its maps' grids and its `start_layer`:
        self._sites: dict[int, tuple[Site, dict[str, np.ndarray], int]] = {}
        self.buildings = np.zeros((0, VIEW, VIEW), np.uint8)
        self.grids = Grids(
            np.zeros(0, GRID),
            np.zeros((0, *shape, 2 * self._axes), np.uint8),
            np.zeros((0, *shape), np.uint8),
            np.zeros((0, *shape), np.float32),
            np.zeros((0, shape[0])),
            np.zeros((0, 0, 0, 0), np.float32),
        )


def _layered(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, *shape)[-3:]


def _corner(row: int, shape: tuple[int, ...]) -> tuple[Any, ...]:
    return row, *map(slice, shape)


def _digest(value: Hashable | np.ndarray) -> Hashable:
    if not isinstance(value, np.ndarray):
        return value
    return hashlib.sha256((np.packbits(value) if value.dtype == bool else value).tobytes()).digest()


def _with_row(array: np.ndarray, row: int) -> np.ndarray:
    if row < len(array):
        return array
    longer = np.zeros((max(2 * row, 1), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
