"""The heights at which a survey is mapped, and the rows that belong to each."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs.heights import GROUND_M, HOLD_M, main_level_m

WITHIN_M = 7.5  # separates levels that are 10 m apart, and spans most of a GPS height's error
MOST_LEVELS = 8
LEAST_GROUND = 0.2  # of the main level's. A climb passes through a height, and covers less
FEWEST_SQUARES = 5  # a fix wanders over a few while the UAV waits
NO_LAYER = -1
STEADY_ROWS = 61
PLACE_M = 25  # no road climbs far within it
MOST_STACKED, LEAST_LEVEL = 0.05, 0.75  # of the places: passed at two heights, and at a level


def flown_levels(points: np.ndarray, height: np.ndarray, within_m: float) -> list[float]:
    """The heights that cover enough ground, from the one that covers most. Others lie above 0."""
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
    """Whether heights rise and fall with the place, as a car's do, and keep to no levels."""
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
    """Each row's nearest of these rising heights, or NO_LAYER."""
    if not heights_m:
        return np.zeros(len(height), int)
    levels = np.array(heights_m)
    layers = ((levels[1:] + levels[:-1]) / 2).searchsorted(height)
    return np.where(np.abs(height - levels[layers]) <= within_m, layers, NO_LAYER)


def checked_heights_m(heights_m: Sequence[float]) -> tuple[float, ...]:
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
    """Say which rows are left out."""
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
