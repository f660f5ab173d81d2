"""From a log's table to its valid readings, of every cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs import columns, no_service, transmitters, validity
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog, is_called
from uavradio_env.fieldwork.logs.heights import is_from_sea, read_heights
from uavradio_env.fieldwork.logs.joining import Joined, join
from uavradio_env.fieldwork.logs.neighbours import Slot, find_slots, label_slots, read_slots
from uavradio_env.fieldwork.logs.networks import FALLBACKS, keep_one
from uavradio_env.fieldwork.logs.positions import read_fixes
from uavradio_env.fieldwork.logs.signal_levels import power_backoff_db, read_levels
from uavradio_env.fieldwork.logs.table import Table, numbers
from uavradio_env.fieldwork.logs.times import read_clocks, time_columns
from uavradio_env.fieldwork.logs.transmitters import counted

NO_FIX = "no position"
BESIDE_THE_SIGNAL = (
    *("serving", "neighbour", "operator", "technology"),
    *("band", "quality", "transmit power"),
)


class Options(NamedTuple):
    """As `read_log` takes them."""

    clock_offset_s: float | None
    missing: Sequence[float] | None
    neighbours: bool | None
    dead_zones: bool | None
    cell: str | None  # ids are of its kind
    operator: str | None
    technology: str | None


def read_readings(table: Table, track: Table, options: Options) -> FlightLog:
    """`track` holds the positions, and may be `table`."""
    signal, ids, channels, slots = _signal_columns(table)
    slots = [] if options.neighbours is False else slots
    table.want([signal], ids, channels, *time_columns(table, "time_column"))
    table.want(*map(table.all_of, BESIDE_THE_SIGNAL))
    table.want(place for slot in slots for place in slot[:-1] if place is not None)
    joined = _placed(table, track, options.clock_offset_s, signal)
    (latitude, longitude, height, height_name), time_s, notes, _ = joined
    name, values = table.name(signal), read_levels(table, signal)

    def is_reading(values: np.ndarray) -> np.ndarray:
        return validity.is_reading(name, table.names, values, options.missing)

    is_placed = validity.is_position(latitude, longitude)
    is_valid = is_reading(np.where(is_placed, values, np.nan))
    is_stray = validity.is_stray(latitude, longitude, is_valid)
    examples = np.unique(values[is_placed & ~is_valid & ~np.isnan(values)])[:3]
    reasons = {
        NO_FIX if track is table else f"{NO_FIX} at that time": np.isnan(latitude + longitude),
        "a position of 0, 0 or off the globe": ~is_placed,
        "no reading": np.isnan(values),
        f"a placeholder or impossible reading ({', '.join(f'{x:g}' for x in examples)})": ~is_valid,
        "a position far from all the others": is_stray,
    }
    is_placed, is_valid = is_placed & ~is_stray, is_valid & ~is_stray
    if not len(rows := np.flatnonzero(is_valid)):
        counts = _dropped(reasons, rows).items()
        raise ValueError(
            f"{table.source} has no row with a position in decimal degrees and a reading of {name} "
            f"in dBm ({'; '.join(f'{n:,} with {why}' for why, n in counts) or 'it has no rows'}). "
            "Check --signal, --latitude and --longitude."
        )

    cell_column, cells, is_serving = _cells(table, rows, signal, ids, channels, options.cell)
    found = pd.DataFrame({"row": rows, "signal": values[rows], "is_serving": is_serving})
    found["cell"] = pd.Series(cells, dtype=object)
    called = [one for one in counted(cells, is_serving) if is_called(one, options.cell)]
    preferred = np.isin(np.arange(len(values)), rows[cells == called[0]] if called else rows)
    operator, others = keep_one(table, "operator", is_valid, preferred, options.operator)
    is_placed = is_placed & others.isna().to_numpy()
    is_heard = is_valid & is_placed
    technology, others = keep_one(table, "technology", is_heard, preferred, options.technology)
    is_own = is_placed & others.isna().to_numpy()
    is_fallback = others.isin(FALLBACKS.get(technology or "", [])).to_numpy()
    is_heard &= ~is_fallback
    reasons["another operator or technology"] = ~is_own
    found = found[is_own[rows]]
    is_cellular = validity.is_cellular(name, table.names, values)
    if not (is_dbm := bool(found["signal"].median() < 0)):
        table.doubts.append(f"{name} is not in dBm: it is mostly positive. It keeps its own unit.")
    elif not (is_cellular or columns.logs_own_power(table.names)):
        found = found.assign(signal=found["signal"] + power_backoff_db(table, signal, found))

    if slots:
        heard = read_slots(table, slots, technology)
        heard = heard[is_reading(heard["signal"].to_numpy()) & is_own[heard["row"]]]
        is_heard[heard["row"]] = True
        heard, is_mixed = label_slots(table, slots, heard, found, ids)
        if is_mixed:
            heard, note = _of_mixed_carriers(heard, set(cells), options.neighbours, options.cell)
            notes.append(note)
        found = pd.concat([found, heard[["row", "signal", "cell"]].assign(is_serving=False)])
        cell_column = cell_column or table.name(slots[0].cell)

    fixes = pd.DataFrame({"latitude": latitude, "longitude": longitude, "height": height})
    fixes["time_s"] = time_s
    found = found.join(fixes, on="row").assign(is_unheard=False)
    if options.dead_zones is not False:
        level = np.where(is_fallback & is_valid, np.nan, values)
        fixes = fixes.assign(is_heard=is_heard, level=level)[is_placed]
        unheard = no_service.unheard_fixes(table, signal, fixes, joined.track, options.dead_zones)
        floor = no_service.floor(found["signal"], is_dbm, is_cellular)
        unheard = unheard.assign(signal=floor, cell="", is_serving=True, is_unheard=True)
        found = pd.concat([found, unheard.reset_index(names="row")])
    is_of_track = found["row"] >= len(values)
    dropped = _dropped(reasons, found.loc[~is_of_track, "row"].to_numpy())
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
        cell_counts=counted(arrays["cell"], arrays["is_serving"]),
        dropped=dropped,
        height_name=height_name,
        height_is_from_sea=is_from_sea(height_name),
        notes=tuple(dict.fromkeys([*notes, *table.doubts, *track.doubts])),
        operator=operator,
        technology=technology,
    )


def _signal_columns(table: Table) -> tuple[int, list[int], list[int], list[Slot]]:
    """The signal, the ids and channels of its transmitter, and its neighbours."""
    usual = [] if table.asked["signal"] else columns.ranked("signal", table.names)
    slots = find_slots(table.names, usual[0][0]) if usual else []
    if slots and set(usual[0]) <= {slot.signal for slot in slots}:  # rsrp1, rsrp2 and so on
        signal = usual[0][0]
    else:
        signal = table.one("signal")
        slots = find_slots(table.names, signal)
    taken = {place for slot in slots for place in slot[1:3]}
    ids, channels = (
        columns.of_same_technology(
            [place for place in table.all_of(kind) if place not in taken], signal, table.names
        )
        for kind in ("cell", "channel")
    )
    ids = [place for place in ids if not columns.is_session_address(table.names[place])] or ids
    for own in [slot for slot in slots if slot.signal == signal]:
        ids, channels = [own.cell], [] if own.channel is None else [own.channel]
        slots = [] if table.asked["signal"] else [slot for slot in slots if slot != own]
    if table.asked["cell_column"]:
        ids, channels = [table.one("cell_column")], []
    return signal, ids, channels, slots


def _placed(table: Table, track: Table, offset_s: float | None, signal: int) -> Joined:
    """The position and time of each row of `table`."""
    if track is table:
        fixes = read_fixes(table)
        clock = next(read_clocks(table, "time_column"), None)
        has_fix = validity.is_position(fixes.latitude, fixes.longitude)
        has_reading = np.isfinite(numbers(table[signal]))
        if clock and has_fix.any() and has_reading.any() and not (has_fix & has_reading).any():
            return join(table, table, fixes, 0)  # each row is one message or the other
        return Joined(fixes, clock.seconds if clock else np.full(len(has_fix), np.nan), [])
    track.want(*time_columns(track, "positions_time_column"))
    table.want(heights := table.all_of("height"))
    joined = join(table, track, read_fixes(track), offset_s)
    if not joined.fixes.height_name and (
        own := read_heights({table.name(p): table[p] for p in heights})
    ):
        return joined._replace(fixes=joined.fixes._replace(height_name=own[0], height=own[1]))
    return joined


def _cells(
    table: Table,
    rows: np.ndarray,
    signal: int,
    ids: list[int],
    channels: list[int],
    wanted: str | None,
) -> tuple[str | None, np.ndarray, np.ndarray]:
    """The columns that name the transmitters, each of these rows' own, and whether it serves."""
    found = {p: transmitters.serving_flag(table[p].iloc[rows]) for p in table.all_of("serving")}
    flags = [flag for flag in found.values() if flag is not None]
    for place in table.all_of("neighbour"):
        said = transmitters.cell_names(table[place].iloc[rows])
        if said.isin(["true", "false"]).all():  # a number may be a count of neighbours
            flags.append((said == "false").to_numpy())
    named, tuned = (
        {table.name(p): table[p].iloc[rows] for p in places if found.get(p) is None}
        for places in (ids, channels)
    )
    for place in [] if table.asked["cell_column"] else table.all_of("band"):
        tuned[table.name(place)] = transmitters.bands(table.name(place), table[place].iloc[rows])
    is_listed = not any(
        columns.is_part(one, table.names[signal]) for one in ("serving", "connected")
    )
    if is_listed and (flag := transmitters.connected_flag(named)) is not None:
        flags.append(flag)
    is_serving = flags[0] if flags else np.ones(len(rows), bool)
    return *transmitters.identify(named, tuned, wanted, is_serving), is_serving


def _of_mixed_carriers(
    heard: pd.DataFrame, serving: set[str], neighbours: bool | None, wanted: str | None
) -> tuple[pd.DataFrame, str]:
    """A cell's readings as a neighbour may be of another carrier than the one that it serves on."""
    note = "The neighbour columns mix carriers that they do not name, so "
    if neighbours:
        return heard, note + "each id's first listing in a row was used."
    if wanted == ALL_CELLS or any(is_called(cell, wanted) for cell in serving):
        return heard[:0], note + "they were left out. --neighbours True uses them."
    note += "they count only for cells that never serve. --neighbours True uses them for all."
    return heard[~heard["cell"].isin(serving)], note


def _dropped(reasons: dict[str, np.ndarray], used: np.ndarray) -> dict[str, int]:
    """Each row that gave no reading is counted under its first reason."""
    first = np.array(list(reasons.values())).argmax(0)
    counts = np.bincount(np.delete(first, used), minlength=len(reasons))
    return {reason: int(count) for reason, count in zip(reasons, counts, strict=True) if count}
