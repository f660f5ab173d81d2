"""The maps in use, laid out as arrays that compiled code can index."""

import dataclasses

import numpy as np

from uavradio_env.envs.observation import VIEW
from uavradio_env.envs.settings import Settings
from uavradio_env.flight.fleet import SITE
from uavradio_env.flight.moves import free_runs
from uavradio_env.flight.starts import start_cells
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.resize import shrink
from uavradio_env.maps.source import MapSource

KEPT_CELLS = 2**24  # a source of up to this many cells in all (256 urban maps) stays in memory


class MapBank:
    """One entry for each UAV and one to spare, or one for each map of a small source.

    Grids are padded to the size of the largest map met so far.
    """

    def __init__(self, maps: MapSource, uavs: int, settings: Settings) -> None:
        self._source, self._uavs, self._settings = maps, uavs, settings
        self._entry_of: dict[int, int] = {}
        self.maps: list[RadioMap] = []
        self._allocate(0, (0, 0))

    def enter(self, indices: list[int], slots: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The entries of these maps, which go to these slots. `held` is each slot's entry now."""
        entries = [self._entry_of.get(index, -1) for index in indices]
        if -1 in entries:
            held = held.copy()
            held[slots] = entries
            for place, index in enumerate(indices):
                if index not in self._entry_of:
                    self._load(index, held)
                held[slots[place]] = entries[place] = self._entry_of[index]
        return np.array(entries, np.int64)

    def _load(self, index: int, held: np.ndarray) -> None:
        radio_map = self._source[index]
        if self._settings.no_fly is not None:
            radio_map = dataclasses.replace(radio_map, no_fly=self._settings.no_fly)
        self._settings.check_map(radio_map)
        starts = start_cells(radio_map, self._settings.samples)
        rows, cols = radio_map.shape
        if rows > self.runs.shape[1] or cols > self.runs.shape[2]:
            self._grow((max(rows, self.runs.shape[1]), max(cols, self.runs.shape[2])))

        if len(self.maps) < len(self.sites):
            entry = len(self.maps)
            self.maps.append(radio_map)
        else:
            in_use = set(held.tolist())
            oldest = next(key for key, entry in self._entry_of.items() if entry not in in_use)
            entry = self._entry_of.pop(oldest)
            self.maps[entry] = radio_map
        self._entry_of[index] = entry
        self.sites[entry] = rows, cols, radio_map.cell_m, radio_map.dbm_range[0], radio_map.span_db
        self.runs[entry, :rows, :cols] = free_runs(radio_map.shut)
        self.starts[entry, :rows, :cols] = starts
        self.signal[entry, :rows, :cols] = radio_map.signal
        if self._settings.observation == "map":
            self.buildings[entry] = shrink(radio_map.shut, VIEW)

    def _grow(self, shape: tuple[int, int]) -> None:
        total, used = len(self._source), len(self.maps)
        capacity = (
            total if total * shape[0] * shape[1] <= KEPT_CELLS else min(total, self._uavs + 1)
        )
        old = self._grids()
        self._allocate(max(capacity, used), shape)
        for before, after in zip(old, self._grids(), strict=True):
            after[tuple(map(slice, before[:used].shape))] = before[:used]

    def _grids(self) -> tuple[np.ndarray, ...]:
        return self.sites, self.buildings, self.runs, self.starts, self.signal

    def _allocate(self, capacity: int, shape: tuple[int, int]) -> None:
        self.sites = np.zeros(capacity, SITE)
        self.buildings = np.zeros((capacity, VIEW, VIEW), np.uint8)
        self.runs = np.zeros((capacity, *shape, 4), np.uint8)
        self.starts = np.zeros((capacity, *shape), bool)
        self.signal = np.zeros((capacity, *shape), np.float32)
