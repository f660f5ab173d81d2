"""The waypoint environment for a policy that reads `filter-net`'s posterior."""

from typing import Any

import numpy as np

from agents.learning.waypoints.choices import Choices
from agents.learning.waypoints.policy import PosteriorPolicy
from agents.learning.waypoints.posterior_view import WideChoices, posterior_view
from agents.learning.waypoints.risk import Risk, risk_of
from agents.learning.waypoints.vec_env import REWARD_FACTOR, WaypointVecEnv
from rme_models.filter_net.posterior import FilterPosterior
from uavradio_env import Estimate
from uavradio_env.objectives.registry import OBJECTIVES

USUAL_ROOT = 0.6  # keeps the returns near 0


class PosteriorVecEnv(WaypointVecEnv):
    """An episode's rewards add up to the fall in the root of its error, as a share of the error
    that was expected before any reading. As there, most of it goes by the expected error.
    """

    policy = PosteriorPolicy

    def __init__(self, num_envs: int, **arguments: Any) -> None:
        super().__init__(num_envs, **arguments)
        self._known: list[Any] = [(None, None)] * num_envs
        self._first = np.ones(num_envs)
        is_built_in = type(self.core.objective) in OBJECTIVES.values()
        self.expected_share *= is_built_in

    def _risks(self) -> list[tuple[Estimate, Risk]]:
        core: Any = self.core
        for env, estimate in enumerate(map(core.estimate, core.envs.tolist())):
            if estimate is not self._known[env][0]:
                if not isinstance(estimate.posterior, FilterPosterior):
                    raise ValueError("posterior-ppo needs --estimator filter-net, or its like.")
                self._known[env] = estimate, risk_of(estimate, core.objective)
        return self._known

    def _standing(self, pictures: np.ndarray) -> np.ndarray:
        core, flights, share = self.core, self.core.state.flights, self.expected_share
        expected, measured = [risk.error for _, risk in self._risks()], core.scoreboard.errors[:, 0]
        at_start = expected if share else np.abs(measured) + 1e-9
        self._first = np.where(flights["taken"], self._first, at_start)
        ratios = np.array([measured, expected]) / self._first
        roots = (1 - share, share) @ (np.sign(ratios) * np.sqrt(np.abs(ratios)))
        return REWARD_FACTOR * np.sqrt(self._done()) * (USUAL_ROOT - roots)

    def _look(self, observations: Any) -> dict[str, np.ndarray]:
        self._risks()
        return super()._look(observations)

    def _offer(self, row: int) -> tuple[Choices, np.ndarray]:
        survey, (estimate, risk) = self._surveys[row], self._known[self._legs.rows[row][0]]
        choices = WideChoices(survey, estimate)
        return choices, posterior_view(survey, self._seen[row], choices, estimate, risk)
