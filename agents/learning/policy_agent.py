"""A trained policy as an agent."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from agents.learning.own_estimate import OwnEstimate
from agents.learning.saved import as_learnt, kept_estimator, load_policy, read_policy_config
from agents.learning.waypoints.choices import Choices
from agents.learning.waypoints.policy import PosteriorPolicy, VolumePolicy, WaypointPolicy
from agents.learning.waypoints.posterior_view import WideChoices, posterior_view
from agents.learning.waypoints.risk import risk_of
from agents.learning.waypoints.view import view_from
from agents.learning.waypoints.volume_view import VolumeChoices, volume_view
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, straight_to
from agents.seeding import seeded_globals
from rme_models.default import default_estimator
from rme_models.filter_net.posterior import FilterPosterior
from rme_models.networks.precision import float32_inference
from uavradio_env.envs.view import UavView
from uavradio_env.flight.survey import Survey


class PolicyAgent:
    """A policy over legs draws its actions as in training, because always taking the likeliest can
    trap it in a loop. One over waypoints cannot be trapped, and takes the likeliest.

    Where the environment's estimator is "default", a stored policy reads the one that it recorded.
    """

    def __init__(
        self,
        env: UavView,
        rng: np.random.Generator,
        policy: Any,
        deterministic: bool | None = None,
    ) -> None:
        self._env = env
        self._config: dict[str, Any] = {}
        self._own: dict[str, OwnEstimate] = {}
        self._may_redraw = False
        if isinstance(policy, Path):
            config = read_policy_config(policy)
            kind = config["observes"]["observation"]
            self._config = config if kind != "vector" else {}
            self._may_redraw = kind == "map" and env.has_default_estimator
            policy = load_policy(policy, env.observation_space, env.action_space)
        self.policy, by_waypoints = policy, isinstance(policy, WaypointPolicy)
        self._rng = None if (by_waypoints if deterministic is None else deterministic) else rng
        self._follower = _Follower(env, rng, self._to_next_sample) if by_waypoints else None

    def reset(self) -> None:
        if self._follower:
            self._follower.reset()
        if learnt := list(map(str, self._config.get("weights", []))):
            own = self._own_estimate()
            shown = own.name if own else self._env.estimator_name
            if not _digest(shown).startswith(tuple(map(_digest, learnt))):
                known = " and ".join(learnt)
                warnings.warn(
                    f"The policy learnt from {known}, but is shown {shown}.", stacklevel=2
                )

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        return self._follower.act(observation) if self._follower else self._next_action(observation)

    @float32_inference
    def _next_action(self, observation: dict[str, np.ndarray]) -> Any:
        observation = self._as_learnt(observation)
        if hasattr(self.policy, "draw"):
            return self.policy.draw(observation, self._rng)
        is_masked = isinstance(self.policy, MaskableActorCriticPolicy)
        masks = {"action_masks": self._env.action_masks()} if is_masked else {}
        with seeded_globals(int(self._rng.integers(2**63)) if self._rng else 0):  # SB3 draws there
            return self.policy.predict(observation, deterministic=not self._rng, **masks)[0]

    @float32_inference
    def _to_next_sample(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        picture = self._as_learnt(observation)["map"]
        choices: Choices
        if isinstance(self.policy, PosteriorPolicy):
            estimate: Any = own.estimate if (own := self._own_estimate()) else self._env.estimate
            if not isinstance(estimate.posterior, FilterPosterior):
                own = self._own_named(as_learnt({"weights": []} | self._config, "filter-net"))
                picture, estimate = own.redrawn(picture, survey), own.estimate
            risk = risk_of(estimate, self._env.objective)
            choices = WideChoices(survey, estimate)
            view = posterior_view(survey, picture, choices, estimate, risk)
        elif isinstance(self.policy, VolumePolicy):
            choices = VolumeChoices(survey)
            view = volume_view(survey, picture, choices)
        else:
            choices = Choices(survey)
            view = view_from(survey, picture, choices)
        return straight_to(choices.way_to(self.policy.draw({"view": view}, self._rng)))

    def _as_learnt(self, observation: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if own := self._own_estimate():
            return observation | {"map": own.redrawn(observation["map"], self._env.survey)}
        return observation

    def _own_estimate(self) -> OwnEstimate | None:
        if not self._may_redraw:
            return None
        site = self._env.survey.site
        if (name := kept_estimator(self._config, site)) == default_estimator(site):
            return None
        return self._own_named(name)

    def _own_named(self, name: str) -> OwnEstimate:
        if name not in self._own:
            self._own[name] = OwnEstimate(name)
        return self._own[name]


class _Follower(RouteFollower):
    def __init__(self, env: UavView, rng: np.random.Generator, plan: Callable[..., Plan]) -> None:
        super().__init__(env, rng)
        self._plan = plan

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        return self._plan(survey, observation)


def _digest(estimator_name: str) -> str:
    return estimator_name.rpartition("@")[2]
