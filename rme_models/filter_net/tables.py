"""The fields that have been simulated so far, kept on a device under a cap on their memory.

A field depends only on its layout and its square, so what is kept never changes a result.
"""

import itertools
import os
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any, Protocol

import numpy as np
import torch

from rme_models.filter_net.squares import GRID, SQUARES, Squares, fields_in_sight, free_shares
from rme_models.networks.estimator import KEPT_LAYOUTS
from uavradio_env.arguments import checks

CAP_VARIABLE, CAP_MB, LEAST_MB = "UAVRADIO_TABLE_MB", 1024, 64
MISSING = -1


class Stored(Protocol):
    """What the store needs of a table. Entries with the same `nearest_open` share a row."""

    rows: np.ndarray
    nearest_open: np.ndarray
    used_at: int

    def simulate(self, source: int) -> np.ndarray: ...


class Table(Squares):
    """A layout, with the row of the store that holds each square's field."""

    def __init__(self, device: torch.device, shares: np.ndarray, side_m: float) -> None:
        super().__init__(shares, side_m)
        self.rows, self.used_at = np.full(SQUARES, MISSING, np.int32), 0
        self._made_from = device, shares, side_m

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of `rows` would go on pointing at rows that others have been given since."""
        return _table_on, self._made_from


class Tables:
    """A process's tables on one device. When it is full, the tables unused longest are emptied.

    Beside the tables that are in use, it keeps the latest `kept_layouts`.
    """

    def __init__(
        self, device: torch.device, megabytes: float, kept_layouts: int = KEPT_LAYOUTS
    ) -> None:
        self._device, capacity = device, int(megabytes * 2**20 / SQUARES)
        with torch.inference_mode(False):  # or it could never be written outside that mode
            self._store = torch.empty(capacity, SQUARES, dtype=torch.uint8, device=device)
            self._store[:SQUARES] = torch.from_numpy(fields_in_sight())
        self._spare = list(range(SQUARES, capacity))[::-1]  # the last freed is the first used
        self._live: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._kept: Any = lru_cache(kept_layouts)(lambda table: table)
        self._clock, self._lock = itertools.count(1), threading.Lock()
        self.simulated = 0

    def table(self, shares: np.ndarray, side_m: float) -> Table:
        key = (shares.tobytes(), shares.shape, side_m)
        return self.kept(key, lambda: Table(self._device, shares, side_m))

    def kept(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """The table of this key, which is made if there is none."""
        with self._lock:
            if (table := self._live.get(key)) is None:
                table = self._live[key] = make()
                weakref.finalize(table, _release, table.rows, self._spare).atexit = False
            return self._kept(table)

    def fields(
        self, tables: Sequence[Stored], squares: np.ndarray, in_sight: bool = True
    ) -> torch.Tensor:
        """The uint8 (n, k, SQUARES) fields of (n, k) squares of n tables. With `in_sight`, one more
        follows: the first square's field with no buildings.

        By reciprocity, a field is also what a receiver in that square hears from every other.
        """
        with self._lock:
            now, count = next(self._clock), squares.shape[1]
            rows = np.empty((len(tables), count + in_sight), np.int64)
            rows[:, -1] = squares[:, 0]
            while True:
                for index, table in enumerate(tables):
                    rows[index, :count], table.used_at = table.rows[squares[index]], now
                if MISSING not in rows:
                    break
                self._fill(tables, squares, rows[:, :count] == MISSING)
            chosen = torch.as_tensor(rows.ravel(), device=self._device)
            return self._store.index_select(0, chosen).view(*rows.shape, SQUARES)

    def _fill(self, tables: Sequence[Stored], squares: np.ndarray, missing: np.ndarray) -> None:
        whose, asked = missing.nonzero()[0].tolist(), squares[missing].tolist()
        jobs = dict.fromkeys(
            (tables[one], int(tables[one].nearest_open[square]))
            for one, square in zip(whose, asked, strict=True)
        )
        if len(self._spare) < len(jobs):
            for table in sorted(self._live.values(), key=lambda table: table.used_at):
                if len(self._spare) < squares.size:
                    _release(table.rows, self._spare)
            return
        fields = _simulated(list(jobs))
        rows = [self._spare.pop() for _ in jobs]
        self._store.index_copy_(0, torch.tensor(rows).to(self._device), fields.to(self._device))
        for (table, source), row in zip(jobs, rows, strict=True):
            table.rows[table.nearest_open == source] = row
        self.simulated += len(rows)


@cache
def tables_on(device: torch.device) -> Tables:
    return Tables(device, cap_mb())


def table_of(quarters: np.ndarray, cell_m: float, device: torch.device) -> Table:
    """The table of a map, from the free quarters of each of its cells."""
    return _table_on(device, free_shares(quarters), max(quarters.shape) * cell_m / GRID)


def _table_on(device: torch.device, shares: np.ndarray, side_m: float) -> Table:
    return tables_on(device).table(shares, side_m)


def cap_mb() -> int:
    given = os.environ.get(CAP_VARIABLE, str(CAP_MB))
    return checks.whole_number(CAP_VARIABLE, int(given) if given.isdecimal() else given, LEAST_MB)


def _release(rows: np.ndarray, spare: list[int]) -> None:
    spare.extend(np.unique(rows[rows != MISSING]).tolist())
    rows[:] = MISSING


def _simulated(jobs: list[tuple[Stored, int]]) -> torch.Tensor:
    """The fields of these tables' sources, simulated on as many threads as torch may use."""
    fields, waiting = np.empty((len(jobs), SQUARES), np.uint8), enumerate(jobs)

    def work() -> None:
        for index, (table, source) in waiting:
            fields[index] = table.simulate(source)

    threads = min(torch.get_num_threads(), len(jobs))
    others = [_threads(os.getpid()).submit(work) for _ in range(1, threads)]
    work()
    for other in others:
        other.result()
    return torch.from_numpy(fields)


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(os.cpu_count())
