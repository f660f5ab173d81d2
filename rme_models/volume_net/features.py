"""What the correction takes of a survey's draws: FEATURES of each square, and a SUMMARY.

Nothing here is learnt. Compiled, it stays in the processor's cache, where torch would not.
"""

import math

import numpy as np

from rme_models.volume_net.draws import PERIOD, draw_by, fixed_noise, normalise
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, POWER, VARIANCE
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
from uavradio_env.compiled.formulas import at_least, at_most
from uavradio_env.compiled.jit import inlined, kernel

# The features: the draws' mean shade and its standard deviation; the shade round the square, whose
# walls scatter some power; the level in sight, within bounds; the logs of the distance and the
# altitude; and 1. The level in sight follows them once more, without bounds.
SHADE, SHADE_STD, AROUND, BOUNDED, DECADES, HIGH, ONE, FEATURES = range(8)
IN_SIGHT, SUMMARY, SHADE_GAIN = FEATURES, 10, 4
POINTS, _, SQUARES = COARSE
TEMPERING = 0.7  # a sure transmitter's neighbours err differently, so a mean with them errs less
LEAST_WEIGHT = 0.003
DRAW_NOISE = fixed_noise(COARSE.candidates, POINTS)
USUAL_CELLS = 50  # of the frame, from a transmitter

MIDDLES = (np.arange(SQUARES, dtype=f32) + 0.5) * (FRAME / SQUARES) - 0.5  # on the frame
ROW_MIDDLES, COL_MIDDLES = MIDDLES.repeat(SQUARES), np.tile(MIDDLES, SQUARES)  # of each square
BLUR = (1 + np.square(np.subtract.outer(MIDDLES, MIDDLES) / 10)) ** -1.5
BLUR /= BLUR.sum(1, keepdims=True)
BLUR_ACROSS = BLUR.T.copy()


@kernel
def tempered_draws(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidates and flattened weights of a survey's draws.

    A draw that is left with no weight repeats the heaviest, so that it needs no field of its own.
    """
    candidates, weights = draw_by(state[LOG_JOINT], DRAW_NOISE, np.int64(PERIOD))
    heaviest = 0
    for number in range(len(weights)):
        weights[number] **= f32(TEMPERING)
        heaviest = number if weights[number] > weights[heaviest] else heaviest
    normalise(weights)
    for number in range(len(weights)):
        weights[number] = max(weights[number] - f32(LEAST_WEIGHT), f32(0))
        candidates[number] = candidates[number if weights[number] else heaviest]
    normalise(weights)
    return candidates, weights


@kernel
def describe(
    candidates: np.ndarray,
    weights: np.ndarray,
    shades: np.ndarray,
    state: np.ndarray,
    masts_m: np.ndarray,
    altitudes_m: np.ndarray,
    facts: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The (FEATURES + 1, L × SQUARES²) features and the summary, from the draws' uint8 `shades`."""
    sums, scatter, variance, entropy = np.zeros(4), np.zeros(4), 0.0, 0.0
    for number, candidate in enumerate(candidates):
        (row, col), weight = divmod(candidate % POINTS**2, POINTS), weights[number]
        place = row * (FRAME / POINTS) * facts[ROW_M], col * (FRAME / POINTS) * facts[COL_M]
        known = np.float64(masts_m.ravel()[candidate]), np.float64(state[POWER, candidate])
        for entry, value in enumerate(place + known):
            sums[entry] += weight * value
            scatter[entry] += weight * value * value
        variance += weight * state[VARIANCE, candidate]
        entropy -= weight * math.log(weight + 1e-30)
    for entry in range(4):
        scatter[entry] = max(scatter[entry] - sums[entry] ** 2, 0)
    area = facts[ROW_M] * facts[COL_M]
    spread, roof_m = scatter[0] + scatter[1] + scatter[2], facts[ROOF_M] + 2 * EARTH_M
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
    summary = np.empty(SUMMARY, f32)
    for entry, value in enumerate(inputs):
        summary[entry] = min(max(value, -3), 3)

    unit, size = USUAL_CELLS**2 * area, SQUARES**2
    own = np.empty((FEATURES + 1, len(altitudes_m), size), f32)
    features, usual_level = own.reshape(len(own), -1), f32(sums[3] - math.log10(unit))
    down, across = np.empty(size, f32), np.empty(size, f32)  # squared offsets from the draws
    for square in range(size):
        down[square] = (ROW_MIDDLES[square] * facts[ROW_M] - sums[0]) ** 2 / unit
        across[square] = (COL_MIDDLES[square] * facts[COL_M] - sums[1]) ** 2 / unit
    _mean_and_deviation(shades, weights, features[SHADE], features[SHADE_STD])
    grids = own.reshape(len(own), -1, SQUARES, SQUARES)
    half_blurred = np.empty((SQUARES, SQUARES), f32)
    for layer, altitude_m in enumerate(altitudes_m):
        np.dot(BLUR, grids[SHADE, layer], half_blurred)
        np.dot(half_blurred, BLUR_ACROSS, grids[AROUND, layer])
        rise = (altitude_m - sums[2]) ** 2 + spread / 2 + (FRAME / SQUARES) ** 2 * area / 8
        high = min(max(math.log((altitude_m + EARTH_M) / roof_m), -2), 2)
        for square in range(size):
            decades = quick_log10(down[square] + f32(rise / unit) + across[square])
            level = usual_level - decades
            own[DECADES, layer, square], own[IN_SIGHT, layer, square] = decades, level
            own[BOUNDED, layer, square] = at_most(at_least(level - f32(3), f32(-5)), f32(4))
            own[HIGH, layer, square], own[ONE, layer, square] = high, 1
    return features, summary


@inlined
def _mean_and_deviation(
    shades: np.ndarray, weights: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> None:
    for square in range(len(mean)):
        mean[square] = deviation[square] = 0
    for number, weight in enumerate(weights):
        for square in range(len(mean) if weight else 0):
            shade = f32(shades[number, square]) * f32(SHADE_GAIN / 255)
            mean[square] += weight * shade
            deviation[square] += weight * shade * shade
    for square in range(len(mean)):
        deviation[square] = math.sqrt(abs(deviation[square] - mean[square] * mean[square]))
