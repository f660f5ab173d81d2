"""An earlier flight's log, on the site of the next one."""

import math
from dataclasses import replace

import numpy as np
import shapely

from agents.missions.grounds import Grounds
from rme_models.fieldwork.heights import NO_LAYER, WITHIN_M, flown_levels, layers_of
from rme_models.fieldwork.joining import without_terrain
from uavradio_env.fieldwork.logs.flight_log import FlightLog

HAND_HELD_M = 1.5


def at_levels(log: FlightLog, grounds: Grounds) -> tuple[FlightLog, list[float]]:
    """Return the rows near the area, each at its level, and those levels with the mission's.

    Rows at no level, such as those of the take-off, are left out.
    """
    points = grounds.plane.points(log.latitude, log.longitude)
    reach = grounds.area.envelope.buffer(math.sqrt(grounds.area.area))
    if not (is_near := shapely.contains_xy(reach, *points.T)).any():
        raise ValueError("No sample of the earlier log lies near the area.")
    log, points = without_terrain(log.without(~is_near)), points[is_near]
    asked_m = grounds.heights_m
    if not log.height_name and len(asked_m) > 1:
        raise ValueError(
            "The log has no heights, so it is unclear which of the mission's it has covered. Give "
            "its height above the ground as --flown-at-m."
        )
    height = np.nan_to_num(log.height, nan=asked_m[0]).clip(HAND_HELD_M)
    flown_m = np.array(flown_levels(points, height, WITHIN_M))
    others_m = flown_m[layers_of(flown_m, asked_m, WITHIN_M) == NO_LAYER]
    levels_m = sorted([*asked_m, *others_m.tolist()])
    layers = layers_of(height, levels_m, WITHIN_M)
    log = replace(log, height=np.take(levels_m, layers), height_name=log.height_name or "height")
    return log.without(layers == NO_LAYER), levels_m
