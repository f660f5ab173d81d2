"""The few transmitters whose fields stand for the posterior.

They are drawn by priority sampling (Duffield, Lund and Thorup, 2007) with each square's noise
fixed, so a reading changes few of them, and a sharp posterior is drawn exactly.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rme_models.filter_net.squares import GRID, SQUARES
from uavradio_env.compiled.formulas import at_least, running_max
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import in_threads, jobs

DRAWS = 9  # a multiple of 3, as the kernel adds three fields at a time
SCATTERING = (0.7548776662, 0.5698402910)  # the R2 sequence, which spreads evenly over a grid
PRIORITY_NOISE = -np.log(
    (np.indices((GRID, GRID)).T @ SCATTERING + 0.31).ravel() % 1 + 1e-4
).astype("f4")
# The neighbours of a sure transmitter err differently, so a mean that takes them in errs less.
NEIGHBOUR_WEIGHT, NEIGHBOUR_FADING = 0.25, 0.1
LEAST_WEIGHT = 0.004
SUMMARY = 6
LANES = 256  # squares are compared so many at a time, and only the best lanes are searched


class Drawn(NamedTuple):
    """The draws of n surveys, as arrays or as tensors.

    Attributes:
        squares: (n, DRAWS), of which the first lies nearest to their middle.
        weights: (n, DRAWS), which sum to 1.
        summaries: (n, SUMMARY): what the correction's network is told of each posterior.
        log_sides: (n,), as each survey's `Squares` has it.
    """

    squares: Any
    weights: Any
    summaries: Any
    log_sides: Any


@kernel
def rank(
    counter: np.ndarray, log_joint: np.ndarray, surveys: np.ndarray, ranked: np.ndarray
) -> None:
    """Fill in (n, 3, DRAWS + 1): the squares of highest priority, and each hypothesis's value."""
    priorities = np.empty((SQUARES // LANES, LANES), np.float32)
    highest, best = np.empty(LANES, np.float32), np.empty(DRAWS + 1, np.float32)
    for index in jobs(counter, len(surveys)):
        usual, other = log_joint[surveys[index], 0], log_joint[surveys[index], 1]
        squares, highest[:], best[:] = ranked[index, 0], -np.inf, -np.inf
        for row in range(SQUARES // LANES):
            for lane in range(LANES):
                at = np.uint32(row * LANES + lane)
                priorities[row, lane] = at_least(usual[at], other[at]) + PRIORITY_NOISE[at]
                highest[lane] = running_max(highest[lane], priorities[row, lane])
        for lane in range(LANES):
            for row in range(SQUARES // LANES if highest[lane] > best[DRAWS] else 0):
                priority, k = priorities[row, lane], DRAWS
                if priority > best[DRAWS]:
                    while k and best[k - 1] < priority:
                        best[k], squares[k] = best[k - 1], squares[k - 1]
                        k -= 1
                    best[k], squares[k] = priority, row * LANES + lane
        for k in range(DRAWS + 1):
            ranked[index, 1, k], ranked[index, 2, k] = (
                usual[int(squares[k])],
                other[int(squares[k])],
            )


def weigh(ranked: np.ndarray, counts: np.ndarray, log_sides: np.ndarray) -> Drawn:
    """The draws of surveys with so many readings, from their `ranked` squares."""
    count = len(ranked)
    squares, shares = np.empty((count, DRAWS), np.int64), np.empty((count, DRAWS), np.float32)
    drawn = squares, shares, np.empty((count, SUMMARY), np.float32), log_sides
    in_threads(_weigh, count // 300, ranked, counts, drawn)
    return Drawn(*drawn)


@kernel
def _weigh(counter: np.ndarray, ranked: np.ndarray, counts: np.ndarray, result: Any) -> None:
    squares, shares, summaries, log_sides = result
    weights, fades, apart = np.empty(DRAWS), np.empty(DRAWS), np.empty(DRAWS)
    for survey in jobs(counter, len(ranked)):
        drawn, usual, other = (
            ranked[survey, 0].astype(np.int64),
            ranked[survey, 1],
            ranked[survey, 2],
        )
        threshold = max(usual[DRAWS], other[DRAWS]) + PRIORITY_NOISE[drawn[DRAWS]]
        top = max(usual.max(), other.max(), threshold)
        total = others = down = across = 0.0
        for k in range(DRAWS):
            larger = max(usual[k], other[k])
            # The last fades in, so that rounding, which may swap it with the next, changes little.
            fades[k] = min(20 * (larger + PRIORITY_NOISE[drawn[k]] - threshold) + 1e-3, 1)
            share = 1 / (1 + math.exp(min(usual[k] - other[k], 50)))
            weights[k] = fades[k] * math.exp(max(larger, threshold) - top) / max(share, 1 - share)
            total, others = total + weights[k], others + share * weights[k]
            down += weights[k] * (drawn[k] // GRID)
            across += weights[k] * (drawn[k] % GRID)
        variance = blended = 0.0
        for k in range(DRAWS):
            down_by, right_by = drawn[k] // GRID - down / total, drawn[k] % GRID - across / total
            apart[k] = down_by**2 + right_by**2
            variance += weights[k] / total * apart[k]
            nearness = fades[k] * NEIGHBOUR_WEIGHT * math.exp(-NEIGHBOUR_FADING * apart[k])
            weights[k] = max(weights[k] / total + nearness - LEAST_WEIGHT, 0)
            blended += weights[k]
        middle = apart.argmin()  # it goes first, since its field in sight gives the depth
        for k in range(DRAWS):
            source = middle if k == 0 else 0 if k == middle else k
            squares[survey, k] = drawn[source] if weights[source] else drawn[middle]
            shares[survey, k] = weights[source] / blended
        count, summary = counts[survey], summaries[survey]
        summary[0], summary[1] = math.log1p(min(count, 200)) - 2, min(max(log_sides[survey], -1), 1)
        summary[2], summary[3] = 2 * others / total - 1, math.log1p(variance) / 2 - 1
        fit = top + math.log(total)
        summary[4], summary[5] = min(max(fit / (count + 2), -4), 4), 2 / (count + 1)
