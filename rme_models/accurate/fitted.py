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
    PosteriorCovariance,
    Survey,
    TransmitterPosterior,
    kriged_ensemble_covariance,
    moments,
)
from rme_models.classical.grid import blocks, distances_to
from rme_models.conditioning import Conditional
from rme_models.physics.scene import GREY, Scene
from uavradio_env.simulation.map_physics.dominant_path import level_in_sight

LENGTHS = (1 / 16, 1 / 4, 1)  # as shares of the map's longer side
NUGGETS = (1e-3, 0.03, 0.3, 3.0)  # as shares of the process's variance
SLOPE_STD, LEAST_SLOPE = 0.5, 0.1  # of b, round 1
LEVEL_SPAN, LEVEL_VARIANCE = 0.5, 10.0
PRIOR_VARIANCE, PRIOR_SAMPLES = 0.02**2, 1  # of the process, and how many samples that is worth
# No shape is the true one, so their likelihoods are tempered, and more so between shapes.
TEMPERING, SHAPE_TEMPERING = 0.4, 0.4 / 3
LATTICE = 86  # places along the map's longer side
OPEN_LATTICE, OPEN_MARGIN = 72, 0.5
NOWHERE = np.zeros((1, 2), int)  # the one place of the hypothesis that has no shape


class _Fit(NamedTuple):
    transmitters: TransmitterPosterior
    slopes: np.ndarray
    variance: float
    length: float
    nugget: float


class Fitted:
    """`shapes` (samples, places) is each place's shape at the samples; `shapes_of` gives some
    places' shapes over the whole map.
    """

    def __init__(
        self,
        scene: Scene,
        places: np.ndarray,
        shapes: np.ndarray,
        shapes_of: Callable[[np.ndarray], np.ndarray],
        cells: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self._shape, self._shapes_of = scene.shape, shapes_of
        distances = cdist(cells, cells)
        fits = (
            _fit(places, shapes, values, distances, length * max(scene.shape), nugget)
            for length, nugget in itertools.product(LENGTHS, NUGGETS)
        )
        self._fit = max(fits, key=lambda fit: fit.transmitters.log_evidence)
        self.transmitters = self._fit.transmitters

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        fit, (drawn, weights) = self._fit, self.transmitters.draws(draws)
        shapes = self._shapes_of(self.transmitters.places[drawn]).reshape(len(drawn), -1)
        trends = shapes * fit.slopes[drawn, None].astype(np.float32)
        at = np.ravel_multi_index(tuple(cells.T), self._shape)
        trends += (values - trends[:, at]).mean(1, keepdims=True)
        cross = (
            _kernel(distances_to(some, self._shape[1], cells).astype(np.float32), fit.length)
            for some in blocks(np.arange(trends.shape[1]), len(cells))
        )
        conditional = Conditional(_kernel(cdist(cells, cells), fit.length), fit.nugget)
        corrections, explained = conditional.predict(values - trends[:, at], cross)
        mean, between = moments(trends + corrections, weights)
        variance = between + fit.variance * np.maximum(1 + LEVEL_VARIANCE - explained, 0)
        return np.stack([mean, variance]).reshape(2, *self._shape)

    def posterior_covariance(
        self, cells: np.ndarray, values: np.ndarray, points: np.ndarray, draws: int
    ) -> PosteriorCovariance:
        fit, (drawn, weights) = self._fit, self.transmitters.draws(draws)
        both = np.concatenate([cells, points])
        shapes = self._shapes_of(self.transmitters.places[drawn]).reshape(len(drawn), *self._shape)
        trends = shapes[:, both[:, 0], both[:, 1]] * fit.slopes[drawn, None]
        joint, nugget = (
            fit.variance * _kernel(cdist(both, both), fit.length),
            fit.variance * fit.nugget,
        )
        noise = np.full(len(cells), nugget)
        return kriged_ensemble_covariance(trends, weights, values, joint, noise, nugget)


def _kernel(distances: np.ndarray, length: float) -> np.ndarray:
    return np.exp(distances / -length) + LEVEL_VARIANCE


def hypotheses(survey: Survey) -> dict[Fitted, float]:
    """The field among the buildings, that in the open, and no shape, with their probabilities."""
    scene, _, cells, values = survey
    flat = np.zeros((1, *scene.shape), np.float32)
    shapeless = Fitted(scene, NOWHERE, np.zeros((len(cells), 1)), lambda _: flat, cells, values)
    found = [_in_town(survey), _in_the_open(scene, cells, values), shapeless]
    evidence = np.array([one.transmitters.log_evidence for one in found])
    return dict(zip(found, softmax(SHAPE_TEMPERING * evidence), strict=True))


def _in_town(survey: Survey) -> Fitted:
    scene, _, cells, values = survey
    places = np.argwhere(~scene.walls)
    on_lattice = (places % -(-max(scene.shape) // LATTICE) == 0).all(1)
    places = places[on_lattice] if on_lattice.any() else places
    shapes = survey.ways_to(places).max(1) * GREY
    return Fitted(scene, places, shapes, lambda some: scene.strongest(some) * GREY, cells, values)


def _in_the_open(scene: Scene, cells: np.ndarray, values: np.ndarray) -> Fitted:
    """Its places reach beyond the map's edges."""
    margin = round(OPEN_MARGIN * max(scene.shape))
    step = -(-(max(scene.shape) + 2 * margin) // OPEN_LATTICE)
    rows, cols = (slice(-margin, side + margin, step) for side in scene.shape)
    places, grid = np.mgrid[rows, cols].reshape(2, -1).T, np.argwhere(np.ones(scene.shape))

    def shapes(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        # A place stands for its square.
        return level_in_sight(np.hypot(cdist(one, other), step / 2))

    return Fitted(
        scene, places, shapes(cells, places), lambda some: shapes(some, grid), cells, values
    )


def _fit(
    places: np.ndarray,
    shapes: np.ndarray,
    values: np.ndarray,
    distances: np.ndarray,
    length: float,
    nugget: float,
) -> _Fit:
    """The marginal likelihood of every place, with a, b and the process's σ² integrated out."""
    count = len(values)
    conditional = Conditional(np.exp(distances / -length), nugget)
    whiten = conditional.whiten(np.eye(count))
    level = whiten.sum(1)
    whiten -= np.outer(level, level @ whiten) / (level @ level)
    signal, shapes = whiten @ values, whiten.astype(np.float32) @ shapes
    power = np.einsum("ij,ij->j", shapes, shapes).astype(float) + 1e-12
    overlap = signal.astype(np.float32) @ shapes

    dof, prior_squares = count - 1 + PRIOR_SAMPLES, PRIOR_SAMPLES * PRIOR_VARIANCE / (1 + nugget)
    least_squares = np.maximum(signal @ signal - overlap**2 / power, 0)
    ridge = (least_squares + prior_squares) / dof / SLOPE_STD**2
    slopes = np.maximum((overlap + ridge) / (power + ridge), LEAST_SLOPE)
    squares = signal @ signal - 2 * slopes * overlap + slopes**2 * power
    squares = np.maximum(squares, 0) + ridge * (slopes - 1) ** 2 + prior_squares

    constant = gammaln(dof / 2) - gammaln(PRIOR_SAMPLES / 2) - (count - 1) / 2 * np.log(np.pi)
    constant += PRIOR_SAMPLES / 2 * np.log(prior_squares) - conditional.log_determinant / 2
    constant -= np.log(level @ level) / 2 + np.log(LEVEL_SPAN)
    fit = constant - dof / 2 * np.log(squares) - np.log1p(power / ridge) / 2
    transmitters = TransmitterPosterior.from_likelihood(
        places, -np.log(len(places)), fit, TEMPERING
    )
    return _Fit(transmitters, slopes, float(transmitters.probs @ squares) / dof, length, nugget)
