"""The batched environment with one step for each sample, to train a `WaypointPolicy` on."""

from typing import Any, cast

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from agents.learning.vec_env import SurveyVecEnv
from agents.learning.waypoints.choices import Choices
from agents.learning.waypoints.policy import ACTION_SPACE, OBSERVATION_SPACE
from agents.learning.waypoints.view import view_from
from agents.routing.leg_pilot import SPEND_THE_RANGE, legs_along
from uavradio_env.envs.leg_core import LegCore
from uavradio_env.envs.observation import BUILDINGS, STD
from uavradio_env.estimation import Scores

LEAST_ERROR, USUAL_ERROR = 1e-3, 0.035
EXPECTED_SHARE = 0.8
REWARD_FACTOR = 8  # gives the critic its say in the layers that it shares with the actor


class WaypointVecEnv(VecEnvWrapper):
    """A step flies the legs to the chosen place, by the environment's own rules.

    An episode's rewards add up to minus the logarithm of its last error, so easy maps count as much
    as hard ones. They are paid along the way, more and more as the samples are taken. Most goes by
    the error that the estimator itself expects, which is far less noisy than the true one. The rest
    keeps the policy from seeking readings that only make the estimator overconfident.
    """

    def __init__(self, num_envs: int, **arguments: Any) -> None:
        self._legs = SurveyVecEnv(num_envs, **arguments)
        self.core = cast(LegCore, self._legs.core)
        super().__init__(self._legs, OBSERVATION_SPACE, ACTION_SPACE)

    def reset(self) -> dict[str, np.ndarray]:
        return self._look(self._legs.reset())

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        legs = [self._legs_to(slot, action) for slot, action in enumerate(self._actions)]
        # All take their last leg together, so that the estimator runs once for the batch.
        table = np.full((max(map(len, legs)), self.num_envs), -1)
        for slot, own in enumerate(legs):
            table[-len(own) :, slot] = own
        before = self._standing(self._seen)
        for actions in table[:-1]:
            self.core.step_some(actions.clip(0), actions >= 0)
        self.core.step(table[-1])
        seen, dones = self.core.observe(), self.core.fleet["over"].copy()
        rewards = self._standing(seen["map"]) - before
        infos: list[dict[str, Any]] = [{} for _ in dones]
        if dones.any():
            for slot in np.flatnonzero(dones).tolist():
                infos[slot]["episode"] = self._legs.episode_summary(slot)
            self.core.reset(np.flatnonzero(dones))
            seen = self.core.observe()
        return self._look(seen), rewards.astype(np.float32), dones, infos

    def _legs_to(self, slot: int, choice: int) -> np.ndarray:
        longest = self.core.settings.longest_leg_m() / self.core.radio_map(slot).cell_m
        legs = legs_along(self._choices[slot].way_to(choice), longest)
        return legs if len(legs) else np.array([SPEND_THE_RANGE])

    def _standing(self, pictures: np.ndarray) -> np.ndarray:
        assert self.core.referee
        free, std = 255.5 - pictures[:, BUILDINGS], pictures[:, STD] / (255 * Scores.STD_GAIN)
        expected = np.sqrt(np.average(std**2, (1, 2), free))
        measured = self.core.referee.errors[:, 1]
        logs = np.log((np.array([measured, expected]) + LEAST_ERROR) / USUAL_ERROR)
        fleet = self.core.fleet
        done = np.where(fleet["over"], 1, fleet["taken"] / self.core.settings.samples)
        return -REWARD_FACTOR * np.sqrt(done) * ((1 - EXPECTED_SHARE, EXPECTED_SHARE) @ logs)

    def _look(self, observations: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        self._seen = observations["map"]
        surveys = list(map(self.core.survey, range(self.num_envs)))
        self._choices = list(map(Choices, surveys))
        return {"view": np.array(list(map(view_from, surveys, observations["map"], self._choices)))}
