"""How well each of some transmitters explains the samples, on RadioMapSeer's scale.

In line of sight the model is exact, and in shadow it errs as `errors.py` says. Now and then it
mistakes one case for the other. The samples are taken in turn, and each has the density

    p = (1 − P) t(e − ê, s² v) + P t(its error in sight, sight_error²) + OUTLIER_DENSITY

t is Student's, with three degrees of freedom, and P the probability that the sample is in sight. ê
and v are the mean and variance of its error e, given the errors of all earlier samples, so an error
that many share counts once. The scale s² is that of the errors so far, and starts at 1 with the
weight of `scale_samples`. A sample says less of later ones if it is an outlier or was in sight.
"""

from typing import Any, NamedTuple

import numpy as np

from rme_models.physics.constants import Errors, Likelihood
from rme_models.physics.errors import (
    TERMS,
    Links,
    covariance,
    error_terms,
    nugget_of,
    rates_of,
)
from rme_models.physics.scene import GREY, ROUND, SHADOW_FROM, STRAIGHT, SURFACE, PropagationScene
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight

f32 = np.float32

EDGE_DEPTH, LIT_LEAD = f32(0.08), f32(-0.2)  # of a shadow at its edge, where the model may miss it
OUTLIER_DENSITY = f32(1e-3)
USUAL_SAMPLES = 32
ERROR, LIT_ERROR, LIT_PROB, NUGGET, ALL_TERMS = range(TERMS, TERMS + 5)
LANES = 64  # transmitters that are scored side by side, as the processor's vectors allow


class Pairs(NamedTuple):
    """What the model says of n samples and m transmitters, as float32 (n, m) arrays."""

    links: Links
    in_sight: np.ndarray  # the level if there were no buildings
    is_lit: np.ndarray
    surface: Any  # what `surface_paths` adds to the level, or None if it was not run

    @classmethod
    def of(
        cls, scene: PropagationScene, ways: np.ndarray, cells: np.ndarray, places: np.ndarray
    ) -> "Pairs":
        """From the uint8 (n, 2 or 3, m) grey levels of the ways between the cells and places."""
        down, right = np.subtract(cells.T[:, :, None], places.T[:, None], dtype=f32)
        in_sight = level_in_sight(np.sqrt(down * down + right * right))
        straight, around = ways[:, STRAIGHT] * GREY, ways[:, ROUND] * GREY
        level = np.maximum(straight, around)
        is_lit = in_sight - level < SHADOW_FROM
        depth = np.where(is_lit, EDGE_DEPTH, in_sight - level)
        lead = np.where(is_lit, LIT_LEAD, straight - around)
        walled = scene.walled[tuple(cells.T)][:, None] + scene.walled[tuple(places.T)]
        surface = ways[:, SURFACE] * GREY - level if ways.shape[1] > SURFACE else None
        return cls(Links(down, right, walled, depth, lead), in_sight, is_lit, surface)


def tempering(constants: Likelihood, samples: int) -> float:
    """The likelihood's exponent. Errors are less independent than assumed, more so among many."""
    share = max(samples, 1) / USUAL_SAMPLES
    return min(constants.tempering * share**-constants.tempering_decay, 1.0)


def reciprocal_shift(constants: Likelihood, pairs: Pairs) -> np.ndarray:
    """What RadioMapSeer adds to the model's level on average: a narrow lead is often lost."""
    lead, lag = pairs.links.lead, f32(constants.roof_lag)
    softened = (lead - lag + np.sqrt(np.square(lead - lag) + lag * lag)) / 2
    return softened - np.maximum(lead, 0) - f32(constants.shadow_loss)


def log_likelihoods(
    constants: Likelihood,
    errors: Errors,
    pairs: Pairs,
    shift: np.ndarray,
    values: np.ndarray,
    noises: tuple[float, ...] = (0.0,),
) -> np.ndarray:
    """The (noises, m) log likelihood of each transmitter, in nats and untempered.

    `shift` (n, m) adds to the model's level in shadow. Each of `noises` is a standard deviation of
    the readings' noise, on the [0, 1] scale.
    """
    (count, width), depth = pairs.in_sight.shape, pairs.links.depth
    lit_error = values.astype(f32)[:, None] - pairs.in_sight
    mistaken = f32(constants.mistaken_prob / (1 + constants.mistaken_prob))
    near_edge = 1 / (1 + np.square(np.square(depth / EDGE_DEPTH)))
    lit_prob = np.where(pairs.is_lit, 1 - mistaken, 2 * mistaken * near_edge.clip(max=0.5))
    terms = error_terms(errors, pairs.links)
    terms += [lit_error + depth - shift, lit_error, lit_prob, nugget_of(errors, terms)]

    lanes = np.ones((count, ALL_TERMS, -(-width // LANES) * LANES), f32)
    for row, term in enumerate(terms):
        lanes[:, row, :width] = term
    scalars = f32(constants.sight_error**2), f32(constants.scale_samples)
    densities = (_densities(lanes, rates_of(errors), *scalars, f32(one**2)) for one in noises)
    return np.array([np.log(one[:, :width]).sum(0, dtype=float) for one in densities])


@inlined
def _student(error: f32, variance: f32) -> f32:
    tail = f32(1) + error * error / (f32(3) * variance)
    return f32(0.3676) / (tail * tail * np.sqrt(variance))


@kernel
def _densities(
    all_terms: np.ndarray, rates: tuple[f32, ...], in_sight: f32, scale_samples: f32, noise: f32
) -> np.ndarray:
    """Each sample adds a row to the Cholesky factor of every transmitter's covariance."""
    count, _, width = all_terms.shape
    found, terms = np.empty((count, width), f32), np.empty((count, ALL_TERMS, LANES), f32)
    factor = np.empty((count, count, LANES), f32)
    precision, whitened = np.empty((count, LANES), f32), np.empty((count, LANES), f32)
    entry, expected, left = np.empty(LANES, f32), np.empty(LANES, f32), np.empty(LANES, f32)
    squares, weight = np.empty(LANES, f32), np.empty(LANES, f32)
    for start in range(0, width, LANES):
        for x in range(LANES):
            squares[x] = weight[x] = scale_samples
        for i in range(count):
            own = terms[i]
            for term in range(ALL_TERMS):
                for x in range(LANES):
                    own[term, x] = all_terms[i, term, np.uintp(start + x)]
            for x in range(LANES):
                expected[x], left[x] = 0, covariance(own, x, own, x, rates)
            for j in range(i):
                earlier = terms[j]
                for x in range(LANES):
                    entry[x] = covariance(own, x, earlier, x, rates)
                for k in range(j):
                    for x in range(LANES):
                        entry[x] -= factor[i, k, x] * factor[j, k, x]
                for x in range(LANES):
                    overlap = factor[i, j, x] = entry[x] * precision[j, x]
                    expected[x] += overlap * whitened[j, x]
                    left[x] -= overlap * overlap
            for x in range(LANES):
                error, scale = own[ERROR, x] - expected[x], squares[x] / weight[x]
                variance = max(left[x], f32(0)) + own[NUGGET, x] + noise
                shaded = (f32(1) - own[LIT_PROB, x]) * _student(error, scale * variance)
                lit = own[LIT_PROB, x] * _student(own[LIT_ERROR, x], in_sight + noise)
                entry[x] = shaded + lit + OUTLIER_DENSITY
                share, surprise = shaded / entry[x], error * error / variance
                trust = f32(4) / (f32(3) + surprise / scale)
                precision[i, x] = np.sqrt(share * min(trust, f32(1)) / variance)
                whitened[i, x] = error * precision[i, x]
                squares[x] += share * trust * surprise
                weight[x] += share
            for x in range(LANES):
                found[i, np.uintp(start + x)] = entry[x]
    return found
