"""The hypothesis that there is one transmitter, with RadioMapSeer's power, scale and cells."""

import math

import numpy as np
from scipy.special import logsumexp

from rme_models.accurate.correction import ErrorKriging
from rme_models.accurate.ensemble import (
    DrawnTransmitters,
    EnsembleMean,
    ensemble_mean,
    importance_weights,
)
from rme_models.accurate.hypothesis import (
    LocatingSamples,
    TransmitterPosterior,
)
from rme_models.accurate.likelihood import Pairs, log_likelihoods, reciprocal_shift, tempering
from rme_models.physics.constants import Constants, Likelihood
from rme_models.physics.scene import PropagationScene
from uavradio_env.estimation.samples import flat_indices
from uavradio_env.simulation.cities.city import SIDE
from uavradio_env.simulation.urban import TRANSMITTER_CELLS

URBAN_SHAPE = (SIDE, SIDE)
# Deviations of the readings' noise, of about 0, 1.5 and 4 dB, and the probability of each.
NOISES, NOISE_PROBS = (0.0, 0.015, 0.04), (0.9, 0.05, 0.05)
OFF_MIDDLE_PROB = 0.002  # on RadioMapSeer's grid


class Calibrated:
    """A `Hypothesis`: signal = the simulated field + its kriged error.

    Attributes:
        noise: The likeliest standard deviation of the readings' noise, on the [0, 1] scale.
    """

    def __init__(self, samples: LocatingSamples, constants: Constants) -> None:
        self._samples, self._constants, scene = samples, constants, samples.scene
        power, places = tempering(constants.likelihood, len(samples.cells)), scene.lattice.places
        log_prior = clearance_log_prior(constants.likelihood, scene, places)
        log_prior += region_log_prior(scene)
        log_prior -= logsumexp(log_prior)

        def tempered(some: np.ndarray) -> np.ndarray:
            pairs = Pairs.of(scene, samples.ways_to(some), samples.cells, some)
            model = constants.likelihood, constants.likelihood_errors
            shift = reciprocal_shift(constants.likelihood, pairs)
            fits = log_likelihoods(*model, pairs, shift, samples.values, NOISES)
            return np.log(NOISE_PROBS)[:, None] + power * fits

        fits = scene.lattice.search(tempered, log_prior)
        fit = logsumexp(fits, 0)
        self._fit = fit / power
        self.transmitters = TransmitterPosterior(places, log_prior, self._fit, power)
        self.noise = NOISES[np.argmax(np.exp(fits - fit) @ self.transmitters.probs)]

    def predict(self, cells: np.ndarray, values: np.ndarray, draws: int) -> np.ndarray:
        scene, ensemble = self._samples.scene, self.ensemble(draws)
        everywhere = np.indices(scene.shape).reshape(2, -1).T
        kriging = ErrorKriging(self._constants, scene, everywhere, *ensemble, self.noise)
        mean, parts = kriging.predict(flat_indices(cells, scene.shape), values)
        return np.stack([mean, self._constants.spread @ parts]).reshape(2, *scene.shape)

    def draw(self, draws: int) -> tuple[DrawnTransmitters, np.ndarray]:
        """Transmitters from the posterior, and their uint8 (k, 3, H, W) ways.

        Each costs two runs, so there are at most half as many as were asked for.
        """
        scene, cells, values = self._samples.scene, self._samples.cells, self._samples.values
        drawn, shares = self.transmitters.draws(math.ceil(draws / 2))
        places = self.transmitters.places[drawn]
        ways = scene.fields(places, surface=True)
        pairs = Pairs.of(scene, ways[:, :, cells[:, 0], cells[:, 1]].T, cells, places)
        return DrawnTransmitters(places, shares, self._fit[drawn], pairs, values), ways

    def ensemble(self, draws: int) -> tuple[EnsembleMean, np.ndarray, np.ndarray]:
        """The mean over transmitters that are drawn, and their places and importance weights."""
        drawn, ways = self.draw(draws)
        weights, surface_shares = importance_weights(self._constants, drawn, self.noise)
        in_sight = self._samples.scene.in_sight(drawn.places)
        mean = ensemble_mean(ways, in_sight, drawn.shares, weights, surface_shares)
        return mean, drawn.places, weights


def clearance_log_prior(
    constants: Likelihood, scene: PropagationScene, places: np.ndarray
) -> np.ndarray:
    """The log prior of (m, 2) places, up to a constant: few transmitters stand hard by a wall."""
    return -constants.clearance_m / scene.clearance[tuple(places.T)].astype(float)


def region_log_prior(scene: PropagationScene) -> np.ndarray:
    """The log prior of the lattice's places, up to a constant: RadioMapSeer's are in the middle."""
    places = scene.lattice.places
    middle = (places.min(1) >= TRANSMITTER_CELLS[0]) & (places.max(1) < TRANSMITTER_CELLS[1])
    if scene.shape != URBAN_SHAPE or middle.all() or not middle.any():
        return np.zeros(len(places))
    return np.where(middle, 0, np.log(OFF_MIDDLE_PROB * middle.sum() / (~middle).sum()))
