"""The estimate that a stored policy learnt to read, where the environment shows another."""

from functools import cache

import numpy as np

from agents.flight_belief import FlightBelief
from rme_models.registry import load_for_env
from uavradio_env import Estimate
from uavradio_env.envs.channels import ABOVE, BELOW, MEAN, OWN_LAYER, STD, VIEW
from uavradio_env.envs.observation import draw_estimate
from uavradio_env.flight.survey import Survey

_load = cache(load_for_env)  # a comparison makes a new agent for each episode


class OwnEstimate:
    """Runs a named estimator on the readings of one flight at a time.

    Attributes:
        name: The estimator's name, with the digest of its weights.
        estimate: The estimate from the survey that it was last given.
    """

    def __init__(self, name: str) -> None:
        estimator = _load(name, "cpu")
        self.name, self._belief = estimator.name, FlightBelief(estimator)

    def from_survey(self, survey: Survey) -> Estimate:
        self.estimate = self._belief.estimate(survey)
        return self.estimate

    def redrawn(self, picture: np.ndarray, survey: Survey) -> np.ndarray:
        """The "map" observation as an environment with this estimator would give it."""
        self.from_survey(survey)
        picture = picture.copy()
        if survey.blocked.ndim == 3:
            _draw_layers(picture, self.estimate, survey.position[0])
        else:
            draw_estimate(picture, self.estimate)
        return picture


def _draw_layers(picture: np.ndarray, estimate: Estimate, own: int) -> None:
    """Draw the estimate in the UAV's `own` layer, and its means over those below and above."""
    greys = np.zeros((len(estimate.field), STD + 1, VIEW, VIEW), np.uint8)
    for layer, grey in enumerate(greys):
        std = None if estimate.field_std is None else estimate.field_std[layer]
        draw_estimate(grey, Estimate(estimate.field[layer], std))
    for first, some in zip((BELOW, OWN_LAYER, ABOVE), np.split(greys, [own, own + 1]), strict=True):
        picture[first : first + 2] = some[:, MEAN:].sum(0) / max(len(some), 1) + 0.5
