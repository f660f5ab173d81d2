"""Hypotheses that assume no constant: the signal is a + b × a shape, plus a Gaussian process.

The shape is a transmitter's field among the buildings, its field in the open, or nothing. `a` takes
up an unknown power, `b` an unknown path-loss exponent, and the process whatever else there is.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammaln, softmax

from rme_models.accurate.hypothesis import (
    LocatingSamples,
    TransmitterPosterior,
    moments,
)
from rme_models.conditioning import Conditional, ConditionedProcess, exponential_plus_level
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight

LENGTHS = (1 / 16, 1 / 4, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 0.03, 0.3, 3.0)  # as shares of the process's variance
SLOPE_STD, LEAST_SLOPE = 0.5, 0.1  # of b, round 1
LEVEL_SPAN = 0.5  # of the flat prior of a
PRIOR_VARIANCE, PRIOR_SAMPLES = 0.02**2, 1  # of the process, and how many samples that is worth
# No shape is the true one, so their likelihoods are tempered, and more so between shapes.
TEMPERING, SHAPE_TEMPERING = 0.4, 0.4 / 3
LATTICE = 86  # places along the map's longer side
OPEN_LATTICE, OPEN_MARGIN = 72, 0.5
NOWHERE = np.zeros((1, 2), int)  # the one place of the hypothesis that has no shape


class Shapes(NamedTuple):
    """The shape of the field of a transmitter at each of m places."""

    places: np.ndarray  # (m, 2)
    at_samples: np.ndarray  # (n, m)
    over_map: Callable[[np.ndarray], np.ndarray]  # from k of the places to (k, H, W)


class Fitted:
    """A `Hypothesis` with one kind of shape, and a process of this `length` and `nugget`.

    Each place's likelihood has a, b and the process's variance σ² integrated out.
    """

    def __init__(
        self, cells: np.ndarray, values: np.ndarray, shapes: Shapes, length: float, nugget: float
    ) -> None:
        self._shapes, self._kernel, self._nugget = shapes, exponential_plus_level(length), nugget
        prior = Conditional(np.exp(cdist(cells, cells) / -length), nugget)
        whitening, log_jacobian = prior.whitening_without_level()
        signal, whitened = whitening @ values, whitening.astype(np.float32) @ shapes.at_samples
        power = np.einsum("ij,ij->j", whitened, whitened).astype(float) + 1e-12
        overlap = signal.astype(np.float32) @ whitened

        contrasts = len(values) - 1
        dof = contrasts + PRIOR_SAMPLES
        prior_squares = PRIOR_SAMPLES * PRIOR_VARIANCE / (1 + nugget)
        least_squares = np.maximum(signal @ signal - overlap**2 / power, 0)
        ridge = (least_squares + prior_squares) / dof / SLOPE_STD**2
        self._slopes = slopes = np.maximum((overlap + ridge) / (power + ridge), LEAST_SLOPE)
        squares = signal @ signal - 2 * slopes * overlap + slopes**2 * power
        squares = np.maximum(squares, 0) + ridge * (slopes - 1) ** 2 + prior_squares

        constant = gammaln(dof / 2) - gammaln(PRIOR_SAMPLES / 2) - contrasts / 2 * np.log(np.pi)
        constant += PRIOR_SAMPLES / 2 * np.log(prior_squares) + log_jacobian - np.log(LEVEL_SPAN)
        fit = constant - dof / 2 * np.log(squares) - np.log1p(power / ridge) / 2
        self.transmitters = TransmitterPosterior(shapes.places, -np.log(len(fit)), fit, TEMPERING)
        self._variance = float(self.transmitters.probs @ squares) / dof

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        drawn, weights = self.transmitters.draws(draws)
        slopes = self._slopes[drawn, None, None].astype(np.float32)
        trends = slopes * self._shapes.over_map(self._shapes.places[drawn])
        trends += (values - trends[:, cells[:, 0], cells[:, 1]]).mean(1)[:, None, None]
        process = ConditionedProcess(self._kernel, cells, self._nugget, self._variance)
        fields, variance = process.plus_trends(trends, values)
        mean, between = moments(fields, weights)
        return np.stack([mean, between + variance])


def hypotheses(samples: LocatingSamples) -> dict[Fitted, float]:
    """The best fit among the buildings, in the open and with no shape, with their probabilities."""
    cells, values, side = samples.cells, samples.values, max(samples.scene.shape)
    flat = np.zeros((1, *samples.scene.shape), np.float32)
    shapeless, best = Shapes(NOWHERE, np.zeros((len(cells), 1)), lambda _: flat), []
    for shapes in (_in_town(samples), _in_the_open(samples), shapeless):
        kernels = itertools.product(LENGTHS, NUGGETS)
        fits = (Fitted(cells, values, shapes, share * side, nugget) for share, nugget in kernels)
        best.append(max(fits, key=lambda fit: fit.transmitters.log_evidence))
    evidence = np.array([fit.transmitters.log_evidence for fit in best])
    return dict(zip(best, softmax(SHAPE_TEMPERING * evidence), strict=True))


def _in_town(samples: LocatingSamples) -> Shapes:
    """The propagation model's fields, from open cells on a lattice."""
    places = np.argwhere(~samples.scene.walls)
    on_lattice = (places % -(-max(samples.scene.shape) // LATTICE) == 0).all(1)
    places = places[on_lattice] if on_lattice.any() else places
    return Shapes(places, samples.levels_from(places), samples.scene.levels)


def _in_the_open(samples: LocatingSamples) -> Shapes:
    """Log-distance path loss, from places on a lattice that reaches beyond the map's edges."""
    shape = samples.scene.shape
    margin = round(OPEN_MARGIN * max(shape))
    step = -(-(max(shape) + 2 * margin) // OPEN_LATTICE)
    rows, cols = (slice(-margin, side + margin, step) for side in shape)
    places, grid = np.mgrid[rows, cols].reshape(2, -1).T, np.argwhere(np.ones(shape))

    def levels(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        # A place stands for its square.
        return level_in_sight(np.hypot(cdist(one, other), step / 2))

    at_samples = levels(samples.cells, places)
    return Shapes(places, at_samples, lambda some: levels(some, grid).reshape(-1, *shape))
