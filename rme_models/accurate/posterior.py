"""Bayesian model averaging over the hypotheses of a survey."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from rme_models.accurate.calibrated import Calibrated
from rme_models.accurate.gate import Rivals
from rme_models.accurate.hypothesis import Hypothesis, LocatingSamples, moments
from rme_models.accurate.shadowed import Shadowed
from rme_models.filter_net.draws import SCATTERING
from rme_models.physics.constants import Constants, shipped_constants
from rme_models.physics.scene import PropagationScene
from uavradio_env.estimation.samples import thinned

LEAST_WEIGHT = 0.02
DRAWS = 48
MOST_RUNS, STRONGEST = 128, 32
FIRST_RUNS, SAMPLES_PER_RUN, MOST_LOCATING = 24, 6, 80
KRIGING_SQUARES = 32


class Mixture:
    """Hypotheses, less the unlikely ones, with `weights` that sum to 1.

    `samples` are the cells and values that correct each hypothesis's field.
    """

    def __init__(
        self, weights: Mapping[Any, float], samples: tuple[np.ndarray, np.ndarray]
    ) -> None:
        least = LEAST_WEIGHT * sum(weights.values())
        kept: dict[Hypothesis, float] = {one: w for one, w in weights.items() if w >= least}
        self.weights = {one: weight / sum(kept.values()) for one, weight in kept.items()}
        self._samples = samples

    def transmitter(self) -> tuple[np.ndarray, np.ndarray]:
        """(m, 2) places and their probabilities, which sum to 1."""
        places = [one.transmitters.places for one in self.weights]
        probs = [one.transmitters.probs * weight for one, weight in self.weights.items()]
        return np.concatenate(places), np.concatenate(probs)

    def field(self) -> tuple[np.ndarray, np.ndarray]:
        """The (H, W) mean and variance of the signal, as if no cell were in a wall."""
        shares = np.array(list(self.weights.values()), np.float32)
        draws = np.ceil(DRAWS * shares).astype(int)
        predicted = np.array(
            [one.predict(*self._samples, n) for one, n in zip(self.weights, draws, strict=True)]
        )
        mean, between = moments(predicted[:, 0], shares)
        return mean, between + np.tensordot(shares, predicted[:, 1], 1)


class HypothesisPosterior:
    """The probability of each hypothesis, given samples on the scene's grid.

    Args:
        may_be_calibrated: False if the values are known not to be on RadioMapSeer's scale.

    Attributes:
        calibrated_prob: The probability that the map follows our propagation model, with one
            transmitter.
        modelled: The mixture of the two hypotheses that say so, or None if they are ruled out.
    """

    def __init__(
        self,
        scene: PropagationScene,
        cells: np.ndarray,
        values: np.ndarray,
        may_be_calibrated: bool = True,
        constants: Constants | None = None,
    ) -> None:
        self._samples = thinned(cells, values, scene.shape, KRIGING_SQUARES)
        self.calibrated_prob, self.modelled = 0.0, None
        if len(cells) and not may_be_calibrated:
            return
        constants = constants or shipped_constants()
        locating = locating_samples(scene, cells, values)
        if not len(cells):
            prior = Calibrated(locating, constants) if scene.cell_m == 1 else Shadowed(locating)
            self.calibrated_prob, self.modelled = 1.0, Mixture({prior: 1.0}, self._samples)
            return
        self.calibrated_prob, shares = Rivals(locating, constants).classify()
        self.modelled = Mixture(shares, self._samples)


def locating_samples(
    scene: PropagationScene, cells: np.ndarray, values: np.ndarray
) -> LocatingSamples:
    """At most 80 well-spread samples are used to locate the transmitter.

    Each costs a run, and one beside an earlier one says little more. So the strongest is taken,
    and the samples that lie farthest from all earlier ones.
    """
    count = min(FIRST_RUNS + len(cells) // SAMPLES_PER_RUN, MOST_LOCATING)
    cells, values = _scattered(cells, values)
    novelty = np.where(np.tri(len(cells), k=-1), cdist(cells, cells), np.inf).min(1, initial=np.inf)
    novelty[values.argsort()[-1:]] = np.inf
    used = np.argsort(-novelty, kind="stable")[:count]
    return LocatingSamples(scene, cells[used], values[used])


def _scattered(cells: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most MOST_RUNS samples: the strongest, and others that are chosen by their cells alone,
    so that most stay the same when samples come or go.
    """
    if len(values) <= MOST_RUNS:
        return cells, values
    scattered = (cells @ SCATTERING % 1).argsort()[: MOST_RUNS - STRONGEST]
    used = np.union1d(scattered, values.argsort()[-STRONGEST:])
    return cells[used], values[used]
