"""Weighing the explanations of a survey against each other."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logsumexp, softmax

from rme_models.inputs import thinned
from rme_models.physics import fitted
from rme_models.physics.calibrated import Calibrated
from rme_models.physics.explanation import TEMPERING, Belief, Doubt, Explanation, moments
from rme_models.physics.likelihood import log_likelihood
from rme_models.physics.scene import Scene
from uavradio_env.simulation.city import SIDE
from uavradio_env.simulation.urban import TRANSMITTER_CELLS

URBAN_SHAPE = (SIDE, SIDE)
# Deviations of the readings' noise, of about 0, 1.5 and 4 dB, and the chance of each.
NOISE_CHANCES = {0.0: 0.9, 0.015: 0.05, 0.04: 0.05}
OFF_MIDDLE_CHANCE = 0.002  # on RadioMapSeer's grid
FITTED_ODDS = 0.01  # on that grid, against the calibrated explanations; elsewhere they are even
# In deep shadow real maps are smoother than the model, so a fitted process follows a flight better
# by up to this many nats a sample even though the calibrated explanation is the true one.
SMOOTHNESS_ALLOWANCE = 0.9
FITTED_SOFTENING = 3.0  # a shape that wins by little has usually won by chance
LEAST_WEIGHT = 0.02
DRAWS = 48
MOST_RUNS, STRONGEST = 128, 32
SCATTERING = (0.7548776662, 0.5698402910)  # the R2 sequence, which spreads evenly over a grid
KRIGING_SQUARES = 32


class Posterior:
    """`may_be_calibrated` is false if the values are known not to be on RadioMapSeer's scale."""

    def __init__(
        self, scene: Scene, cells: np.ndarray, values: np.ndarray, may_be_calibrated: bool = True
    ) -> None:
        self._samples = thinned(cells, values, scene.shape, KRIGING_SQUARES)
        telling = _most_telling(cells, values)
        survey = (scene, scene.strongest(cells[telling]), cells[telling], values[telling])

        weights: dict[Explanation, float] = {}
        self.calibrated: tuple[Calibrated, ...] = ()  # the first is the one like RadioMapSeer
        self.calibrated_chance = float(may_be_calibrated or not len(cells))
        if self.calibrated_chance:
            self.calibrated, are_usual = zip(*_calibrated(*survey), strict=True)
            evidence = np.array([one.belief.log_evidence for one in self.calibrated])
            weights |= zip(self.calibrated, softmax(evidence), strict=True)
        if len(cells):
            others = fitted.explanations(*survey)
            rival = np.array([one.belief.log_evidence for one in others])
            if may_be_calibrated:
                lead = logsumexp(evidence) - logsumexp(rival, b=1 / len(rival))
                if scene.shape == URBAN_SHAPE:
                    allowance = SMOOTHNESS_ALLOWANCE * TEMPERING * len(telling)
                    lead += allowance * softmax(evidence) @ are_usual - np.log(FITTED_ODDS)
                self.calibrated_chance = float(expit(lead))
            weights = {one: self.calibrated_chance * weight for one, weight in weights.items()}
            shares = (1 - self.calibrated_chance) * softmax(rival / FITTED_SOFTENING)
            weights |= zip(others, shares, strict=True)
        kept = {one: weight for one, weight in weights.items() if weight >= LEAST_WEIGHT}
        self.weights = {one: weight / sum(kept.values()) for one, weight in kept.items()}

    def transmitter(self) -> tuple[np.ndarray, np.ndarray]:
        """(m, 2) places and their chances, which leave out the chance that it cannot be placed."""
        placed = {
            one: w for one, w in self.weights.items() if one.belief.places is not fitted.NOWHERE
        }
        places = [np.empty((0, 2), int), *(one.belief.places for one in placed)]
        chances = [np.empty(0), *(one.belief.chances * weight for one, weight in placed.items())]
        return np.concatenate(places), np.concatenate(chances)

    def field(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the signal, as if no cell were in a wall."""
        shares = np.array(list(self.weights.values()), np.float32)
        draws = np.ceil(DRAWS * shares).astype(int)
        rebuilt = np.array(
            [one.rebuild(*self._samples, n) for one, n in zip(self.weights, draws, strict=True)]
        )
        mean, doubt = moments(rebuilt[:, 0], shares)
        return mean, doubt + np.tensordot(shares, rebuilt[:, 1], 1)

    def doubt(self, points: np.ndarray, draws: int) -> Doubt:
        """At (n, 2) points. It leaves out how the explanations differ from each other."""
        covariance, own = np.zeros((len(points), len(points))), np.zeros(len(points))
        for one, weight in self.weights.items():
            doubt = one.doubt(*self._samples, points, math.ceil(draws * weight))
            covariance += weight * doubt.covariance
            own += weight * doubt.own
        return Doubt(covariance, own)


def _calibrated(
    scene: Scene, fields: np.ndarray, cells: np.ndarray, values: np.ndarray
) -> Iterator[tuple[Calibrated, bool]]:
    """Each comes with whether it is as in RadioMapSeer: no noise, and a transmitter mid-map."""
    places = np.argwhere(~scene.walls)
    middle = (places.min(1) >= TRANSMITTER_CELLS[0]) & (places.max(1) < TRANSMITTER_CELLS[1])
    regions = [(np.ones_like(middle), 1.0, False)]
    if scene.shape == URBAN_SHAPE and middle.any() and not middle.all():
        regions = [(middle, 1 - OFF_MIDDLE_CHANCE, True), (~middle, OFF_MIDDLE_CHANCE, False)]
    for noise, noise_chance in NOISE_CHANCES.items():
        fit = log_likelihood(scene, fields, cells, values, noise)[~scene.walls]
        for inside, chance, is_middle in regions:
            log_prior = np.log(noise_chance * chance / inside.sum())
            belief = Belief.weighing(places[inside], log_prior, fit[inside])
            yield Calibrated(scene, belief, noise), is_middle and noise == 0


def _most_telling(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each sample costs a run of the propagation model, so of many only some are used.

    They are scattered by their cells alone, so that most stay the same when samples come or go.
    """
    if len(values) <= MOST_RUNS:
        return np.arange(len(values))
    scattered = (cells @ SCATTERING % 1).argsort()[: MOST_RUNS - STRONGEST]
    return np.union1d(scattered, values.argsort()[-STRONGEST:])
