"""`answer`: all that a survey's logs say of its site."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rme_models.fieldwork.heights import WITHIN_M
from rme_models.fieldwork.joining import cells_differ, common_cell, join_logs, without_terrain
from rme_models.fieldwork.mapping.calibration import Calibration, check_calibration
from rme_models.fieldwork.mapping.candidates import AUTO
from rme_models.fieldwork.mapping.coverage import Coverage, find_coverage
from rme_models.fieldwork.mapping.reconstruction import SiteMap, reconstruct
from rme_models.fieldwork.mapping.servers import Servers, map_servers
from rme_models.fieldwork.placing import place_logs, read_site, surveys_by_cell, with_mast
from rme_models.fieldwork.transmitter.posterior import (
    Location,
    TransmitterPosterior,
    transmitter_posterior,
)
from uavradio_env import Estimate, Site
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, EVERY_CELL, FlightLog
from uavradio_env.fieldwork.vectors.masts import Mast

MOST_CELLS = 32


@dataclass(frozen=True, eq=False)
class Answer:
    """All that the logs say of their site.

    Attributes:
        log: The readings that `site_map` is of, at any height.
        posteriors: Each transmitter's posterior by its cell's name, or by "" if there is only one.
            It is None for a transmitter whose readings are too few, or not in decibels.
        coverage: The outages, if a threshold was given or some fixes had no service.
        servers: Each cell's map and the best server, if several cells were mapped.
        calibration: The result of the check, if that was asked for.
    """

    log: FlightLog
    site_map: SiteMap
    posteriors: dict[str, TransmitterPosterior | None]
    coverage: Coverage | None
    servers: Servers | None
    calibration: Calibration | None

    @property
    def estimate(self) -> Estimate:
        """The map and its deviation in the logs' unit, with the first transmitter's posterior."""
        site_map, posterior = self.site_map, next(iter(self.posteriors.values()), None)
        return Estimate(site_map.rss_dbm, site_map.std_db, posterior, site_map.survey.site)

    @property
    def locations(self) -> dict[str, Location | str]:
        """Each transmitter's place, or the reason why the logs cannot give it."""
        lack = "there are too few readings of it"
        lack = lack if self.log.is_dbm else "the readings are not in decibels"
        found = self.posteriors.items()
        return {name: (one.doubt or one.location) if one else lack for name, one in found}

    @property
    def placed(self) -> dict[str, Location]:
        """The transmitters whose places are sure enough to be stated."""
        return {name: one for name, one in self.locations.items() if isinstance(one, Location)}

    @property
    def unit(self) -> str:
        """The unit of the signal."""
        return "dBm" if self.log.is_dbm else "units"

    @property
    def error_unit(self) -> str:
        """The unit of a difference between two signals."""
        return "dB" if self.log.is_dbm else "units"

    @cached_property
    def subject(self) -> str:
        """What the map is of, such as "RSRP, cell 173"."""
        cells = {None: "", ALL_CELLS: ", best server"}
        name = self.log.signal_name
        name = name.upper() if name.startswith(("rsrp", "rss")) and name.isalpha() else name
        return name + cells.get(self.log.cell_id, f", cell {self.log.cell_id}")

    def at_height(self, layer: int) -> str:
        """Return words such as " at 30 m", or nothing for logs without heights."""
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
    buildings: Path | str | None = None,
    area: Path | str | None = None,
    cell_m: float | None = None,
    mast: Mast | None = None,
    mast_error_m: float = Site.known_error_m,
) -> Answer:
    """Map a site from its logs, with the coverage and the transmitter's position.

    The options are those of `uavradio reconstruct`, with `heights_m` for `--height-m`.
    Logs that were read with `cell_id="every"` give the best server's map and coverage, and with
    `each_cell`, a map of each cell too.
    """
    logs = [logs] if isinstance(logs, FlightLog) else list(logs)
    if cells_differ(logs):
        raise ValueError(
            f"The logs are of different cells ({', '.join(str(log.cell_id) for log in logs)}). "
            f"Read them all with one cell_id, such as {common_cell(logs)!r}."
        )
    if not each_cell:
        common_cell(logs)  # flights that were locked to different cells show no best server
    every = join_logs(logs, flown_at_m, ground_m, within_m, terrain)
    log = every = every if heights_m or flown_at_m else without_terrain(every, within_m)
    if threshold_dbm is not None:
        _check_threshold(threshold_dbm, log)
    if mast and log.cell_id == EVERY_CELL and len(log.cell_counts) > 1:
        raise ValueError(
            f"The logs heard several cells, and a mast is one's. Name it, as in --cell-id "
            f"{next(iter(log.cell_counts))}, or give --cell-id all if they all stand on that mast."
        )
    if log.cell_id == EVERY_CELL:
        log = every.of_cell(ALL_CELLS if len(every.cell_counts) > 1 else None)
    shapes = read_site(log, buildings, area)
    survey = place_logs(log, shapes, cell_m, tuple(heights_m or flown_at_m), within_m)
    survey = with_mast(survey, mast, mast_error_m)
    site_map = reconstruct(survey, estimator)
    if threshold_dbm is None and survey.is_unheard.any():
        threshold_dbm = survey.floor

    surveys = {"": survey}
    if log.cell_id == ALL_CELLS and len(every.cell_counts) > 1:
        cells = list(every.cell_counts)[:1]
        if each_cell and every.cell_id == EVERY_CELL:
            cells = [cell for cell, _ in Counter(every.cell_counts).most_common(MOST_CELLS)]
        surveys = surveys_by_cell(survey, every, cells, within_m)
    servers = map_servers(site_map, surveys, estimator)
    names = [one.name for one in servers.mapped] if servers else list(surveys)[:1]
    posteriors: dict[str, TransmitterPosterior | None] = {"": None}
    if log.is_dbm:
        posteriors = {
            name: transmitter_posterior(surveys[name]) if surveys[name].is_enough else None
            for name in names
        }
    coverage = None if threshold_dbm is None else find_coverage(site_map, threshold_dbm)
    calibration = check_calibration(survey, estimator) if check else None
    return Answer(log, site_map, posteriors, coverage, servers, calibration)


def _check_threshold(threshold: float, log: FlightLog) -> None:
    """Refuse one in the wrong unit, which would leave everything covered or nothing."""
    if log.is_dbm:
        checks.number("The threshold in dBm", threshold, -200, 30)
    else:
        name = f"{log.signal_name} is not in dBm, so the threshold, in its own unit,"
        checks.number(name, threshold, min(log.signal.min(), 0))
