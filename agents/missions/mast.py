"""The transmitter's mast as an obstacle: where the user says it is, or wherever a log allows.

The planner is drawn to the transmitter, whose mast may be missing from the buildings.

The route keeps clear of the whole 90% region in which the log places the usual cell, and of any
other serving cell's that it can place. This is the posterior that `reconstruct` states, but on a
grid round the home point, so the two outlines may differ by several metres. A mast is taken to
reach 100 m, or 20 m above the highest roof there. If that leaves no room, `plan` asks for `--mast`.
"""

import warnings

import numpy as np
import shapely

from agents.missions.grounds import Grounds
from rme_models.fieldwork.joining import without_terrain
from rme_models.fieldwork.placing import (
    SiteShapes,
    check_mast_nearby,
    place_logs,
    placed_alike,
    read_site,
)
from rme_models.fieldwork.transmitter.posterior import Location, transmitter_posterior
from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.flight_log import ALL_CELLS, FlightLog
from uavradio_env.fieldwork.vectors.footprints import TALLEST_M
from uavradio_env.fieldwork.vectors.obstacles import GUYS_SHARE, MAST_M
from uavradio_env.fieldwork.vectors.shapes import widened


def located(log: FlightLog, grounds: Grounds) -> list[Location]:
    """Place the transmitters by the posterior that `reconstruct` states, in metres from home.

    The first is the usual cell's, however wide it is. Of the others that serve, only those count
    which the log can place: a weak cell's region would take in the whole site.
    """
    # The sum over squares depends a little on their north, so it is taken in `reconstruct`'s plane.
    home, utm, site = grounds.plane, read_site(log).plane, grounds.shapes
    area, buildings = (utm.shapes_of(home, one) for one in (site.area, site.buildings))
    site = SiteShapes(utm, area, buildings, site.roofs_m)
    with warnings.catch_warnings(action="ignore"):  # placing the log for the route gives the same
        log = without_terrain(log)
        survey = place_logs(log.of_cell(ALL_CELLS), site)
        serving = set(log.cell[log.is_serving])
        logs = [log.of_cell(cell) for cell in log.cell_counts if cell in serving] or [log]
    usual, *others = (placed_alike(survey, one) for one in logs)
    posteriors = [transmitter_posterior(one) for one in others if one.is_enough]
    placed = [one.location for one in posteriors if not one.doubt]
    return [
        Location(home.points_of(utm, point[None])[0], home.shapes_of(utm, region))
        for point, region in (transmitter_posterior(usual).location, *placed)
    ]


def clear_of(transmitters: list[Location], grounds: Grounds) -> Grounds:
    """Avoid these regions. A given mast stands for the first, and for any that holds it."""
    given = shapely.MultiPoint([mast.point for mast in grounds.masts])
    for one in transmitters[len(grounds.masts) :]:
        try:
            grounds = grounds if one.region.intersects(given) else grounds.with_mast(one)
        except ValueError as error:
            latitude, longitude = grounds.plane.degrees(one.point[None])[0]
            raise ValueError(
                f"By the log, a transmitter may be up to {one.reach_m:,.0f} m from {latitude:.5f} "
                f"{longitude:.5f}, and keeping clear of a mast there leaves no room to fly from "
                "the home point. Give the mast's latitude, longitude and height as --mast, or "
                "--mast none if there is no mast or all are among the buildings."
            ) from error
    return grounds


def with_given_mast(
    grounds: Grounds, latitude: float, longitude: float, height_m: float | None = None
) -> Grounds:
    """Avoid a mast that the user has placed, and the guys that it is taken to have."""
    if height_m is not None:
        checks.number("The mast's height", height_m, 1, TALLEST_M)
    point = grounds.plane.points(latitude, longitude)
    check_mast_nearby(point)
    (region,) = widened(shapely.points(point), np.array([GUYS_SHARE * (height_m or MAST_M)]))
    try:
        return grounds.with_mast(Location(point[0], region), height_m)
    except ValueError as error:
        raise ValueError(
            f"The mast's guys are taken to reach {GUYS_SHARE:.0%} of its height, which is "
            f"{height_m or MAST_M:g} m. {error}"
        ) from error
