"""The few transmitters whose fields stand for the posterior.

They are drawn by priority sampling (Duffield, Lund and Thorup, 2007) with each square's noise
fixed, so a reading changes few of them, and a sharp posterior is drawn exactly.
"""

import math

import numpy as np
import torch

from rme_models.filter_net.squares import GRID, LOSS_PER_NEPER
from uavradio_env.compiled.jit import kernel

DRAWS = 9
SCATTERING = (0.7548776662, 0.5698402910)  # the R2 sequence, which spreads evenly over a grid
PRIORITY_NOISE = -np.log(
    (np.indices((GRID, GRID)).T @ SCATTERING + 0.31).ravel() % 1 + 1e-4
).astype("f4")
# The neighbours of a sure transmitter err differently, so a mean that takes them in errs less.
NEIGHBOUR_WEIGHT, NEIGHBOUR_FADING = 0.25, 0.1
LEAST_WEIGHT = 0.004
SUMMARY = 6


def draw(
    log_joint: torch.Tensor, noise: torch.Tensor, counts: np.ndarray, log_sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Draw (B, DRAWS) squares from (B, 2, SQUARES) log posteriors, with a row for each survey.

    A row holds the weights of the DRAWS + 1 fields in their mean, then in the shadow's depth, then
    the constant of that depth, and last a SUMMARY of the posterior.
    """
    ranked = torch.maximum(*log_joint.unbind(1)).add_(noise).topk(DRAWS + 1).indices
    values = log_joint.gather(2, ranked.unsqueeze(1).expand(-1, 2, -1))
    return _weigh(ranked.cpu().numpy(), values.cpu().numpy(), PRIORITY_NOISE, counts, log_sides)


@kernel
def _weigh(
    ranked: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    counts: np.ndarray,
    log_sides: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    squares = np.empty((len(ranked), DRAWS), np.int64)
    rows = np.zeros((len(ranked), 2 * (DRAWS + 1) + 1 + SUMMARY), np.float32)
    weights, fades, apart = np.empty(DRAWS), np.empty(DRAWS), np.empty(DRAWS)
    for survey in range(len(ranked)):
        drawn, (usual, other), row = ranked[survey], values[survey], rows[survey]
        threshold = max(usual[DRAWS], other[DRAWS]) + noise[drawn[DRAWS]]
        top = max(usual.max(), other.max(), threshold)
        total = others = down = across = 0.0
        for k in range(DRAWS):
            larger = max(usual[k], other[k])
            # The last fades in, so that rounding, which may swap it with the next, changes little.
            fades[k] = min(20 * (larger + noise[drawn[k]] - threshold) + 1e-3, 1)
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
            row[k], row[DRAWS + 1 + k] = weights[source] / blended, -weights[source] / blended
        row[2 * DRAWS + 1], row[2 * DRAWS + 2] = 1, -LOSS_PER_NEPER * log_sides[survey]
        count, summary = counts[survey], row[-SUMMARY:]
        summary[0], summary[1] = math.log1p(min(count, 200)) - 2, min(max(log_sides[survey], -1), 1)
        summary[2], summary[3] = 2 * others / total - 1, math.log1p(variance) / 2 - 1
        fit = top + math.log(total)
        summary[4], summary[5] = min(max(fit / (count + 2), -4), 4), 2 / (count + 1)
    return squares, rows
