"""`read_log`: the positions and signal readings of a real flight."""

import os
import warnings
from collections.abc import Sequence

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import FlightLog, LogWarning, cell_name

Column = str | int | None


def read_log(
    path: str | os.PathLike[str],
    signal: Column = None,
    cell_id: str | int | None = None,
    *,
    latitude: Column = None,
    longitude: Column = None,
    cell_column: Column = None,
    height_column: Column = None,
    time_column: Column = None,
    missing: Sequence[float] | None = None,
    dead_zones: bool | None = None,
    neighbours: bool | None = None,
    operator: str | None = None,
    technology: str | None = None,
    sheet: str | int | None = None,
    positions: str | os.PathLike[str] | None = None,
    positions_time_column: Column = None,
    clock_offset_s: float | None = None,
) -> FlightLog:
    """Read delimited text, JSON, KML, GPX, a GeoPackage, a workbook, or ArduPilot's or PX4's log.

    Columns are found by their usual names, or given by name or number.

    Args:
        signal: By default the serving cell's RSRP, or else RSSI or RSS.
        cell_id: The transmitter to keep, "all" for the strongest at each fix, which makes a
            best-server map, or "every" to keep them all. By default the one that serves most
            often, or else the commonest.
        latitude, longitude: Name one column as both if it holds the pair, latitude first.
        cell_column: The column that says which transmitter a row is from.
        height_column: The column of heights, in metres unless it says otherwise.
        missing: The values that stand for no reading. By default they are inferred.
        dead_zones: Whether the fixes at which nothing was heard are kept, at the receiver's floor.
            By default they are, except for blanks in a log with one kind of event to a row.
        neighbours: Whether columns of neighbouring cells count as readings. By default they do,
            except for the cells that serve in a log whose neighbours mix unnamed carriers.
        operator, technology: The network to keep, such as "4G", or "all" to pool them. By
            default that of the cell, or else the commonest.
        sheet: Of a workbook, or a GeoPackage's layer. By default the one that holds a log.
        positions: A file of positions, to be joined by time. `latitude`, `longitude` and
            `height_column` are then its columns.
        clock_offset_s: Added to the log's times to give those of `positions`.
    """
    from uavradio_env.fieldwork.log_formats.opening import open_table  # pandas is slow to import
    from uavradio_env.fieldwork.logs.readings import Options, read_readings

    if missing is not None:
        listed = list(missing) if np.iterable(missing) else missing
        missing = checks.numbers("missing", np.ravel(listed)).tolist()
    if clock_offset_s is not None:
        clock_offset_s = checks.number("clock_offset_s", clock_offset_s, -1e10, 1e10)
    if positions is None and (clock_offset_s is not None or positions_time_column is not None):
        raise ValueError("A clock offset or the positions' time column needs a file of positions.")
    of_log = _asked(signal=signal, cell_column=cell_column, time_column=time_column, sheet=sheet)
    of_track = _asked(latitude=latitude, longitude=longitude, height_column=height_column)
    of_track |= _asked(positions_time_column=positions_time_column)
    table = open_table(checks.path(path), of_log | (of_track if positions is None else {}))
    track = table if positions is None else open_table(checks.path(positions), of_track)
    wanted = None if cell_id is None else cell_name(str(cell_id))
    network = _asked(operator=operator, technology=technology).values()
    options = Options(clock_offset_s, missing, neighbours, dead_zones, wanted, *network)
    log = read_readings(table, track, options)
    for doubt in dict.fromkeys([*table.doubts, *track.doubts]):
        warnings.warn(doubt, LogWarning, stacklevel=2)
    return log.of_cell(wanted)


def _asked(**given: Column) -> dict[str, str | None]:
    return {option: None if name is None else str(name) for option, name in given.items()}
