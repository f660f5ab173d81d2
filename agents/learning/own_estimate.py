"""The estimate that a stored policy learnt to read, where the environment shows another."""

from functools import cache

import numpy as np

from rme_models.registry import load_for_env
from uavradio_env import Estimate, Site
from uavradio_env.envs.channels import ABOVE, BELOW, MEAN, OWN_LAYER, STD, VIEW
from uavradio_env.envs.observation import draw_estimate
from uavradio_env.flight.survey import Survey

_load = cache(load_for_env)  # a comparison makes a new agent for each episode
_ENV = np.zeros(1, np.int64)


class OwnEstimate:
    """Runs a named estimator on the readings of one flight at a time.

    Attributes:
        name: The estimator's name, with the digest of its weights.
        estimate: The estimate from the survey that `redrawn` was last given.
    """

    def __init__(self, name: str) -> None:
        estimator = _load(name, "cpu")
        self.name, self._belief = estimator.name, estimator.belief(1)
        self._site: Site | None = None
        self._told: list[list[float]] = []

    def redrawn(self, picture: np.ndarray, survey: Survey) -> np.ndarray:
        """The "map" observation as an environment with this estimator would give it."""
        readings = np.column_stack([survey.cells, survey.values]).tolist()
        is_new = survey.site is not self._site or readings[: len(self._told)] != self._told
        if is_new:
            self._belief.reset(_ENV, [survey.site])
            self._site, self._told = survey.site, []
        if more := len(readings) - len(self._told):
            self._belief.update(_ENV.repeat(more), survey.cells[-more:], survey.values[-more:])
        if is_new or more:
            self.estimate, self._told = self._belief.predict(_ENV)[0], readings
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
