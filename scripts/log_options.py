"""The options of the subcommands that read a flight log."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uavradio_env import read_log
from uavradio_env.fieldwork.logs.flight_log import FlightLog, LogWarning, printable


@dataclass(frozen=True)
class LogOptions:
    """How to read the log. A column is given by its name, or by its number counted from 1."""

    signal: str | None = None
    """The signal's column. If left out, the serving cell's RSRP, or else RSSI or RSS."""
    cell_id: str | None = None
    """The transmitter to map; all for the strongest at each fix; or every for a map of each. If
    left out, the usual one."""
    latitude: str | None = None
    longitude: str | None = None
    cell_column: str | None = None
    """The column that says which transmitter a row is from."""
    height_column: str | None = None
    """The column of heights, in metres unless its name says otherwise."""
    missing: tuple[float, ...] | None = None
    """Values that stand for no reading. They are inferred if left out."""
    dead_zones: bool | None = None
    """Whether fixes at which nothing was heard count as having no service. They do, unless each
    row of the log holds one kind of event."""
    operator: str | None = None
    """The operator to map, or all to pool them. If left out, the commonest."""
    technology: str | None = None
    """The technology to map, such as 4G, or all to pool them. If left out, the commonest."""
    neighbours: bool | None = None
    """Whether columns of neighbouring cells count. They do, unless they mix unnamed carriers."""
    sheet: tuple[str, ...] = ()
    """The sheet of a workbook or layer of a GeoPackage, or one for each log."""
    positions: tuple[Path, ...] = ()
    """A file of positions to join by time, or one for each log."""
    clock_offset_s: tuple[float, ...] = ()
    """Added to the log's times to give those of the positions, or one for each log."""
    time_column: str | None = None
    positions_time_column: str | None = None

    def read_all(self, paths: Sequence[Path]) -> list[FlightLog]:
        """Prints each one's summary. By default all are read for one cell that they share."""
        from rme_models.fieldwork.joining import cells_differ, common_cell

        if cells_differ(logs := self.read_each(paths, self.cell_id)):
            cell = common_cell(logs)
            print(printable(f"Reading them again for cell {cell}, which they all have."))
            return self.read_each(paths, cell)
        return logs

    def read_each(self, paths: Sequence[Path], cell_id: str | None) -> list[FlightLog]:
        shared: dict[str, Any] = vars(self) | {"cell_id": cell_id}
        each = {name: shared.pop(name) for name in ("sheet", "positions", "clock_offset_s")}
        for name, values in each.items():
            if len(values) not in (0, 1, len(paths)):
                flag = name.replace("_", "-")
                raise ValueError(f"Give --{flag} one value, or one for each log.")
        logs = []
        for place, path in enumerate(paths):
            own = {name: values[place % len(values)] for name, values in each.items() if values}
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", LogWarning)  # the summary says so
                logs.append(read_log(path, **shared, **own))
            for kind in ("operator", "technology"):  # so that all the logs are of one network
                shared[kind] = shared[kind] or getattr(logs[-1], kind)
            print(f"{path}: " * (len(paths) > 1) + logs[-1].summary(), flush=True)
        return logs
