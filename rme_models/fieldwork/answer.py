"""`answer`: all that a survey's logs say of its site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rme_models.fieldwork.calibration import Calibration, check_calibration
from rme_models.fieldwork.candidates import AUTO
from rme_models.fieldwork.coverage import Coverage, find_coverage
from rme_models.fieldwork.joining import cells_differ, common_cell, join_logs, without_terrain
from rme_models.fieldwork.levels import WITHIN_M
from rme_models.fieldwork.locating import Location, locate
from rme_models.fieldwork.placing import place_logs, placed_alike
from rme_models.fieldwork.reconstruction import SiteMap, reconstruct
from rme_models.fieldwork.servers import Servers, map_servers
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog

MOST_CELLS = 32


@dataclass(frozen=True, eq=False)
class Answer:
    """`locations` has each transmitter's place, or the reason why the logs cannot give it."""

    log: FlightLog  # the readings that `site_map` is of, at any height
    site_map: SiteMap
    locations: dict[str, Location | str]
    coverage: Coverage | None
    servers: Servers | None
    calibration: Calibration | None

    @property
    def unit(self) -> str:
        return "dBm" if self.log.is_dbm else "units"

    @property
    def error_unit(self) -> str:
        return "dB" if self.log.is_dbm else "units"

    @cached_property
    def subject(self) -> str:
        """Such as "RSRP, cell 173"."""
        cells = {None: "", ALL_CELLS: ", best server"}
        name = self.log.signal_name
        name = name.upper() if name.startswith(("rsrp", "rss")) and name.isalpha() else name
        return name + cells.get(self.log.cell_id, f", cell {self.log.cell_id}")

    def at_height(self, layer: int) -> str:
        """Such as " at 30 m", or nothing for logs without heights."""
        heights_m = self.site_map.survey.heights_m
        return f" at {heights_m[layer]:g} m" if heights_m else ""


def answer(
    logs: FlightLog | Sequence[FlightLog],
    *,
    threshold_dbm: float | None = None,
    estimator: Any = AUTO,
    check: bool = False,
    flown_at_m: Sequence[float] = (),
    each_cell: bool = True,
    ground_m: float | None = None,
    terrain: Path | str | None = None,
    within_m: float = WITHIN_M,
    heights_m: Sequence[float] = (),
    **placing: Any,
) -> Answer:
    """The options are those of `uavradio reconstruct`, with `heights_m` for `--height-m`.

    Logs that were read with `cell_id="every"` give the best server's map and coverage, and with
    `each_cell`, a map of each cell too.
    """
    logs = [logs] if isinstance(logs, FlightLog) else list(logs)
    _check_one_subject(logs)
    if not each_cell:
        common_cell(logs)  # flights that were locked to different cells show no best server
    every = join_logs(logs, flown_at_m, ground_m, within_m, terrain)
    log = every = every if heights_m or flown_at_m else without_terrain(every, within_m)
    if threshold_dbm is not None:
        _check_threshold(threshold_dbm, log)
    if log.cell_id == EVERY_CELL:
        log = every.of_cell(ALL_CELLS if len(every.cell_counts) > 1 else None)
    heights_m = tuple(heights_m or flown_at_m)
    survey = checks.call(
        "answer", place_logs, log, heights_m=heights_m, within_m=within_m, **placing
    )
    site_map = reconstruct(survey, estimator)
    if threshold_dbm is None and survey.is_unheard.any():
        threshold_dbm = survey.floor

    own = {"": log}
    if log.cell_id == ALL_CELLS and len(every.cell_counts) > 1:
        each_cell &= every.cell_id == EVERY_CELL
        commonest = sorted(every.cell_counts, key=lambda cell: -every.cell_counts[cell])
        cells = commonest[:MOST_CELLS] if each_cell else list(every.cell_counts)[:1]
        own = {cell: every.without((every.cell != cell) & ~every.is_unheard) for cell in cells}
    surveys = {cell: placed_alike(survey, one, within_m) for cell, one in own.items() if len(one)}
    servers = map_servers(site_map, surveys, estimator)
    names = [one.name for one in servers.mapped] if servers else list(surveys)[:1]
    locations: dict[str, Location | str] = {"": "the readings are not in decibels"}
    if log.is_dbm:
        locations = {name: locate(surveys[name], own[name]) for name in names}
    return Answer(
        log,
        site_map,
        locations,
        None if threshold_dbm is None else find_coverage(site_map, threshold_dbm),
        servers,
        check_calibration(survey, estimator) if check else None,
    )


def _check_threshold(threshold: float, log: FlightLog) -> None:
    """One in the wrong unit, or without its sign, would leave everything covered or nothing."""
    if log.is_dbm:
        checks.number("The threshold in dBm", threshold, -200, 30)
    else:
        name = f"{log.signal_name} is not in dBm, so the threshold, in its own unit,"
        checks.number(name, threshold, min(log.signal.min(), 0))


def _check_one_subject(logs: Sequence[FlightLog]) -> None:
    if cells_differ(logs):
        raise ValueError(
            f"The logs are of different cells ({', '.join(str(log.cell_id) for log in logs)}). "
            f"Read them all with one cell_id, such as {common_cell(logs)!r}."
        )
