"""From dense logs to measured maps, on which agents fly and estimators are scored.

`uavradio grid` leaves out fixes with no service, and any map with readings in fewer than 100 cells.
A cell keeps up to 16 of its readings. Logs whose ground overlaps are one site, and so fall in one
split.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from rme_models.fieldwork.placing import place_logs, read_site, with_mast
from rme_models.fieldwork.survey import Survey
from uavradio_env import RadioMap
from uavradio_env.fieldwork.logs.flight_log import EVERY_CELL, FlightLog
from uavradio_env.fieldwork.vectors.masts import Mast
from uavradio_env.maps.gridding import measured_map

USUAL_SIDE = 64  # cells
FEWEST_CELLS = 100  # with readings, or a survey of 50 would leave little to estimate


def measured_maps(
    logs: Sequence[tuple[str, FlightLog]],
    cell_m: float | None = None,
    buildings: Path | None = None,
    mast: Mast | None = None,
) -> tuple[list[RadioMap], list[str]]:
    """A map for each height and transmitter of each named log, and the names of those left out.

    Logs whose ground overlaps share a layout, and so a split.
    """
    found: list[RadioMap | str] = []
    for (name, log), layout in zip(logs, _layouts([log for _, log in logs]), strict=True):
        if not log.is_dbm:
            raise ValueError(
                f"{name}: {log.signal_name} is not in decibels. Name a --signal that is."
            )
        shapes = read_site(log, buildings)
        side_m = np.ptp(shapes.plane.points(log.latitude, log.longitude), axis=0).max()
        own_m = float(f"{max(side_m / USUAL_SIDE, 1):.2g}") if cell_m is None else cell_m
        for cell in log.cell_counts if log.cell_id == EVERY_CELL and log.cell_counts else [""]:
            heard = log.without(log.is_unheard | ((log.cell != cell) & bool(cell)))
            survey = with_mast(place_logs(heard, shapes, own_m), mast)
            found += _by_height(survey, name + f", cell {cell}" * bool(cell), layout)
    left_out = [one for one in found if isinstance(one, str)]
    return [one for one in found if isinstance(one, RadioMap)], left_out


def _by_height(survey: Survey, name: str, layout: str) -> Iterator[RadioMap | str]:
    """Each height's map, or only its name if it has too few readings."""
    site, masts = survey.site, survey.site.masts[:, :2].round()
    facts: dict[str, Any] = {key: vars(site)[key] for key in ("cell_m", "dbm_range", "heights_m")}
    facts |= {"layout": layout, "transmitters": masts if len(masts) else None}
    for layer, blocked in enumerate(survey.by_layer(site.blocked)):
        title = name + f" at {survey.heights_m[layer]:g} m" if survey.heights_m else name
        own, known = (
            survey.only(survey.layers == layer),
            facts | {"blocked": blocked, "name": title},
        )
        is_dense = len(np.unique(own.flat)) >= FEWEST_CELLS
        yield (
            measured_map(blocked.shape, own.cells[:, -2:], own.signal, **known)
            if is_dense
            else title
        )


def _layouts(logs: Sequence[FlightLog]) -> list[str]:
    grounds = [shapely.multipoints(np.c_[one.longitude, one.latitude]).envelope for one in logs]
    sites = shapely.get_parts(shapely.union_all(shapely.buffer(grounds, 1e-4)))
    return [f"site-{shapely.intersects(sites, ground).argmax()}" for ground in grounds]
