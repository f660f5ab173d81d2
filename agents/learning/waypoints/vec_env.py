"""The batched environment with one step for each sample, to train a `WaypointPolicy` on."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from agents.learning.vec_env import SurveyVecEnv
from agents.learning.waypoints.choices import Choices
from agents.learning.waypoints.policy import WaypointPolicy
from agents.learning.waypoints.view import view_from
from agents.routing.budget import budgeted
from agents.routing.leg_pilot import SPEND_THE_RANGE, legs_along
from uavradio_env.compiled.jit import kernel
from uavradio_env.envs.channels import BUILDINGS, STD, STD_GAIN

LEAST_ERROR = 1e-3
REWARD_FACTOR = 8  # gives the critic its say in the layers that it shares with the actor
OTHER_REWARD_FACTOR = 0.3


class WaypointVecEnv(VecEnvWrapper):
    """A step flies the legs to the chosen place, by the environment's own rules.

    An episode's rewards add up to minus the logarithm of its last error, so easy maps count as much
    as hard ones. They are paid along the way, more and more as the samples are taken. Most goes by
    the error that the estimator itself expects, which is far less noisy than the true one. The rest
    keeps the policy from seeking readings that only make the estimator overconfident. Under another
    objective than "map", the rewards are the environment's.
    """

    policy: type[WaypointPolicy] = WaypointPolicy
    usual_error, expected_share = 0.035, 0.8

    def __init__(self, num_envs: int, **arguments: Any) -> None:
        self._legs = SurveyVecEnv(num_envs, **arguments)
        self.core = self._legs.core
        super().__init__(self._legs, *self.policy.own_spaces())

    def reset(self) -> dict[str, np.ndarray]:
        return self._look(self._legs.reset())

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core, team = self.core, self.core.state.uavs.shape
        legs = [self._legs_to(row, action) for row, action in enumerate(self._actions)]
        # All take their last leg together, so that the estimator runs once for the batch.
        table = np.full((max(map(len, legs)), self.num_envs), -1)
        for row, own in enumerate(legs):
            table[-len(own) :, row] = own
        before = self._standing(self._seen)
        for actions in table:
            core.step(actions.clip(0), (actions >= 0).reshape(team))
        seen, dones = core.observe(), core.state.flights["over"].repeat(team[1])
        rewards = (self._standing(seen["map"]) - before).repeat(team[1])
        infos = [
            {"episode": self._legs.episode_summary(row)} if done else {}
            for row, done in enumerate(dones)
        ]
        pooled = self._legs.next_maps()
        if dones.any():
            core.reset(np.flatnonzero(core.state.flights["over"]), pooled)
            seen = core.observe()
        return self._look(seen), rewards.astype(np.float32), dones, infos

    def _legs_to(self, row: int, choice: int) -> np.ndarray:
        longest = self._surveys[row].rules.longest_leg_m / self._surveys[row].cell_m
        legs = legs_along(self._choices[row].way_to(choice), longest)
        return legs if len(legs) else np.array([SPEND_THE_RANGE])

    def _standing(self, pictures: np.ndarray) -> np.ndarray:
        """What each team has earned so far."""
        core = self.core
        if core.settings.objective != "map":
            return OTHER_REWARD_FACTOR * core.scoreboard.returns
        expected, measured = self._expected_errors(pictures), core.scoreboard.errors[:, 0]
        logs = np.log((np.array([measured, expected]) + LEAST_ERROR) / self.usual_error)
        shares = 1 - self.expected_share, self.expected_share
        return -REWARD_FACTOR * np.sqrt(self._done()) * (shares @ logs)

    def _done(self) -> np.ndarray:
        """The share of each episode that has been flown."""
        flights = self.core.state.flights
        return np.where(flights["over"], 1, flights["taken"] / self.core.state.values.shape[1])

    def _expected_errors(self, pictures: np.ndarray) -> list[float]:
        return list(map(_expected_error, pictures[:: self.core.settings.uavs]))

    def _look(self, observations: Any) -> dict[str, np.ndarray]:
        self._seen = observations["map"]
        self._surveys = [budgeted(self.core.survey(*row)) for row in self._legs.rows]
        self._choices, views = zip(*map(self._offer, range(self.num_envs)), strict=True)
        return {"view": np.array(views)}

    def _offer(self, row: int) -> tuple[Choices, np.ndarray]:
        choices = Choices(self._surveys[row])
        return choices, view_from(self._surveys[row], self._seen[row], choices)


@kernel
def _expected_error(picture: np.ndarray) -> float:
    """The root mean square of the estimate's std over the free ground."""
    buildings, std = picture[BUILDINGS].ravel(), picture[STD].ravel()
    total = weights = np.int64(0)
    for pixel in range(len(std)):
        free = 511 - 2 * np.int32(buildings[pixel])  # never quite 0
        total, weights = total + free * np.int32(std[pixel]) ** 2, weights + free
    return np.sqrt(total / weights) / (255 * STD_GAIN)
