"""A log's heights: counting them from the ground, and finding the levels that were flown.

Several heights give one 3-D estimate, with a band for each. Up to eight levels are mapped: each
that covers a fifth as much ground as the main one. Rows over `--within-m` from every level are left
out, and take-off and landing with them. In a log with no heights, a wait within 20 m of the first
or last fix is taken for those. Heights that rise and fall with the place, as a car's do, give one
map.

Heights count from the sea if the file says so, or if it does not say and they stay above 150 m.
`--ground-m 0` overrules that. Such a log needs nothing more if it begins with a wait and a climb.

`--height-m` chooses the heights, and the grid stays the same. If two heights were flown, you may
add others. Those are rough, and their spread comes from holding out a whole height.

A building is blank at the heights that it reaches, except where the UAV passed. One without a
height gets the median of the others. If none has a height, or the logs have none, all are blank.
"""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.logs.columns import words
from uavradio_env.fieldwork.logs.flight_log import FlightLog
from uavradio_env.fieldwork.logs.heights import GROUND_M, HOLD_M, main_level_m
from uavradio_env.fieldwork.rasters.terrain import read_terrain

WITHIN_M = 7.5  # separates levels that are 10 m apart, and spans most of a GPS height's error
MOST_LEVELS = 8
LEAST_GROUND = 0.2  # of the main level's. A climb passes through a height, and covers less
FEWEST_SQUARES = 5  # a fix wanders over a few while the UAV waits
NO_LAYER = -1
STEADY_ROWS = 61
PLACE_M = 25  # no road climbs far within it
MOST_STACKED, LEAST_LEVEL = 0.05, 0.75  # of the places: passed at two heights, and at a level
HIGHEST_FLIGHT_M = 150  # most countries' rules keep a UAV below it
HIGHEST_START_M = 30  # a radio may begin to log this far into the climb
LAUNCH_SITE_M = 20  # a UAV takes off and lands within this radius
LEAST_WAIT_ROWS = 3
QUESTION = (
    "Give the ground's height at the first fix, as that column counts, as --ground-m (0 if the "
    "column counts from there), or the flight's height above the ground as --flown-at-m."
)


def points_of(log: FlightLog) -> np.ndarray:
    """Return the log's fixes as (n, 2) metres in the UTM zone of the first."""
    return _plane(log).points(log.latitude, log.longitude)


def is_above_ground(log: FlightLog) -> bool:
    """Say whether the log's heights count from the ground beneath each fix, and not a level."""
    return bool(re.search(r"\b(agl|above (ground|terrain))\b", words(log.height_name or "")))


def above_ground(
    log: FlightLog, ground_m: float | None, terrain: Path | str | None, within_m: float
) -> FlightLog:
    """Count the heights from the ground. `ground_m` is at the first fix, as the log counts."""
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
    """Leave out a wait at either end of a log that has no heights to show its take-off."""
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
    """Infer the ground's height at the first fix, as the log counts, or ask the user for it."""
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


def flown_levels(points: np.ndarray, height: np.ndarray, within_m: float) -> list[float]:
    """Return the heights that cover enough ground, beginning with the one that covers most."""
    squares = (points - points.min(0)) // GROUND_M @ (1, 2**20)
    levels, rest, least = list[float](), np.ones(len(height), bool), 0.0
    for _ in range(MOST_LEVELS):
        level_m = round(main_level_m(points[rest], height[rest]), 1)
        there = rest & (np.abs(height - level_m) <= within_m)
        ground = len(np.unique(squares[there]))
        if ground < least:
            break
        if not levels or min(levels[0], level_m) > 0:
            levels.append(level_m)
        rest, least = rest & ~there, least or max(LEAST_GROUND * ground, FEWEST_SQUARES)
        if not rest.any():
            break
    return levels


def follows_terrain(points: np.ndarray, height: np.ndarray, within_m: float) -> bool:
    """Say whether heights rise and fall with the place, as a car's do, and keep to no levels."""
    if (is_known := height != 0).any():  # a phone writes 0 until it knows its altitude
        points, height = points[is_known], height[is_known]
    places = (points - points.min(0)) // PLACE_M @ (1, 2**20)
    squares = pd.Series(height).groupby(places)
    is_stacked = squares.max() - squares.min() > 2 * within_m
    # A GPS height's noise would blur close levels into a slope.
    rows = min(STEADY_ROWS, 1 + len(height) // 20)
    height = pd.Series(height).rolling(rows, 1, center=True).median().to_numpy()
    squares = pd.Series(height).groupby(places)
    usual = np.sort(squares.first())[squares.ngroups // 20 : -(squares.ngroups // 20) or None]
    if is_stacked.mean() > MOST_STACKED or np.ptp(usual) <= 2 * within_m:
        return False
    layers = layers_of(usual, sorted(flown_levels(points, height, within_m)), HOLD_M)
    return bool(np.diff(usual).max() <= 2 * within_m and np.mean(layers != NO_LAYER) < LEAST_LEVEL)


def layers_of(height: np.ndarray, heights_m: Sequence[float], within_m: float) -> np.ndarray:
    """Return the index of each row's nearest of these rising heights, or NO_LAYER."""
    if not heights_m:
        return np.zeros(len(height), int)
    levels = np.array(heights_m)
    layers = ((levels[1:] + levels[:-1]) / 2).searchsorted(height)
    return np.where(np.abs(height - levels[layers]) <= within_m, layers, NO_LAYER)


def checked_heights_m(heights_m: Sequence[float]) -> tuple[float, ...]:
    """Return the heights to map, distinct and rising."""
    rising = sorted({checks.number("A height", one, -1e4, 1e4) for one in heights_m})
    if len(rising) > 1 and rising[0] <= 0:
        raise ValueError(
            f"Several heights must all be above the ground, and {rising[0]:g} m is not. If the log "
            "counts from above the ground, give the ground's height as --ground-m."
        )
    return tuple(rising)


def warn_of_rows_apart(
    height: np.ndarray, layers: np.ndarray, flown_m: Sequence[float], within_m: float
) -> None:
    """Say which rows belong to no layer, and refuse a log in which none belongs to one."""
    apart = height[layers == NO_LAYER]
    levels = sorted(flown_m)
    counts = np.bincount(layers_of(apart, levels, within_m) + 1, minlength=len(levels) + 1)
    named = [f"{n:,} near {level:g} m" for n, level in zip(counts[1:], levels, strict=True) if n]
    if counts[0]:
        named.append(f"{counts[0]:,} at no level, as in a climb")
    if len(apart) == len(height):
        raise ValueError(
            f"No row is within {within_m:g} m of a height to map. There are {', '.join(named)}."
        )
    if len(apart):
        warnings.warn(
            f"Left out {len(apart):,} of {len(height):,} rows, at other heights: "
            f"{', '.join(named)}. --height-m chooses "
            "the heights. If the flight followed the terrain, raise --within-m.",
            stacklevel=3,
        )
