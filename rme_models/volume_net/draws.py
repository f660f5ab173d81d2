"""The few candidates whose fields stand for the posterior.

The candidates are dealt into strata so that neighbours fall into different ones. Each stratum gives
one draw, which carries its whole probability. A candidate's noise is fixed, so a reading changes
few of the draws, and a sharp posterior is drawn exactly.
"""

from functools import cache

import numpy as np

from uavradio_env.compiled.fast_math import f32, quick_exp
from uavradio_env.compiled.jit import kernel

PERIOD = 4
LEAST_LOG = f32(-60)  # which keeps clear of the slow, subnormal numbers


def draw(log_joint: np.ndarray, points: int, period: int = PERIOD) -> tuple[np.ndarray, np.ndarray]:
    """Draw `period`² candidates, with weights that sum to 1.

    A stratum holds every `period`th row and column of the `points` x `points`, at all heights.
    """
    return _draw(log_joint, _noise(len(log_joint), points), period)


@kernel
def chances_of(log_joint: np.ndarray) -> np.ndarray:
    """Chances in proportion to exp(log_joint), whose length must be a multiple of 64."""
    tops, chances = log_joint[:64].copy(), np.empty_like(log_joint)
    for line in log_joint.reshape(-1, 64):
        for col in range(len(tops)):
            tops[col] = max(tops[col], line[col])
    top = tops.max()
    for one in range(len(chances)):
        chances[one] = quick_exp(max(log_joint[one] - top, LEAST_LOG))
    return chances


@cache
def _noise(candidates: int, points: int) -> np.ndarray:
    """The largest product of chance and noise is a draw, by Gumbel's trick."""
    return 1 / np.random.default_rng(0).exponential(size=(candidates // points, points)).astype(f32)


@kernel
def _draw(log_joint: np.ndarray, noise: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    (lines, points), chances = noise.shape, chances_of(log_joint)
    drawn, weights = np.empty(period**2, np.int64), np.zeros(period**2, f32)
    best, sums, where = np.empty(points, f32), np.empty(points, f32), np.zeros(points, np.int32)
    for first in range(period):
        best[:], sums[:] = -1, 0
        for line in range(first, lines, period):
            own, noises, number = chances[line * points :], noise[line], np.int32(line)
            for col in range(points):
                priority, so_far, kept = own[col] * noises[col], best[col], where[col]
                where[col] = number if priority > so_far else kept
                best[col], sums[col] = max(priority, so_far), sums[col] + own[col]
        for offset in range(period):
            col = offset + period * int(best[offset::period].argmax())
            drawn[first * period + offset] = where[col] * points + col
            weights[first * period + offset] = sums[offset::period].sum()
    return drawn, weights / weights.sum()
