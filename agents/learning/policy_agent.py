"""A trained policy as an agent."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from agents.learning.algorithms import ALGORITHMS, Algorithm
from agents.learning.own_estimate import OwnEstimate
from agents.learning.saved import (
    kept_estimator,
    learnt_estimators,
    load_policy,
    read_policy_config,
    stored_algorithm,
)
from agents.learning.waypoints.posterior_view import has_square_posterior
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, straight_to
from agents.seeding import seeded_globals
from rme_models.networks.precision import float32_inference
from rme_models.registry import as_recorded
from uavradio_env.envs.observation import shows_estimate
from uavradio_env.envs.view import UavView
from uavradio_env.flight.places import ring
from uavradio_env.flight.survey import Survey


class PolicyAgent(RouteFollower):
    """Flies a network, or the one that is stored in a folder.

    A policy over legs draws its actions as in training, because always taking the likeliest can
    trap it in a loop. One over waypoints cannot be trapped, and takes the likeliest.
    `deterministic` changes either. Where the environment's estimator is "default", a stored policy
    reads the estimator that it learnt from.
    """

    env: UavView

    def __init__(
        self,
        env: UavView,
        rng: np.random.Generator,
        policy: Any,
        deterministic: bool | None = None,
        algorithm: Algorithm = ALGORITHMS["leg-ppo"],
    ) -> None:
        super().__init__(env, rng)
        self._config: dict[str, Any] = {"weights": [], "observes": {"observation": None}}
        if isinstance(policy, Path):
            self._config, algorithm = read_policy_config(policy), stored_algorithm(policy)
            policy = load_policy(policy, env)
        self.policy, self._algorithm = policy, algorithm
        is_greedy = algorithm.actions != "legs" if deterministic is None else deterministic
        self._rng = None if is_greedy else rng
        self._running = cache(OwnEstimate)  # each estimator that this agent runs, by name

    def reset(self) -> None:
        super().reset()
        learnt = list(map(str, self._config["weights"]))
        if learnt and self._config["observes"]["observation"] != "vector":
            shown = own.name if (own := self._own_estimate()) else self.env.estimator_name
            if not _digest(shown).startswith(tuple(map(_digest, learnt))):
                message = f"The policy learnt from {' and '.join(learnt)}, but is shown {shown}."
                warnings.warn(message, stacklevel=2)

    def act(self, observation: Any) -> Any:
        if self._algorithm.design or self._algorithm.actions != self.env.actions:
            return super().act(observation)
        return self._next_action(observation)

    @float32_inference
    def _next_action(self, observation: Any) -> Any:
        observation = self._as_learnt(observation)
        is_masked = isinstance(self.policy, MaskableActorCriticPolicy)
        masks = {"action_masks": self.env.action_masks()} if is_masked else {}
        if hasattr(self.policy, "draw"):
            return self.policy.draw(observation, self._rng, **masks)
        with seeded_globals(int(self._rng.integers(2**63)) if self._rng else 0):  # SB3 draws there
            return self.policy.predict(observation, deterministic=not self._rng, **masks)[0]

    @float32_inference
    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        """The way to the place that a policy over waypoints chooses."""
        if not (design := self._algorithm.design):
            action = self._next_action(observation)
            if self._algorithm.actions == "ring":
                action = ring(survey.blocked.ndim)[action]
            return straight_to(self.env.way_for(action))
        if not shows_estimate(self.env.observation_space):
            observation = {"map": self.env.picture()}
        picture = self._as_learnt(observation)["map"]
        estimate: Any = None
        risk = None
        if design.needs_posterior:
            estimate = own.estimate if (own := self._own_estimate()) else self.env.estimate
            if not has_square_posterior(estimate):
                own = self._running(learnt_estimators(self._config).get("filter-net", "filter-net"))
                picture, estimate = own.redrawn(picture, survey), own.estimate
            risk = self.env.objective.risk(estimate)
        choices, view = design.look(survey, picture, estimate, risk)
        return straight_to(choices.way_to(self.policy.draw(view, self._rng)))

    def _as_learnt(self, observation: Any) -> Any:
        own = self._own_estimate()
        if self._algorithm.observation == "features":
            return self.env.features(own.from_survey(self.env.survey) if own else None)
        if own:
            return observation | {"map": own.redrawn(observation["map"], self.env.survey)}
        return observation

    def _own_estimate(self) -> OwnEstimate | None:
        """The estimator that the policy learnt from, where "default" now shows it another."""
        reads_estimate = self._config["observes"]["observation"] in ("map", "features")
        if not (reads_estimate and self.env.has_default_estimator):
            return None
        name = kept_estimator(self._config, self.env.survey.site)
        return None if name == as_recorded(self.env.estimator_name) else self._running(name)


def _digest(estimator_name: str) -> str:
    return estimator_name.rpartition("@")[2]
