"""From a log's table to its valid readings, of every cell.

The readings are kept in one frame, with the `row` of the table that each came from, its `signal`,
its `cell` and whether that `is_serving`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns, no_service, signal_levels
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog, is_called
from uavradio_env.fieldwork.logs.heights import is_from_sea
from uavradio_env.fieldwork.logs.joining import locate_rows
from uavradio_env.fieldwork.logs.neighbours import Slot, find_slots, label_slots, read_slots
from uavradio_env.fieldwork.logs.positions import Fixes, angles_of, is_position, is_stray
from uavradio_env.fieldwork.logs.signal_levels import is_reading
from uavradio_env.fieldwork.logs.table import Table
from uavradio_env.fieldwork.logs.times import time_columns
from uavradio_env.fieldwork.logs.transmitters import (
    FALLBACKS,
    CellColumns,
    cell_counts,
    identify,
    keep_one,
)

# The other kinds of column that are read with the signal.
BESIDE = ("serving", "neighbour", "operator", "technology", "band", "quality", "transmit power")

Reasons = dict[str, np.ndarray]  # why a row may give no reading, and the rows to which that applies


class Options(NamedTuple):
    """The options of `read_log` that do not name columns."""

    clock_offset_s: float | None
    missing: Sequence[float] | None
    neighbours: bool | None
    dead_zones: bool | None
    cell: str | None
    operator: str | None
    technology: str | None


def read_readings(table: Table, track: Table, options: Options) -> FlightLog:
    """Read every cell's readings from `table`. The positions are in `track`, which may be it."""
    cell, slots = _signal_columns(table, options.neighbours is not False)
    signal, name = cell.signal, table.name(cell.signal)
    fixes = locate_rows(table, track, signal, options.clock_offset_s)
    levels = signal_levels.read_levels(table, signal)
    is_placed, is_valid, reasons = _screen(table, signal, fixes, levels, options.missing)
    cell_column, named = identify(table, cell, np.flatnonzero(is_valid), options.cell)
    named["signal"] = levels[is_valid]

    # One operator and one technology are kept: by default, those of the cell that is wanted.
    called = [one for one in cell_counts(named) if is_called(one, options.cell)]
    is_preferred = is_valid.copy()
    is_preferred[is_valid] = named["cell"] == called[0] if called else True
    operator, others = keep_one(table, "operator", is_valid, is_preferred, options.operator)
    is_placed &= others.isna().to_numpy()
    is_heard = is_valid & is_placed
    technology, others = keep_one(table, "technology", is_heard, is_preferred, options.technology)
    is_on_network = is_placed & others.isna().to_numpy()
    is_fallback = others.isin(FALLBACKS.get(technology or "", [])).to_numpy()
    is_heard &= ~is_fallback
    reasons["another operator or technology"] = ~is_on_network
    found = named[is_on_network[is_valid]]

    is_cellular = signal_levels.is_cellular(table, signal, levels)
    if not (is_dbm := bool(found["signal"].median() < 0)):
        table.doubts.append(f"{name} is not in dBm: it is mostly positive. It keeps its own unit.")
    elif not is_cellular:
        backoff_db = signal_levels.power_backoff_db(table, signal, found)
        found = found.assign(signal=found["signal"] + backoff_db)

    if slots:
        heard = read_slots(table, slots, technology)
        is_possible = is_reading(table, signal, heard["signal"].to_numpy(), options.missing)
        heard = heard[is_possible & is_on_network[heard["row"]]]
        is_heard[heard["row"]] = True
        heard, is_mixed = label_slots(table, slots, heard, found, cell.ids)
        if is_mixed:
            heard = _of_mixed_carriers(table, heard, set(named["cell"]), options)
        found = pd.concat([found, heard[["row", "signal", "cell"]].assign(is_serving=False)])
        cell_column = cell_column or table.name(slots[0].cell)

    found = found.join(fixes.rows, on="row").assign(is_unheard=False)
    if options.dead_zones is not False:
        level = np.where(is_fallback & is_valid, np.nan, levels)
        placed = fixes.rows.assign(is_heard=is_heard, level=level)[is_placed]
        unheard = no_service.unheard_fixes(table, signal, placed, fixes.track, options.dead_zones)
        floor = no_service.floor(found["signal"], is_dbm, is_cellular)
        unheard = unheard.assign(signal=floor, cell="", is_serving=True, is_unheard=True)
        found = pd.concat([found, unheard.reset_index(names="row")])
    is_of_track = found["row"] >= len(levels)
    dropped = _count_dropped(reasons, found.loc[~is_of_track, "row"].to_numpy())
    if is_of_track.any():  # such fixes take their places in time, and the rows are counted again
        found = found.sort_values(["time_s", "row"])
        found = found.assign(row=pd.factorize(found["row"])[0], height=found["height"].ffill())
    found = found.sort_values("row", kind="stable")
    arrays: dict[str, Any] = {one: np.array(found[one]) for one in FlightLog.ARRAYS}
    return FlightLog(
        **arrays,
        signal_name=name,
        is_dbm=is_dbm,
        cell_id=EVERY_CELL,
        cell_column=cell_column,
        cell_counts=cell_counts(found),
        dropped=dropped,
        height_name=fixes.height_name,
        height_is_from_sea=is_from_sea(fixes.height_name),
        notes=tuple(dict.fromkeys([*table.notes, *table.doubts, *track.doubts])),
        operator=operator,
        technology=technology,
    )


def _signal_columns(table: Table, with_neighbours: bool) -> tuple[CellColumns, list[Slot]]:
    """Find the columns of each row's own reading, and the slots of its neighbours' readings."""
    usual = [] if table.asked["signal"] else columns.ranked("signal", table.names)
    slots = find_slots(table.names, usual[0][0]) if usual else []
    if slots and set(usual[0]) <= {slot.signal for slot in slots}:  # rsrp1, rsrp2 and so on
        signal = usual[0][0]
    else:
        signal = table.one("signal")
        slots = find_slots(table.names, signal)
    taken = {place for slot in slots for place in (slot.cell, slot.channel)}

    def outside_slots(kind: str) -> list[int]:
        places = [place for place in table.all_of(kind) if place not in taken]
        return columns.of_same_technology(places, signal, table.names)

    ids, channels = outside_slots("cell"), outside_slots("channel")
    ids = [place for place in ids if not columns.is_session_address(table.names[place])] or ids
    for first in [slot for slot in slots if slot.signal == signal]:
        ids, channels = [first.cell], [] if first.channel is None else [first.channel]
        slots = [] if table.asked["signal"] else [slot for slot in slots if slot != first]
    if table.asked["cell_column"]:
        ids, channels = [table.one("cell_column")], []
    slots = slots if with_neighbours else []
    table.want([signal], ids, channels, *time_columns(table, "time_column"))
    table.want(*map(table.all_of, BESIDE))
    table.want(place for slot in slots for place in slot[:-1] if place is not None)
    return CellColumns(signal, ids, channels), slots


def _screen(
    table: Table, signal: int, fixes: Fixes, levels: np.ndarray, missing: Sequence[float] | None
) -> tuple[np.ndarray, np.ndarray, Reasons]:
    """Mark the rows that have a position and those that also have a reading, and say why not."""
    latitude, longitude = angles_of(fixes.rows)
    is_placed = is_position(latitude, longitude)
    is_valid = is_reading(table, signal, np.where(is_placed, levels, np.nan), missing)
    is_far = is_stray(fixes.rows, is_valid)
    examples = np.unique(levels[is_placed & ~is_valid & ~np.isnan(levels)])[:3]
    no_fix = "no position" if fixes.track is None else "no position at that time"
    reasons = {
        no_fix: np.isnan(latitude + longitude),
        "a position of 0, 0 or off the globe": ~is_placed,
        "no reading": np.isnan(levels),
        f"a placeholder or impossible reading ({', '.join(f'{x:g}' for x in examples)})": ~is_valid,
        "a position far from all the others": is_far,
    }
    if not (is_valid & ~is_far).any():
        counts = _count_dropped(reasons, np.empty(0, int)).items()
        why = "; ".join(f"{count:,} with {reason}" for reason, count in counts) or "it has no rows"
        raise ValueError(
            f"{table.source} has no row with a position in decimal degrees and a reading of "
            f"{table.name(signal)} in dBm ({why}). Check --signal, --latitude and --longitude."
        )
    return is_placed & ~is_far, is_valid & ~is_far, reasons


def _of_mixed_carriers(
    table: Table, heard: pd.DataFrame, serving: set[str], options: Options
) -> pd.DataFrame:
    """Leave out the neighbours that may be a `serving` cell's id on another carrier."""
    note = "The neighbour columns mix carriers that they do not name, so "
    if options.neighbours:
        table.notes.append(note + "each id's first listing in a row was used.")
        return heard
    if options.cell == ALL_CELLS or any(is_called(cell, options.cell) for cell in serving):
        table.notes.append(note + "they were left out. --neighbours True uses them.")
        return heard[:0]
    note += "they count only for cells that never serve. --neighbours True uses them for all."
    table.notes.append(note)
    return heard[~heard["cell"].isin(serving)]


def _count_dropped(reasons: Reasons, used: np.ndarray) -> dict[str, int]:
    """Count each row that is not among the `used` under the first reason that applies to it."""
    first = np.array(list(reasons.values())).argmax(0)
    counts = np.bincount(np.delete(first, used), minlength=len(reasons))
    return {reason: int(count) for reason, count in zip(reasons, counts, strict=True) if count}
