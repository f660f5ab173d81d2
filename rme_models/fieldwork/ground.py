"""A log's heights counted from the ground, and its flight told apart from its take-off."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.flight_log import FlightLog
from uavradio_env.fieldwork.rasters.terrain import read_terrain

HIGHEST_FLIGHT_M = 150  # most countries' rules keep a UAV below it
HIGHEST_START_M = 30  # a radio may begin to log this far into the climb
LAUNCH_SITE_M = 20  # a UAV takes off and lands within this radius
LEAST_WAIT_ROWS = 3
QUESTION = (
    "Give the ground's height at the first fix, as that column counts, as --ground-m (0 if the "
    "column counts from there), or the flight's height above the ground as --flown-at-m."
)


def points_of(log: FlightLog) -> np.ndarray:
    return _plane(log).points(log.latitude, log.longitude)


def is_above_ground(log: FlightLog) -> bool:
    """Whether its heights count from the ground beneath each fix, and not from one level."""
    return bool(re.search(r"\b(agl|above (ground|terrain))\b", words(log.height_name or "")))


def above_ground(
    log: FlightLog, ground_m: float | None, terrain: Path | str | None, within_m: float
) -> FlightLog:
    """`ground_m` is at the first fix, in the log's own heights. With no `terrain` it is flat."""
    hills_m, name = np.zeros(len(log)), log.height_name
    if terrain and not is_above_ground(log):
        hills_m = read_terrain(checks.path(terrain), _plane(log))(points_of(log))
        name = f"{name} above terrain"
    if ground_m is None:
        ground_m = _ground_m(log, hills_m, within_m)
    height = log.height - checks.number("--ground-m", ground_m, -1e4, 1e4) - (hills_m - hills_m[0])
    if terrain and np.median(height) < -within_m:
        raise ValueError(f"By {log.height_name}, the flight lies under {terrain}. {QUESTION}")
    return replace(log, height=height, height_name=name, height_is_from_sea=False)


def without_launch_site(log: FlightLog) -> FlightLog:
    """Where no heights show the take-off and landing, the wait at either end of the log does."""
    points = points_of(log)
    radius_m = min(LAUNCH_SITE_M, np.ptp(points, axis=0).max() / 20) or LAUNCH_SITE_M
    passes = np.unique(points // (2 * radius_m) @ (1, 2**20), return_counts=True)[1]
    is_near = np.linalg.norm(points - points[[0, -1], None], axis=2) < radius_m
    is_wait = is_near.sum(1) > LEAST_WAIT_ROWS * np.median(passes)
    if not (rows := is_near[is_wait].any(0)).any():
        return log
    count = len(np.unique(log.row[rows]))
    reason = "a wait at the start or end, as for a take-off"
    warnings.warn(f"Left out {count:,} rows of {reason}.", stacklevel=4)
    return replace(log.without(rows), dropped=log.dropped | {reason: count})


def _ground_m(log: FlightLog, hills_m: np.ndarray, within_m: float) -> float:
    """At the first fix, in the log's own heights. `hills_m` are all 0 if there is no terrain."""
    height, points = log.height, points_of(log)
    start = height[: (np.linalg.norm(points - points[0], axis=1) > LAUNCH_SITE_M).argmax() or 1]
    climb, counts = np.unique(start[start < start.max() - 2 * within_m].round(), return_counts=True)
    is_from_sea = log.height_is_from_sea
    if is_from_sea is not False and counts.max(initial=0) >= LEAST_WAIT_ROWS:
        if abs(take_off_m := float(climb[counts.argmax()])) <= within_m:
            return 0.0
        warnings.warn(f"Heights count from the take-off, at {take_off_m:g} m.", stacklevel=4)
        return take_off_m

    lowest_m = min(height[height != 0], default=0)  # a phone writes 0 until it knows its altitude
    if is_from_sea or (is_from_sea is None and lowest_m > HIGHEST_FLIGHT_M):
        if hills_m.any():
            return float(hills_m[0])
        doubt = "seems to count from the sea, and no --terrain says where the ground is"
    elif is_from_sea is None and (
        (len(climb) and lowest_m > HIGHEST_START_M)
        or (hills_m[0] > within_m and (height > hills_m - within_m).all())
    ):
        doubt = "may count from the sea or from the take-off"
    elif np.ptp(hills_m) > within_m and abs(height[0]) > within_m:
        doubt = "counts from a take-off that is not in the log, and the terrain is not flat"
    else:
        return 0.0
    raise ValueError(f"{log.height_name}, which starts at {height[0]:.0f} m, {doubt}. {QUESTION}")


def _plane(log: FlightLog) -> Plane:
    return Plane.utm(log.latitude[0], log.longitude[0])
