"""What the correction takes of a survey's draws: FEATURES of each square, and a SUMMARY.

Nothing here is learnt. Compiled, it stays in the processor's cache, where torch would not.
"""

import math

import numpy as np

from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import POWER, VARIANCE
from rme_models.volume_net.readings import (
    BUILT,
    COL_M,
    EARTH_M,
    ROOF_M,
    ROW_M,
    USUAL_POWER,
)
from rme_models.volume_net.skyline import COARSE
from uavradio_env.compiled.fast_math import f32, quick_log10
from uavradio_env.compiled.jit import kernel

# The features: the draws' mean shade and its standard deviation; the shade round the square, whose
# walls scatter some power; the level in sight, within bounds; the logs of the distance and the
# altitude; and 1. The level in sight follows them once more, without bounds.
SHADE, SHADE_STD, AROUND, BOUNDED, DECADES, HIGH, ONE, FEATURES = range(8)
IN_SIGHT, SUMMARY, SHADE_GAIN = FEATURES, 10, 4
POINTS, _, SQUARES = COARSE
TEMPERING = 0.7  # a sure transmitter's neighbours err differently, so a mean with them errs less
LEAST_WEIGHT = 0.003
USUAL_CELLS = 50  # of the frame, from a transmitter

MIDDLES = (np.arange(SQUARES, dtype=f32) + 0.5) * (FRAME / SQUARES) - 0.5  # on the frame
BLUR = (1 + np.square(np.subtract.outer(MIDDLES, MIDDLES) / 10)) ** -1.5
BLUR /= BLUR.sum(1, keepdims=True)


@kernel
def temper(candidates: np.ndarray, weights: np.ndarray) -> None:
    """Flatten the weights of (B, D) draws, in place.

    A draw that is left with no weight repeats the heaviest, so that it needs no field of its own.
    """
    for survey, own in enumerate(weights):
        own **= f32(TEMPERING)
        own[:] = np.maximum(own / own.sum() - f32(LEAST_WEIGHT), f32(0))
        own /= own.sum()
        for number, weight in enumerate(own):
            if not weight:
                candidates[survey, number] = candidates[survey, own.argmax()]


@kernel
def describe(
    features: np.ndarray,
    summary: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    shades: np.ndarray,
    state: np.ndarray,
    masts_m: np.ndarray,
    altitudes_m: np.ndarray,
    facts: np.ndarray,
    count: int,
) -> None:
    """Fill (FEATURES + 1, L × SQUARES²) and (SUMMARY,), from the draws' uint8 `shades`."""
    sums, squared, variance, entropy = np.zeros(4), np.zeros(4), 0.0, 0.0
    for number, candidate in enumerate(candidates):
        (row, col), weight = divmod(candidate % POINTS**2, POINTS), weights[number]
        place = row * (FRAME / POINTS) * facts[ROW_M], col * (FRAME / POINTS) * facts[COL_M]
        known = np.float64(masts_m.ravel()[candidate]), np.float64(state[POWER, candidate])
        for entry, value in enumerate(place + known):
            sums[entry] += weight * value
            squared[entry] += weight * value * value
        variance += weight * state[VARIANCE, candidate]
        entropy -= weight * math.log(weight + 1e-30)
    scatter, area = np.maximum(squared - sums**2, 0), facts[ROW_M] * facts[COL_M]
    spread, roof_m = scatter[:3].sum(), facts[ROOF_M] + 2 * EARTH_M
    inputs = (
        math.log1p(min(count, 200)) - 2,
        math.log(spread / area + 1) / 2 - 2,
        (entropy - math.log(len(weights))) / 2 + 0.5,
        math.log(scatter[3] + 0.003) / 2 + 1,
        math.log(variance + 0.003) / 2 + 1,
        (sums[3] - facts[USUAL_POWER]) / 2,
        2 * math.log((sums[2] + EARTH_M) / roof_m),
        math.log(area) / 2 - 1.4,
        4.0 * facts[BUILT] - 2,
        math.log(roof_m) - 3.3,
    )
    for entry, value in enumerate(inputs):
        summary[entry] = min(max(value, -3), 3)

    unit, size = USUAL_CELLS**2 * area, SQUARES**2
    down = ((MIDDLES * facts[ROW_M] - sums[0]) ** 2 / unit).astype(f32)
    across = ((MIDDLES * facts[COL_M] - sums[1]) ** 2 / unit).astype(f32)
    for layer, altitude_m in enumerate(altitudes_m):
        start = layer * size
        own = features[SHADE, start : start + size], features[SHADE_STD, start : start + size]
        _mean_and_deviation(shades, start, weights, *own)
        around = features[AROUND, start : start + size].reshape(SQUARES, SQUARES)
        np.dot(BLUR @ own[0].reshape(SQUARES, SQUARES), BLUR.T, around)
        rise = (altitude_m - sums[2]) ** 2 + spread / 2 + (FRAME / SQUARES) ** 2 * area / 8
        _in_sight(features, start, down + f32(rise / unit), across, f32(sums[3] - math.log10(unit)))
        high = math.log((altitude_m + EARTH_M) / roof_m)
        features[HIGH, start : start + size] = min(max(high, -2), 2)
    features[ONE] = 1


@kernel
def _mean_and_deviation(
    shades: np.ndarray, start: int, weights: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> None:
    mean[:], deviation[:] = 0, 0
    for number, weight in enumerate(weights):
        own, scale = shades[number, start:], f32(SHADE_GAIN / 255)
        for square in range(len(mean) if weight else 0):
            shade = f32(own[square]) * scale
            mean[square] += weight * shade
            deviation[square] += weight * shade * shade
    for square in range(len(mean)):
        deviation[square] = math.sqrt(abs(deviation[square] - mean[square] * mean[square]))


@kernel
def _in_sight(
    features: np.ndarray, start: int, down: np.ndarray, across: np.ndarray, usual_level: f32
) -> None:
    decades, level = features[DECADES, start:], features[IN_SIGHT, start:]
    bounded = features[BOUNDED, start:]
    for r in range(SQUARES):
        line = decades[r * SQUARES :]
        for c in range(SQUARES):
            line[c] = down[r] + across[c]
    for square in range(SQUARES**2):
        decades[square] = quick_log10(decades[square])
    for square in range(SQUARES**2):
        level[square] = usual_level - decades[square]
        bounded[square] = min(max(level[square] - f32(3), f32(-5)), f32(4))
