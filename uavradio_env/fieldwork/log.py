"""`read_log`: the positions and signal readings of a real flight."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from uavradio_env import checks
from uavradio_env.fieldwork import columns, validity

if TYPE_CHECKING:
    from uavradio_env.fieldwork.table import Table

ALL_CELLS = "all"
HEMISPHERES = ("north or south", "east or west")


class SeveralCellsWarning(UserWarning):
    """A log holds several transmitters, and the commonest was taken."""


@dataclass(frozen=True, eq=False)
class FlightLog:
    """The valid rows of a log, in the file's order."""

    latitude: np.ndarray
    longitude: np.ndarray
    signal: np.ndarray  # in the file's own unit, which is usually dBm
    height: np.ndarray  # as the file gives it, and NaN where it gives none
    signal_name: str
    cell_id: str | None  # "all" if several are pooled, and None if the log names none
    cell_column: str | None
    cell_counts: dict[str, int]  # of valid rows, commonest first
    dropped: dict[str, int]  # rows, by reason

    def __len__(self) -> int:
        return len(self.signal)

    @property
    def rows(self) -> int:
        return len(self) + sum(self.dropped.values())

    def without(self, rows: np.ndarray) -> "FlightLog":
        """Less the rows that this mask marks."""
        arrays = ("latitude", "longitude", "signal", "height")
        return replace(self, **{name: getattr(self, name)[~rows] for name in arrays})

    def summary(self) -> str:
        low, middle, high = np.percentile(self.signal, [0, 50, 100])
        north, east = np.median([self.latitude, self.longitude], 1)
        lines = [
            f"{len(self):,} of {self.rows:,} rows are samples of {self.signal_name}: from {low:g} "
            f"to {high:g}, median {middle:g}.",
            f"  near latitude {north:.4f}, longitude {east:.4f}",
            *(f"  dropped {count:,}: {reason}" for reason, count in self.dropped.items()),
        ]
        if not self.cell_counts:
            lines.append("No column names a transmitter, so all rows are taken to be from one.")
        if len(self.cell_counts) > 1:
            used = (
                "Pooled, for a best-server map"
                if self.cell_id == ALL_CELLS
                else f"Used {self.cell_id}"
            )
            lines.append(f"{self.cell_column} names {_listed(self.cell_counts)}. {used}.")
        return "\n".join(lines)


def read_log(
    path: str | os.PathLike[str],
    signal: str | int | None = None,
    cell_id: str | int | None = None,
    *,
    latitude: str | int | None = None,
    longitude: str | int | None = None,
    cell_column: str | int | None = None,
    missing: Sequence[float] | None = None,
) -> FlightLog:
    """Read a delimited log. Columns are found by their usual names, or given by name or number.

    Args:
        signal: By default the serving cell's RSRP, or else RSSI or RSS.
        cell_id: The transmitter to keep, or "all" for a best-server map. By default the commonest.
        latitude, longitude: Name one column as both if it holds the pair, latitude first.
        cell_column: The column that says which transmitter a row is from.
        missing: The values that stand for no reading. By default they are inferred.
    """
    from uavradio_env.fieldwork import transmitters  # pandas is slow to import
    from uavradio_env.fieldwork.table import Table, numbers, part_of_pair

    if missing is not None:
        missing = checks.numbers(
            "missing", np.ravel(list(missing) if np.iterable(missing) else missing)
        ).tolist()
    given = {
        "latitude": latitude,
        "longitude": longitude,
        "signal": signal,
        "cell_column": cell_column,
    }
    asked = {option: None if name is None else str(name) for option, name in given.items()}
    table = Table(checks.path(path), partial(columns.header_score, asked=asked))
    north, east, heard = (_column(table, one, asked[one]) for one in list(asked)[:3])
    places = {kind: _all_of(table, kind) for kind in ("cell", "channel", "height", *HEMISPHERES)}
    if asked["cell_column"]:
        places |= {"cell": [_column(table, "cell_column", asked["cell_column"])], "channel": []}
    text = table.read([north, east, heard, *(place for some in places.values() for place in some)])
    degrees = [
        numbers(text[place], partial(part_of_pair, part=part) if north == east else None)
        for part, place in enumerate((north, east))
    ]
    for angle, kind in zip(degrees, HEMISPHERES, strict=True):
        for place in places[kind][:1]:
            is_negative = text[place].str.strip().str.upper().isin(["S", "W"]).to_numpy()
            angle[is_negative] = -np.abs(angle[is_negative])
    name = table.names[heard] if table.has_header else f"column {heard + 1}"
    values = numbers(text[heard])

    kept, dropped = np.ones(len(values), bool), {}

    def drop(reason: str, rows: np.ndarray) -> None:
        if count := int((kept & rows).sum()):
            dropped[reason] = count
            kept[rows] = False

    drop("no position", np.isnan(degrees[0] + degrees[1]))
    drop("a position of 0, 0 or off the globe", ~validity.is_position(*degrees))
    drop("no reading", np.isnan(values))
    wrong = kept & ~validity.is_reading(name, np.where(kept, values, np.nan), missing)
    examples = ", ".join(f"{value:g}" for value in np.unique(values[wrong])[:3])
    drop(f"a placeholder or impossible reading ({examples})", wrong)
    drop("a position far from all the others", validity.is_stray(degrees[0], degrees[1], kept))
    if not kept.any():
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in dropped.items())
        raise ValueError(
            f"{path} has no row with a position in decimal degrees and a reading of {name} in dBm"
            f" ({reasons or 'it has no rows'})."
        )

    if signal is None and np.median(values[kept]) >= 0:
        raise columns.unclear("signal", f"{name} is not in dBm: it is mostly positive", table.names)

    wanted = None if cell_id is None else transmitters.cell_name(str(cell_id))
    ids, channels = (
        {table.names[p]: text[p][kept] for p in places[k]} for k in ("cell", "channel")
    )
    cell_name, labels = transmitters.identify(ids, channels, wanted)
    counts = transmitters.counted(labels)
    chosen = _chosen_cell(cell_name, counts, wanted)
    if len(counts) > 1 and chosen != ALL_CELLS:
        others = kept.copy()
        others[kept] = labels != chosen
        drop("another cell, or none named", others)
    height = numbers(text[places["height"][0]]) if places["height"] else np.full(len(kept), np.nan)
    rows = (degrees[0][kept], degrees[1][kept], values[kept], height[kept])
    return FlightLog(*rows, name, chosen, cell_name, counts, dropped)


def _column(table: "Table", option: str, asked: str | None) -> int:
    if asked is not None:
        return columns.named_column(
            option, asked, table.names if table.has_header else [""] * len(table.names)
        )
    if not table.has_header:
        raise columns.unclear(option, "The log has no header", table.names)
    found = columns.ranked(option, table.names)
    if option != "signal":
        found = found or columns.ranked("position", table.names)
    if not found:
        raise columns.unclear(option, f"No column has a usual name for the {option}", table.names)
    if len(found[0]) > 1:
        raise columns.unclear(
            option, f"Several columns could be the {option}", table.names, found[0]
        )
    return found[0][0]


def _all_of(table: "Table", kind: str) -> list[int]:
    found = columns.ranked(kind, table.names) if table.has_header else []
    return list(dict.fromkeys(place for places in found for place in places))


def _chosen_cell(column: str | None, counts: Mapping[str, int], wanted: str | None) -> str | None:
    if wanted == ALL_CELLS or not (counts or wanted):
        return wanted
    fitting = [one for one in counts if wanted is None or f"{one}/".startswith(f"{wanted}/")]
    known = f"{column} names {_listed(counts)}" if counts else "Name its column with cell_column"
    if not fitting:
        raise ValueError(f"No valid row is from cell {wanted}. {known}.")
    if len(fitting) > 1:
        message = f"{known}. Only {fitting[0]} is used: see cell_id."
        warnings.warn(message, SeveralCellsWarning, stacklevel=3)
    return fitting[0]


def _listed(counts: Mapping[str, int], most: int = 8) -> str:
    shown = ", ".join(f"{name} ({count:,} rows)" for name, count in list(counts.items())[:most])
    return f"{len(counts)} cell(s): {shown}" + ", and more" * (len(counts) > most)
