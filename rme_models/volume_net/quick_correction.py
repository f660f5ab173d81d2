"""`Correction.forward` for one survey, compiled. The formulas are those that it learns by."""

import math
from typing import Any

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from rme_models.networks import dense
from rme_models.networks.dense import Layers
from rme_models.volume_net.correction import (
    BROAD,
    COEFFICIENTS,
    GUESS,
    HIDDEN,
    LOCAL,
    NOISE,
    TERMS,
    along,
    covariance_of,
    first_guess,
    moments,
    noise_of,
    upwards,
)
from rme_models.volume_net.features import IN_SIGHT, MIDDLES, ONE, SQUARES, SUMMARY
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.process import (
    JITTER,
    LOG_COEFFICIENTS,
    LOG_DISTRUST,
    POOLED,
    READING_INPUTS,
    TERM_UNIT,
    nearness,
    pooling_weight,
    positive,
    reading_inputs,
    squashed,
)
from rme_models.volume_net.readings import ALTITUDE, COL, EARTH_M, LAYER, LEVEL, ROW
from uavradio_env.compiled.formulas import ZERO, at_least, f32
from uavradio_env.compiled.jit import inlined, kernel

BLOCK = 256  # squares, whose features and terms stay in the fastest cache


@kernel
def correct(
    network: tuple[Any, ...],
    features: np.ndarray,
    summary: np.ndarray,
    points: np.ndarray,
    altitudes_m: np.ndarray,
    per_level: f32,
    out: np.ndarray,
) -> None:
    """Fill `out` with the (2, L, SQUARES, SQUARES) mean and standard deviation.

    `network` is from `Correction.compiled`, and the (n, POINT) `points` have no padding.
    """
    of_summary, of_readings, of_process, squares, head = network
    terms = _terms(features, dense.forward(of_summary, summary), squares, head)
    own, errors = _at_readings(terms, points)
    given, noise = _coefficients(of_readings, of_process, summary, own, errors, points)
    weights, sums = _kriging_weights(own, errors, noise, points, given), np.zeros(NOISE, f32)
    for one in range(len(points)):
        for term in range(NOISE):
            sums[term] += weights[one] * own[one, term]
    slopes = to_fixed_tuple(sums, NOISE)
    spread = _spread(own, weights, noise, points, altitudes_m, given, out.shape[-1])
    mean, std = out[0].ravel(), out[1].ravel()
    for at in range(len(mean)):
        here = terms[GUESS, at], terms[BROAD, at], terms[LOCAL, at], terms[NOISE, at]
        kriged, known = (spread[0, at], spread[1, at]), spread[2, at]
        mean[at], std[at] = moments(here, kriged, known, slopes, given, per_level)


@kernel
def _terms(
    features: np.ndarray, biases: np.ndarray, squares: np.ndarray, head: np.ndarray
) -> np.ndarray:
    """The (TERMS, L × SQUARES²) outputs of the squares' network."""
    terms, hidden = np.empty((TERMS, features.shape[1]), f32), np.empty((HIDDEN, BLOCK), f32)
    for start in range(0, features.shape[1], BLOCK):
        for unit in range(HIDDEN):
            inward, bias = to_fixed_tuple(squares[unit], ONE), squares[unit, ONE] + biases[unit]
            for at in range(BLOCK):
                total = bias
                for feature in range(ONE):
                    total += inward[feature] * features[feature, np.uintp(start + at)]
                hidden[unit, at] = at_least(total, ZERO)
        for term in range(TERMS):
            outward = to_fixed_tuple(head[term], HIDDEN)
            for at in range(BLOCK):
                total = ZERO
                for unit in range(HIDDEN):
                    total += outward[unit] * hidden[unit, at]
                terms[term, np.uintp(start + at)] = total
    for at in range(features.shape[1]):
        terms[GUESS, at] = first_guess(terms[GUESS, at], features[IN_SIGHT, at])
    return terms


@kernel
def _at_readings(terms: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, TERMS) terms at the readings, as `at_places` gives them, and the guess's errors."""
    own, errors = np.empty((len(points), TERMS), f32), np.empty(len(points), f32)
    for one in range(len(points)):
        (row, down), (col, across) = _between(points[one, ROW]), _between(points[one, COL])
        corner = (int(points[one, LAYER]) * SQUARES + row) * SQUARES + col
        for term in range(TERMS):
            near = terms[term, corner:]
            upper = near[0] + across * (near[1] - near[0])
            lower = near[SQUARES] + across * (near[SQUARES + 1] - near[SQUARES])
            own[one, term] = upper + down * (lower - upper)
        errors[one] = points[one, LEVEL] - own[one, GUESS]
    return own, errors


@inlined
def _between(place: float) -> tuple[int, float]:
    """The square before a place on the frame, and the share of the way to the next one."""
    at = min(max((place + 0.5) * SQUARES / FRAME - 0.5, 0.0), SQUARES - 1.0)
    before = min(int(at), SQUARES - 2)
    return before, at - before


@inlined
def _apart(points: np.ndarray, one: int, other: int) -> tuple[f32, f32, f32]:
    down, across = points[one, ROW] - points[other, ROW], points[one, COL] - points[other, COL]
    up = points[one, ALTITUDE] - points[other, ALTITUDE]
    return down * down, across * across, up * up


@kernel
def _coefficients(
    of_readings: Layers,
    of_process: Layers,
    summary: np.ndarray,
    own: np.ndarray,
    errors: np.ndarray,
    points: np.ndarray,
) -> tuple[tuple[f32, ...], np.ndarray]:
    """The process's COEFFICIENTS, and the variance of each reading's noise."""
    pooled, noise = np.zeros(SUMMARY + POOLED, f32), np.empty(len(points), f32)
    seen, share = np.empty(TERMS + READING_INPUTS, f32), pooling_weight(f32(len(points)))
    for entry in range(SUMMARY):
        pooled[entry] = summary[entry]
    for one in range(len(points)):
        total = crowding = ZERO
        for other in range(len(points)):
            near = nearness(_apart(points, one, other)) if other != one else ZERO
            total += near * errors[other]
            crowding += near
        for term in range(TERMS):
            seen[term] = squashed(own[one, term] / f32(TERM_UNIT))
        for entry, value in enumerate(reading_inputs(errors[one], total, crowding)):
            seen[TERMS + entry] = squashed(value)
        outputs = dense.forward(of_readings, seen)
        for entry in range(POOLED):
            pooled[SUMMARY + entry] += share * outputs[entry]
        noise[one] = noise_of(own[one, NOISE], positive(outputs[POOLED], LOG_DISTRUST))
    given = dense.forward(of_process, pooled)
    for entry in range(COEFFICIENTS):
        given[entry] = positive(given[entry], LOG_COEFFICIENTS)
    return to_fixed_tuple(given, COEFFICIENTS), noise


@kernel
def _kriging_weights(
    own: np.ndarray, errors: np.ndarray, noise: np.ndarray, points: np.ndarray, given: Any
) -> np.ndarray:
    """Solve covariance × weights = errors, by elimination on the upper triangle."""
    count = len(points)
    system = np.empty((count, count + 1))  # the errors are its last column
    for one in range(count):
        for other in range(one, count):
            apart = _apart(points, one, other)
            system[one, other] = covariance_of(own[one], own[other], apart, given)
        system[one, one] += noise[one] + JITTER * system[one, one]
        system[one, count] = errors[one]
        for pivot in range(one):
            factor = system[pivot, one] / system[pivot, pivot]
            for other in range(np.uintp(one), np.uintp(count + 1)):
                system[one, other] -= factor * system[pivot, other]
    weights = np.empty(count, f32)
    for one in range(count - 1, -1, -1):
        rest = system[one, count]
        for other in range(one + 1, count):
            rest -= system[one, other] * weights[other]
        weights[one] = rest / system[one, one]
    return weights


@kernel
def _spread(
    own: np.ndarray,
    weights: np.ndarray,
    noise: np.ndarray,
    points: np.ndarray,
    altitudes_m: np.ndarray,
    given: Any,
    side: int,
) -> np.ndarray:
    """(3, L × side²): each field's kriged value, and how well the local one is known.

    `side` is SQUARES. Short loops of a constant length would be unrolled into scalar code.
    """
    spread = np.empty((3, len(altitudes_m), side, side), f32)
    fading, rows = np.empty((2, len(points), side), f32), np.empty((len(points), side), f32)
    for part, field in enumerate((BROAD, LOCAL, LOCAL)):
        for axis in (ROW, COL):
            for one in range(len(points)):
                for at in range(side):
                    offset = points[one, axis] - MIDDLES[at]
                    fading[axis, one, at] = along(field, offset * offset, given)
        for layer in range(len(altitudes_m)):
            log_altitude = f32(math.log(altitudes_m[layer] + EARTH_M))
            for one in range(len(points)):
                rise = points[one, ALTITUDE] - log_altitude
                reach = upwards(field, own[one], rise * rise, given)
                value = reach * reach / noise[one] if part == 2 else reach * weights[one]
                for at in range(side):
                    rows[one, at] = value * fading[ROW, one, at]
            np.dot(rows.T, fading[COL], spread[part, layer])
    return spread.reshape(3, -1)
