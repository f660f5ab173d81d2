"""The readings of a real flight, as `read_log` returns them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

ALL_CELLS, EVERY_CELL = "all", "every"
NO_CELL = ("", "-", "n/a", "na", "nan", "null", "none", "unavailable", "-1")
UNAVAILABLE = [str(2**bits - 1) for bits in (28, 31, 63)]  # what phones write for an unknown id


class LogWarning(UserWarning):
    """Something was assumed of a log. Its summary says so too."""


class SeveralCellsWarning(LogWarning):
    """A log holds several transmitters, and the commonest was taken."""


@dataclass(frozen=True, eq=False)
class FlightLog:
    """The valid readings of a log and its fixes with no service, in the file's order."""

    ARRAYS: ClassVar = (
        *("latitude", "longitude", "signal", "height"),
        *("time_s", "cell", "is_serving", "is_unheard", "row"),
    )

    latitude: np.ndarray
    longitude: np.ndarray
    signal: np.ndarray  # in the file's own unit: see is_dbm
    height: np.ndarray  # in metres above the file's own zero, and NaN if it has none
    time_s: np.ndarray  # since 1970 if the log has dates, and NaN if it has no times
    cell: np.ndarray  # the name of each reading's transmitter, or ""
    is_serving: np.ndarray  # False for a neighbour's reading
    is_unheard: np.ndarray  # True where nothing was heard. `signal` is then the receiver's floor
    row: np.ndarray  # counted from 0, and shared by a row's own reading and its neighbours'
    signal_name: str
    is_dbm: bool  # False for a raw byte, a percentage and the like
    cell_id: str | None  # "all", "every", a cell's name, or None if the log names none
    cell_column: str | None
    cell_counts: dict[str, int]  # of valid readings, the cell that serves most often first
    dropped: dict[str, int]  # rows, by reason
    height_name: str | None
    height_is_from_sea: bool | None = None  # None if the file does not say
    notes: tuple[str, ...] = ()  # what was assumed
    operator: str | None = None
    technology: str | None = None  # such as "4G"

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def rows(self) -> int:
        """The number of rows in the file, whether they were used or dropped."""
        return self._rows_used + sum(self.dropped.values())

    @property
    def _rows_used(self) -> int:
        return int(np.count_nonzero(np.diff(self.row, prepend=-1)))

    def without(self, rows: np.ndarray) -> "FlightLog":
        """Return the log less the readings that this boolean mask marks."""
        return replace(self, **{name: getattr(self, name)[~rows] for name in self.ARRAYS})

    def of_cell(self, cell_id: str | int | None = None) -> "FlightLog":
        """Pick cells from a log that was read with `cell_id="every"`.

        `cell_id` is one cell, or "all" for the strongest at each fix. By default it is the cell
        that serves most often. Fixes with no service are always kept.
        """
        from uavradio_env.fieldwork.logs.best_server import is_strongest  # pandas is slow to import

        chosen = _chosen(self, None if cell_id is None else cell_name(str(cell_id)))
        if chosen == EVERY_CELL:
            return self
        reason = "another cell, or none named"
        if chosen == ALL_CELLS:
            others, reason = ~self.is_unheard, "a stronger cell at the same fix"
            heard = {name: getattr(self, name)[others] for name in self.ARRAYS}
            others[~self.is_unheard] = ~is_strongest(heard)
        elif len(self.cell_counts) > 1:
            others = self.cell != chosen
        else:  # where one cell or none is named, only a flag can say that a row is of another
            others = (self.cell != chosen) & ~self.is_serving
        kept = self.without(others & ~self.is_unheard)
        count = self._rows_used - kept._rows_used
        dropped = self.dropped | ({reason: count} if count else {})
        return replace(kept, cell_id=chosen, dropped=dropped)

    def summary(self) -> str:
        """Describe the readings, count the dropped rows by reason, and say what was assumed."""
        low, middle, high = np.percentile(self.signal[~self.is_unheard], [0, 50, 100])
        north, east = np.median([self.latitude, self.longitude], 1)
        samples = "are" if self._rows_used == len(self) else f"give {len(self):,}"
        lines = [
            f"{self._rows_used:,} of {self.rows:,} rows {samples} samples of {self.signal_name}: "
            f"from {low:g} to {high:g}, median {middle:g}.",
            f"  near latitude {north:.4f}, longitude {east:.4f}",
        ]
        if self.height_name:
            ends = dict.fromkeys(f"{one:.0f}" for one in (self.height.min(), self.height.max()))
            lines.append(f"  at {' to '.join(ends)} m, by {self.height_name}")
        if unheard := int(self.is_unheard.sum()):
            service = f"{self.technology} service" if self.technology else "service"
            lines.append(f"  {unheard:,} with no {service}, at or below {self.signal.min():g}")
        if heard := int((~self.is_serving).sum()):
            lines.append(f"  {heard:,} heard as a neighbour")
        lines += [f"  dropped {count:,}: {reason}" for reason, count in self.dropped.items()]
        if not self.cell_counts and self.cell_id in (None, EVERY_CELL):
            lines.append("No column names a transmitter, so all rows are taken to be from one.")
        if len(self.cell_counts) > 1:
            used = {ALL_CELLS: " Used the strongest at each fix.", EVERY_CELL: ""}
            choice = used.get(str(self.cell_id), f" Used {self.cell_id}.")
            lines.append(f"{self.cell_column} names {_listed(self.cell_counts)}.{choice}")
        return "\n".join(map(printable, [*lines, *self.notes]))


def printable(text: str) -> str:
    """Replace control characters, which terminals obey and XML cannot hold, and bad bytes."""
    return "".join(one if one.isprintable() else "\ufffd" for one in text)


def cell_name(text: str) -> str | None:
    """Return an id in one spelling, so that 173.0 and 0173 are 173. None stands for no id."""
    text = text.strip().casefold()
    whole, _, decimals = text.replace(",", ".").partition(".")
    text = (whole.lstrip("0") or "0") if whole.isdigit() and not decimals.strip("0") else text
    return None if text in NO_CELL or text in UNAVAILABLE else text


def is_called(cell: str, wanted: str | None) -> bool:
    """Say whether `cell` is the one wanted. 173 also stands for 173/1850, and None for any cell."""
    return wanted is None or f"{cell}/".startswith(f"{wanted}/")


def _chosen(log: FlightLog, wanted: str | None) -> str | None:
    """Return the full name of the cell that `wanted` stands for, with a warning if several fit."""
    counts = log.cell_counts
    if wanted in (ALL_CELLS, EVERY_CELL, *counts) or not (counts or wanted):
        return wanted
    fitting = [one for one in counts if is_called(one, wanted)]
    known = f"{log.cell_column} names {_listed(counts)}"
    if not fitting:
        remedy = known if counts else "Name its column with cell_column"
        raise ValueError(f"No valid row is from cell {wanted}. {remedy}.")
    if len(fitting) > 1:
        message = f"{known}. Only {fitting[0]} is used: see cell_id."
        warnings.warn(message, SeveralCellsWarning, stacklevel=4)
    return fitting[0]


def _listed(counts: Mapping[str, int], most: int = 8) -> str:
    shown = ", ".join(f"{name} ({count:,} rows)" for name, count in list(counts.items())[:most])
    return f"{len(counts)} cell(s): {shown}" + ", and more" * (len(counts) > most)
