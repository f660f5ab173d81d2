"""The hypothesis that there is one transmitter, with RadioMapSeer's power, scale and cells."""

import math

import numpy as np
from scipy.special import logsumexp

from rme_models.accurate.correction import Kriging
from rme_models.accurate.ensemble import Averaged, Weights, averaged, weighed_again
from rme_models.accurate.hypothesis import (
    PosteriorCovariance,
    Survey,
    TransmitterPosterior,
    ensemble_covariance,
)
from rme_models.accurate.likelihood import Pairs, log_likelihoods, reciprocal_shift, tempering
from rme_models.physics.constants import Constants, Likelihood
from rme_models.physics.scene import GREY, Scene
from uavradio_env.estimation.samples import flat_indices
from uavradio_env.simulation.cities.city import SIDE
from uavradio_env.simulation.urban import TRANSMITTER_CELLS

URBAN_SHAPE = (SIDE, SIDE)
# Deviations of the readings' noise, of about 0, 1.5 and 4 dB, and the probability of each.
NOISES, NOISE_PROBS = (0.0, 0.015, 0.04), (0.9, 0.05, 0.05)
OFF_MIDDLE_PROB = 0.002  # on RadioMapSeer's grid


class Calibrated:
    """signal = the simulated field + its kriged error. `noise` is the readings' expected std."""

    def __init__(self, survey: Survey, constants: Constants) -> None:
        self._survey, self._constants, scene = survey, constants, survey.scene
        power, places = tempering(constants.likelihood, len(survey.cells)), scene.lattice.places
        log_prior = log_prior_of(constants.likelihood, scene.clearance[tuple(places.T)])
        log_prior += region_log_prior(scene)
        log_prior -= logsumexp(log_prior)
        log_noise_probs = np.log(NOISE_PROBS)[:, None]

        def tempered(some: np.ndarray) -> np.ndarray:
            pairs = Pairs.of(scene, survey.ways_to(some), survey.cells, some)
            model = constants.likelihood, constants.likelihood_errors
            shift = reciprocal_shift(constants.likelihood, pairs)
            fits = log_likelihoods(*model, pairs, shift, survey.values, NOISES)
            return log_noise_probs + power * fits

        fits = scene.lattice.search(tempered, log_prior)
        fit = logsumexp(fits, 0)
        self._fit = fit / power
        self.transmitters = TransmitterPosterior.from_likelihood(
            places, log_prior, self._fit, power
        )
        noise_probs = np.exp(fits - fit) @ self.transmitters.probs
        self.noise = NOISES[noise_probs.argmax()]

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        shape = self._survey.scene.shape
        kriging = self._kriging(*self.ensemble(draws))
        mean, parts = kriging.predict(flat_indices(cells, shape), values)
        return np.stack([mean, self._constants.spread @ parts]).reshape(2, *shape)

    def posterior_covariance(
        self, cells: np.ndarray, values: np.ndarray, points: np.ndarray, draws: int
    ) -> PosteriorCovariance:
        """A plan needs no second look at the draws, so it is spared `surface_paths`."""
        scene, (drawn, weights) = self._survey.scene, self.transmitters.draws(draws)
        places = self.transmitters.places[drawn]
        ways = scene.fields(places)
        mean = averaged(ways, self._in_sight(places), Weights(weights, weights, 0 * weights))
        left = self._kriging(mean, places, weights).posterior_covariance(
            flat_indices(cells, scene.shape), flat_indices(points, scene.shape)
        )
        between = ensemble_covariance(ways[:, :, points[:, 0], points[:, 1]].max(1) * GREY, weights)
        return PosteriorCovariance(*map(np.add, between, left))

    def drawn(self, draws: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Places, their shares, and the log likelihoods by which they were drawn.

        Each costs two runs, so there are half as many as were asked for.
        """
        drawn, shares = self.transmitters.draws(math.ceil(draws / 2))
        return self.transmitters.places[drawn], shares, self._fit[drawn]

    def ensemble(self, draws: int) -> tuple[Averaged, np.ndarray, np.ndarray]:
        """The mean over the members, and their places and weights."""
        (scene, _, cells, values), (places, shares, old) = self._survey, self.drawn(draws)
        ways = scene.fields(places, surface=True)
        pairs = Pairs.of(scene, ways[:, :, cells[:, 0], cells[:, 1]].T, cells, places)
        drawn = weighed_again(self._constants, pairs, values, shares, old, self.noise)
        return averaged(ways, self._in_sight(places), drawn), places, drawn.weights

    def _in_sight(self, places: np.ndarray) -> np.ndarray:
        return np.array(list(map(self._survey.scene.unshadowed, places)))

    def _kriging(self, mean: Averaged, places: np.ndarray, weights: np.ndarray) -> Kriging:
        scene = self._survey.scene
        offsets = np.indices(scene.shape).reshape(2, -1) - (weights @ places)[:, None]
        walled = scene.walled.ravel() + weights @ scene.walled[tuple(places.T)]
        flat = Averaged._make(grid.ravel() for grid in mean)
        return Kriging(self._constants, flat, offsets.astype(np.float32), walled, self.noise)


def log_prior_of(constants: Likelihood, clearance_m: np.ndarray) -> np.ndarray:
    """Up to a constant. A transmitter seldom stands hard by a wall."""
    return -constants.clearance_m / clearance_m.astype(float)


def region_log_prior(scene: Scene) -> np.ndarray:
    """For each of the lattice's places, up to a constant."""
    places = scene.lattice.places
    middle = (places.min(1) >= TRANSMITTER_CELLS[0]) & (places.max(1) < TRANSMITTER_CELLS[1])
    if scene.shape != URBAN_SHAPE or middle.all() or not middle.any():
        return np.zeros(len(places))
    return np.where(middle, 0, np.log(OFF_MIDDLE_PROB * middle.sum() / (~middle).sum()))
