"""The mean field of the transmitters that were drawn, by their importance weights.

A draw may follow `dominant_path` exactly, as `urban` maps do, or lie `surface_share` of the way
from it to `surface_paths`, as RadioMapSeer's do. Each of those members has the log weight

    log(the draw's share × the case's prior) + gain T (new − old)

`new` is its log likelihood under the runs from its own place, `old` the one by which it was drawn,
and T the tempering.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from rme_models.accurate.likelihood import LIT_LEAD, Pairs, log_likelihoods, tempering
from rme_models.physics.constants import Constants
from rme_models.physics.scene import GREY, ROUND, SHADOW_FROM, STRAIGHT, SURFACE

EXACT_PROB = 0.2
BLUR_CELLS, BLUR_REACH = 1.5, 3  # the edges of shadows are never placed exactly


class DrawnTransmitters(NamedTuple):
    """k transmitters that were drawn from the posterior, and what they say of the n samples."""

    places: np.ndarray  # (k, 2)
    shares: np.ndarray  # (k,), as they were drawn
    log_likelihoods: np.ndarray  # (k,), by which they were drawn
    pairs: Pairs  # from the runs at the places themselves, with `surface_paths`
    values: np.ndarray  # (n,), of the samples


class EnsembleMean(NamedTuple):
    """Means over the members, for each cell."""

    level: np.ndarray
    between: np.ndarray  # the variance round that, of the draws as they were drawn
    blurring: np.ndarray  # what blurring the shadows would add to the level
    surface: np.ndarray  # what `surface_paths` would add to `dominant_path`
    shaded: np.ndarray  # the probability of shadow
    depth: np.ndarray  # as in `Links`
    lead: np.ndarray


def importance_weights(
    constants: Constants, drawn: DrawnTransmitters, noise: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """For each draw, the summed weight of its two members, and their mean `surface_share`."""
    _, shares, old, pairs, values = drawn
    rescoring, errors = constants.rescoring, constants.likelihood_errors
    errors = errors._replace(roof=rescoring.roof_factor * errors.roof)
    shift = np.float32(rescoring.surface_share) * pairs.surface
    new = [
        log_likelihoods(constants.likelihood, errors, pairs, one, values, (noise,))[0]
        for one in (0 * shift, shift)
    ]
    logits = rescoring.gain * tempering(constants.likelihood, len(values)) * (np.array(new) - old)
    logits += np.log(np.outer([EXACT_PROB, 1 - EXACT_PROB], shares))
    weights, surface = softmax(logits).sum(0), rescoring.surface_share * softmax(logits, 0)[1]
    return weights.astype(np.float32), surface.astype(np.float32)


def ensemble_mean(
    ways: np.ndarray,
    in_sight: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    surface_shares: np.ndarray,
) -> EnsembleMean:
    """The means over k draws, from their uint8 (k, 3, ..., H, W) ways and their levels in sight."""
    straight, around = ways[:, STRAIGHT] * GREY, ways[:, ROUND] * GREY
    fields = np.maximum(straight, around)
    in_shadow = in_sight - fields >= SHADOW_FROM
    leads = np.where(in_shadow, straight - around, LIT_LEAD).clip(LIT_LEAD, -LIT_LEAD)
    surfaces = ways[:, SURFACE] * GREY - fields
    surface = np.tensordot(weights, surfaces, 1)
    fields += surfaces * surface_shares.reshape(-1, *[1] * surface.ndim)
    level, shaded, bright, lead = (
        np.tensordot(weights, one, 1) for one in (fields, in_shadow, in_sight, leads)
    )
    # The importance weights may fall on a few draws, which would understate the variance.
    between, depth = np.tensordot(shares, np.square(fields - level), 1), bright - level
    blurred, surface, lead = (
        ndimage.gaussian_filter(one, BLUR_CELLS, radius=BLUR_REACH, axes=(-2, -1))
        for one in (depth, surface, lead)
    )
    return EnsembleMean(level, between, depth - blurred, surface, shaded, depth, lead)
