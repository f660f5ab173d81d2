"""The few candidates whose fields stand for the posterior.

The candidates are dealt into strata so that neighbours fall into different ones. Each stratum gives
one draw, which carries its whole probability. A candidate's noise is fixed, so a reading changes
few of the draws, and a sharp posterior is drawn exactly.
"""

from functools import cache
from typing import Any

import numpy as np

from uavradio_env.compiled.fast_math import f32, quick_exp
from uavradio_env.compiled.formulas import at_least, running_max
from uavradio_env.compiled.jit import inlined, kernel

PERIOD = 4
LEAST_LOG = f32(-60)  # which keeps clear of the slow, subnormal numbers


def draw(log_joint: np.ndarray, points: int, period: int = PERIOD) -> tuple[np.ndarray, np.ndarray]:
    """Draw `period`² candidates, with weights that sum to 1.

    A stratum holds every `period`th row and column of the `points` x `points`, at all heights.
    """
    return draw_by(log_joint, fixed_noise(len(log_joint), points), period)


@kernel
def chances_of(log_joint: np.ndarray) -> np.ndarray:
    """Chances in proportion to exp(log_joint), whose length must be a multiple of 64."""
    tops, chances = log_joint[:64].copy(), np.empty_like(log_joint)
    for line in range(len(log_joint) // 64):
        own = log_joint[line * 64 :]
        for col in range(len(tops)):
            tops[col] = running_max(tops[col], own[col])
    top = max(tops)
    for one in range(len(chances)):
        chances[one] = quick_exp(at_least(log_joint[one] - top, LEAST_LOG))
    return chances


@cache
def fixed_noise(candidates: int, points: int) -> np.ndarray:
    """The largest product of chance and noise is a draw, by Gumbel's trick."""
    return 1 / np.random.default_rng(0).exponential(size=(candidates // points, points)).astype(f32)


@kernel
def draw_by(log_joint: np.ndarray, noise: np.ndarray, period: Any) -> tuple[np.ndarray, np.ndarray]:
    """`draw` with its `fixed_noise`. Give `period` as an int64, or it compiles twice."""
    (lines, points), chances = noise.shape, chances_of(log_joint)
    drawn, weights = np.empty(period**2, np.int64), np.zeros(period**2, f32)
    best, sums = np.zeros((period, points), f32), np.zeros((period, points), f32)
    for line in range(lines):
        own, first = chances[line * points :], line % period
        for col in range(points):
            best[first, col] = running_max(best[first, col], own[col] * noise[line, col])
            sums[first, col] += own[col]
    for stratum in range(period**2):
        first, chosen = divmod(stratum, period)
        for col in range(chosen, points, period):
            weights[stratum] += sums[first, col]
            chosen = col if best[first, col] > best[first, chosen] else chosen
        for line in range(first, lines, period):
            drawn[stratum] = line * points + chosen
            if chances[drawn[stratum]] * noise[line, chosen] == best[first, chosen]:
                break
    normalise(weights)
    return drawn, weights


@inlined
def normalise(weights: np.ndarray) -> None:
    total = f32(0)
    for number in range(len(weights)):
        total += weights[number]
    for number in range(len(weights)):
        weights[number] /= total
