"""The fields that have been simulated so far, kept on a device under a cap on their memory.

A field depends only on its layout and its square, so what is kept never changes a result.
"""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np

from rme_models.filter_net.sight import FINE
from rme_models.filter_net.squares import (
    GRID,
    SQUARES,
    Squares,
    fields_in_sight,
    free_shares,
)
from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads
from uavradio_env.devices import Device
from uavradio_env.shelves import Shelf

CAP_VARIABLE, CAP_MB, LEAST_MB = "UAVRADIO_TABLE_MB", 1024, 64
KEPT_LAYOUTS = 128


class Stored(Protocol):
    """What the store needs of a table: its count of `sources`, and the field of each."""

    sources: int
    number: int  # which the store gives it

    def simulate(self, source: int) -> np.ndarray: ...


class Table(Squares):
    """A layout whose fields the store keeps."""

    sources, number = SQUARES, 0

    def __init__(self, device: Device, *layout: Any) -> None:
        super().__init__(*layout)
        self._made_from = device, *layout

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of `number` would go on pointing at fields that others have been given since."""
        return _table_on, self._made_from


class Tables:
    """A process's tables on one device. When it is full, the tables unused longest are emptied.

    Beside the tables that are in use, it keeps the latest `kept_layouts`.

    Attributes:
        store: Uint8 (rows, SQUARES). Its first SQUARES rows are the fields with no buildings.
        lock: Hold it from asking for `rows` until they have been read, or they may be given away.
        room: The most rows that one call may ask for.
    """

    def __init__(self, device: Device, megabytes: float, kept_layouts: int = KEPT_LAYOUTS) -> None:
        self.device, capacity = device, int(megabytes * 2**20 / SQUARES)
        self.store = device.zeros((capacity, SQUARES), np.uint8)
        self.store[:SQUARES] = device.put(fields_in_sight())
        self.lock, self.room, self.simulated = threading.RLock(), capacity - SQUARES, 0
        self._spare = list(range(SQUARES, capacity))[::-1]  # the last freed is the first used
        self._shelf = Shelf()  # for each table: the row of each source, and when it was last used
        self._by_key: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._by_number: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._kept: Any = lru_cache(kept_layouts)(lambda table: table)
        self._collected: list[int] = []  # the numbers of tables that nothing refers to any more
        self._clock = 0

    def table(
        self, shares: np.ndarray, side_m: float, fine_mask: np.ndarray | None = None
    ) -> Table:
        fine = None if fine_mask is None else np.packbits(fine_mask).tobytes()
        key = (shares.tobytes(), shares.shape, side_m, fine)
        return self.kept(key, lambda: Table(self.device, shares, side_m, fine_mask))

    def kept(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """The table of this key, which is made if there is none."""
        with self.lock:
            if (table := self._by_key.get(key)) is None:
                table = self._by_key[key] = make()
                while self._collected:
                    self._empty(number := self._collected.pop())
                    self._shelf.remove(number)
                table.number = self._shelf.add(np.zeros(table.sources, np.int32), np.zeros(()))
                weakref.finalize(table, self._collected.append, table.number).atexit = False
                self._by_number[table.number] = table
            return self._kept(table)

    def rows(self, numbers: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """The (n, k) rows of the store that hold k sources' fields in each of n numbered tables.

        By reciprocity, a field is also what a receiver in that square hears from every other.
        """
        self._clock += 1
        while True:
            known, used_at = self._shelf.arrays
            rows, is_whole = _look_up(known, used_at, numbers, sources, self._clock)
            if is_whole:
                return rows
            whose, which = (rows == 0).nonzero()
            wanted = zip(numbers[whose].tolist(), sources[whose, which].tolist(), strict=True)
            self._fill(list(dict.fromkeys(wanted)), sources.size)

    def fields(self, numbers: Any, sources: np.ndarray) -> Any:
        """The uint8 (n, k, SQUARES) fields of those `rows`, on the device."""
        with self.lock:
            return self.store[self.device.put(self.rows(np.asarray(numbers), sources))]

    def _fill(self, wanted: list[tuple[int, int]], asked: int) -> None:
        if len(self._spare) < len(wanted):
            for number in self._shelf.arrays[1].argsort().tolist():
                if len(self._spare) < asked:
                    self._empty(number)
            return
        fields, waiting = np.empty((len(wanted), SQUARES), np.uint8), enumerate(wanted)

        def simulate(counter: np.ndarray) -> None:
            for index, (number, source) in waiting:
                fields[index] = self._by_number[number].simulate(source)

        in_threads(simulate, len(wanted))
        rows = np.array([self._spare.pop() for _ in wanted])
        self.store[self.device.put(rows)] = self.device.put(fields)
        self._shelf.arrays[0][*np.transpose(wanted)] = rows
        self.simulated += len(rows)

    def _empty(self, number: int) -> None:
        rows, used_at = self._shelf.arrays
        self._spare.extend(rows[number, rows[number] > 0].tolist())
        rows[number] = used_at[number] = 0


@cache
def tables_on(device: Device) -> Tables:
    return Tables(device, cap_mb())


def table_of(quarters: np.ndarray, cell_m: float, device: Device, fine_sight: bool = True) -> Table:
    """The table of a map, from the free quarters of each of its cells."""
    fine_mask = free_shares(quarters, FINE) <= 252 // 2 if fine_sight else None
    return _table_on(device, free_shares(quarters), max(quarters.shape) * cell_m / GRID, fine_mask)


def _table_on(device: Device, *layout: Any) -> Table:
    return tables_on(device).table(*layout)


def cap_mb() -> int:
    given = os.environ.get(CAP_VARIABLE, str(CAP_MB))
    return checks.whole_number(CAP_VARIABLE, int(given) if given.isdecimal() else given, LEAST_MB)


@kernel
def _look_up(
    known: np.ndarray, used_at: np.ndarray, numbers: np.ndarray, sources: np.ndarray, now: int
) -> tuple[np.ndarray, bool]:
    """The sources' rows, which are 0 where they are missing, and whether none is."""
    rows, is_whole = np.empty(sources.shape, np.int64), True
    for index, number in enumerate(numbers):
        used_at[number] = now
        for k, source in enumerate(sources[index]):
            rows[index, k] = known[number, source]
            is_whole &= rows[index, k] > 0
    return rows, is_whole
