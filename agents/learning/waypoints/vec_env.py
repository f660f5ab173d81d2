"""The batched environment with one step for each sample, to train a `WaypointPolicy` on."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from agents.learning.vec_env import SurveyVecEnv
from agents.learning.waypoints.designs import PLAIN, Design
from agents.learning.waypoints.posterior_view import has_square_posterior
from agents.learning.waypoints.rewards import explained_share
from agents.routing.budget import budgeted
from agents.routing.leg_pilot import SPEND_THE_RANGE, legs_along
from uavradio_env import Estimate


class WaypointVecEnv(VecEnvWrapper):
    """A step flies the legs to the chosen place, by the environment's own rules, and pays the
    design's `Reward`. The other arguments are those of `SurveyVecEnv`.

    The true error stands in for the expected one where that is unknown: under a user's objective
    that has no `risk`, or an estimator that lacks the spread or the posterior which the risk needs.
    """

    def __init__(self, num_envs: int, design: Design = PLAIN, **arguments: Any) -> None:
        self._legs = SurveyVecEnv(num_envs, **arguments)
        super().__init__(self._legs, *design.spaces)
        self.core, self._design = self._legs.core, design
        is_named = isinstance(self.core.settings.objective, str)
        self._states_risk = is_named or self.core.objective.has_own_risk
        # For each team: its estimate and risk, and the error that it expects now and at first
        self._estimates, self._risks = np.full((2, num_envs), None)
        self._expected, self._first_expected = np.ones((2, num_envs))

    def reset(self) -> dict[str, np.ndarray]:
        self._legs.reset()
        self._read_estimates(self.core.envs)
        return self._look()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        core, uavs = self.core, self.core.settings.uavs
        before, taken = self._potential(), core.state.flights["taken"].tolist()
        self._fly()
        rewards = np.array([self._paid_for_explaining(*team) for team in enumerate(taken)])
        self._read_estimates(core.envs)
        rewards += self._potential() - before

        dones = core.state.flights["over"].repeat(uavs)
        infos = [
            {"episode": self._legs.episode_summary(row)} if done else {}
            for row, done in enumerate(dones)
        ]
        pooled = self._legs.next_maps()
        if len(ended := np.flatnonzero(dones[::uavs])):
            core.reset(ended, pooled)
            self._read_estimates(ended)
        return self._look(), rewards.repeat(uavs).astype(np.float32), dones, infos

    def _fly(self) -> None:
        """All UAVs take their last leg together, so that the estimator runs once for the batch."""
        legs = [self._legs_to(row, action) for row, action in enumerate(self._actions)]
        table = np.full((max(map(len, legs)), self.num_envs), -1)
        for row, own in enumerate(legs):
            table[-len(own) :, row] = own
        for actions in table:
            self.core.step(actions.clip(0), (actions >= 0).reshape(self.core.state.uavs.shape))

    def _legs_to(self, row: int, choice: int) -> np.ndarray:
        longest = self._surveys[row].rules.longest_leg_m / self._surveys[row].cell_m
        legs = legs_along(self._choices[row].way_to(choice), longest)
        return legs if len(legs) else np.array([SPEND_THE_RANGE])

    def _read_estimates(self, envs: np.ndarray) -> None:
        core: Any = self.core
        for some, estimates in core.beliefs.current(envs, core.state):
            for env in some.tolist():
                self._note(env, estimates[env])
        is_new = core.state.flights["taken"] == 0
        self._first_expected[is_new] = np.abs(self._expected[is_new]) + 1e-9

    def _note(self, env: int, estimate: Estimate) -> None:
        """Keep a team's estimate, with its risk and the error that it expects."""
        if self._design.needs_posterior and not has_square_posterior(estimate):
            raise ValueError("posterior-ppo needs --estimator filter-net, or its like.")
        objective = self.core.objective
        needed = estimate.square_chances if objective.scores_transmitter else estimate.field_std
        risk = None if needed is None else objective.risk(estimate)
        self._estimates[env], self._risks[env] = estimate, risk
        if risk is not None and self._states_risk:
            self._expected[env] = objective.expected_error(risk)
        else:
            self._expected[env] = self.core.scoreboard.errors[env, 0]

    def _potential(self) -> np.ndarray:
        core, flights = self.core, self.core.state.flights
        done = np.where(flights["over"], 1, flights["taken"] / core.state.values.shape[1])
        if core.settings.battery_j:  # a small one ends the episode before the samples do
            left = core.state.uavs["range_left_m"].mean(1) / flights["range_m"]
            done = np.maximum(done, 1 - left)
        shares = np.array([core.scoreboard.errors[:, 0], self._expected]) / self._first_expected
        return self._design.reward.potential(done, *shares)

    def _paid_for_explaining(self, env: int, taken_before: int) -> float:
        """Only a risk that lies in a volume's layers can be explained, and only by new samples."""
        core, weight, risk = self.core, self._design.reward.explained_weight, self._risks[env]
        if not weight or risk is None or not self._states_risk:
            return 0.0
        site, cells = core.site(env), core.state.cells[env, : core.state.flights["taken"][env]]
        if len(cells) == taken_before or risk.shape[:-2] != site.shape[:-2]:
            return 0.0
        return weight * explained_share(risk, site, cells, len(cells) - taken_before)

    def _look(self) -> dict[str, np.ndarray]:
        """Offer each UAV its choices, and return the views of them."""
        self._surveys = [budgeted(self.core.survey(*row)) for row in self._legs.rows]
        teams = [env for env, _ in self._legs.rows]
        known = self.core.observe()["map"], self._estimates[teams], self._risks[teams]
        self._choices, views = zip(*map(self._design.look, self._surveys, *known), strict=True)
        return {"view": np.array(views)}
