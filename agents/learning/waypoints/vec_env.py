"""A design's view and choices, as a wrapper of the environment's own waypoints."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from agents.learning.vec_env import SurveyVecEnv
from agents.learning.waypoints.designs import Design
from agents.learning.waypoints.posterior_view import has_square_posterior
from agents.routing.budget import budgeted
from uavradio_env.flight.places import waypoint_action


class ViewedVecEnv(VecEnvWrapper):
    """It wraps a batch with `actions="waypoints"` and the observation "map"."""

    def __init__(self, envs: SurveyVecEnv, design: Design) -> None:
        super().__init__(envs, *design.spaces)
        self._objective, self._design = envs.core.objective, design

    def reset(self) -> dict[str, np.ndarray]:
        return self._look(self.venv.reset())

    def step_async(self, actions: np.ndarray) -> None:
        cells = [own.way_to(one)[-1] for own, one in zip(self._choices, actions, strict=True)]
        self.venv.step_async(np.array(list(map(waypoint_action, self._surveys, cells))))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return self._look(observations), rewards, dones, infos

    def _look(self, observations: Any) -> dict[str, np.ndarray]:
        """Offer each UAV its choices, and return the views of them."""
        self._surveys = self.venv.get_attr("survey")
        estimates: Any = [None] * self.num_envs
        risks: Any = estimates
        if self._design.needs_posterior:
            estimates = self.venv.get_attr("estimate")
            if not all(map(has_square_posterior, estimates)):
                raise ValueError("posterior-ppo needs --estimator filter-net, or its like.")
            risks = list(map(self._objective.risk, estimates))
        known = map(budgeted, self._surveys), observations["map"], estimates, risks
        self._choices, views = zip(*map(self._design.look, *known), strict=True)
        return {"view": np.array(views)}
