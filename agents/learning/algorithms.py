"""The algorithms of `train-policy`: what each trains, on what, and under which settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecEnv

from agents.learning.centring import CentredVecEnv
from agents.learning.policy import MaskedSurveyPolicy, SurveyPolicy, SurveyQPolicy
from agents.learning.vec_env import SurveyVecEnv
from agents.learning.velocity_policy import VelocityPolicy
from agents.learning.waypoints import designs
from agents.learning.waypoints.designs import Design
from agents.learning.waypoints.policy import WaypointPolicy
from agents.learning.waypoints.vec_env import ViewedVecEnv
from agents.task import Task
from uavradio_env.arguments import checks
from uavradio_env.presets import VOLUME

REWARD_FACTOR = 0.1  # brings returns near 1, the scale at which these settings were chosen
REMEMBERED_STEPS = {"map": 30_000, "vector": 300_000, "features": 500_000}  # up to 0.5 GB
RANDOM_STEPS = 2000
OFF_POLICY = (DQN, SAC)


@dataclass(frozen=True)
class Algorithm:
    """One of Stable-Baselines3's models, with our network and the environment that it trains in.

    Attributes:
        architecture: What a saved policy calls its network.
        usual: The values of the `PolicyTraining` settings that the user leaves out.
        design: That of a `WaypointPolicy`, or None for any other.
        observation: The environment's, or None for the user's own. SB3's networks read that, and
            "features".
        actions: The environment's. Over waypoints it is paid the reward "log".
    """

    model: type[BaseAlgorithm]
    policy: type[BasePolicy]
    architecture: str
    usual: Mapping[str, Any]
    design: Design | None = None
    actions: str = "legs"
    observation: str | None = "map"

    @property
    def continuous(self) -> bool:
        return self.model is SAC and self.actions == "legs"

    @property
    def needs_estimator(self) -> bool:
        return self.observation == "map" and self.design is not designs.READINGS

    @property
    def policy_options(self) -> dict[str, Any]:
        if self.observation == "features" and self.model is PPO:
            return {"net_arch": [128, 128], "log_std_init": -1.0}
        return {"design": self.design} if self.design else {}

    def make_envs(self, num_envs: int, **arguments: Any) -> VecEnv:
        """The batch to train on, from the arguments of `SurveyVecEnv`."""
        is_legs = self.actions == "legs"
        arguments |= {"actions": self.actions, "reward": "improvement" if is_legs else "log"}
        envs = SurveyVecEnv(num_envs, REWARD_FACTOR if is_legs else 1.0, **arguments)
        if self.design:
            return ViewedVecEnv(envs, self.design)
        return CentredVecEnv(envs) if self.observation == "map" else envs

    def policy_for(self, space: spaces.Space[Any]) -> type[BasePolicy]:
        """The class of the network that reads these observations."""
        if self.observation not in (None, "features"):
            return self.policy
        parts: Any = space.values() if isinstance(space, spaces.Dict) else [space]
        images = list(filter(is_image_space, parts))
        if not all(map(is_image_space_channels_first, images)):
            raise ValueError("Put the channels of your observation's pictures first: (C, H, W).")
        kind = "MultiInput" if isinstance(space, spaces.Dict) else "Cnn" if images else "Mlp"
        return self.model.policy_aliases[f"{kind}Policy"]

    def build(self, env: VecEnv, settings: Any, device: str) -> BaseAlgorithm:
        """The model, from completed `PolicyTraining` settings. The trainer sets its rate."""
        options: dict[str, Any] = {"batch_size": settings.batch_size, "gamma": settings.gamma}
        if self.model in OFF_POLICY:
            options["buffer_size"] = REMEMBERED_STEPS[self.observation or "map"]
            batches = max(settings.epochs * env.num_envs // settings.batch_size, 1)
            options |= {"learning_starts": RANDOM_STEPS, "train_freq": 1, "gradient_steps": batches}
        else:
            options |= {"n_steps": settings.steps_per_update, "n_epochs": settings.epochs}
            options["gae_lambda"] = settings.gae_lambda
            adam = {"eps": 1e-5, "fused": True}
            options["policy_kwargs"] = self.policy_options | {"optimizer_kwargs": adam}
        if self.model is DQN:
            options["target_update_interval"] = 1000
        else:
            options["ent_coef"] = settings.entropy
        policy = self.policy_for(env.observation_space)
        return self.model(policy, env, 0.0, seed=settings.seed, device=device, **options)


USUAL = {
    "steps": 204_800,
    "envs": 16,
    "steps_per_update": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 1e-3,
    "gamma": 0.9,
    "gae_lambda": 0.7,
    "entropy": 0.01,
    "checkpoint_every": 40_960,
}
_QUICK = USUAL | {"envs": 64, "steps_per_update": 32, "epochs": 2}
_LEGS = _QUICK | {"learning_rate": 3e-3, "checkpoint_every": 102_400}
_WAYPOINTS = _QUICK | {"learning_rate": 7e-4, "gamma": 1.0, "gae_lambda": 0.85}
_POSTERIOR = _QUICK | {"learning_rate": 1.5e-3, "gamma": 1.0, "gae_lambda": 0.8, "batch_size": 512}
_READINGS = _POSTERIOR | {"gamma": 0.97}
_DQN = USUAL | {"steps": 102_400, "batch_size": 64, "learning_rate": 5e-4, "gamma": 0.8}
_SAC = USUAL | {"epochs": 16, "gamma": 0.97, "entropy": 0.002}

_FEATURES = _QUICK | {"steps": 1_024_000, "batch_size": 512, "epochs": 4, "gamma": 1.0}
_FEATURES |= {"gae_lambda": 0.85, "entropy": 0.0, "checkpoint_every": 204_800}

_viewing = partial(Algorithm, PPO, WaypointPolicy, actions="waypoints")
_on_features = partial(
    Algorithm, policy=ActorCriticPolicy, actions="waypoints", observation="features"
)
DEFAULT = "feature-ppo"
ALGORITHMS = {
    DEFAULT: _on_features(PPO, architecture="features", usual=_FEATURES),
    "waypoint-ppo": _viewing("waypoints", _WAYPOINTS, designs.PLAIN),
    "posterior-ppo": _viewing("waypoints-posterior", _POSTERIOR, designs.POSTERIOR),
    "reading-ppo": _viewing("waypoints-readings", _READINGS, designs.READINGS),
    "leg-ppo": Algorithm(PPO, SurveyPolicy, "four-views", _LEGS),
    "maskable-ppo": Algorithm(MaskablePPO, MaskedSurveyPolicy, "four-views-masked", _LEGS),
    "dqn": Algorithm(DQN, SurveyQPolicy, "four-views-q", _DQN),
    "sac": Algorithm(SAC, VelocityPolicy, "bearings", _SAC, observation="vector"),
}
FOR_VOLUMES = {name: ALGORITHMS[name] for name in (DEFAULT, "leg-ppo", "maskable-ppo", "dqn")} | {
    "waypoint-ppo": _viewing("waypoints-volume", _POSTERIOR, designs.VOLUME)
}
# On a task that is flown by waypoints, these take the place of the two of the same name.
FOR_WAYPOINTS = {
    "dqn": _on_features(DQN, architecture="features-q", usual=_DQN, actions="ring"),
    "sac": _on_features(SAC, architecture="features-sac", usual=_SAC),
}


def _with_sb3s_network(ours: Algorithm) -> Algorithm:
    usual = ours.usual if ours.model in OFF_POLICY else USUAL
    name = f"sb3-{ours.model.__name__}" + "-waypoints" * (ours.actions != "legs")
    return replace(ours, architecture=name, usual=usual, observation=None)


_NAMED = [*ALGORITHMS.items(), *FOR_VOLUMES.items(), *FOR_WAYPOINTS.items()]
_NAMED += [(name, _with_sb3s_network(one)) for name, one in _NAMED if not one.design]
# For each architecture that a saved policy may name: the name of its algorithm, and that algorithm
ARCHITECTURES = {one.architecture: (name, one) for name, one in _NAMED}


def algorithm_for(name: str, task: Task) -> Algorithm:
    """What `--algorithm` means on this task."""
    algorithm = ALGORITHMS[checks.one_of("algorithm", name, ALGORITHMS)]
    if task.actions != "legs" and name in FOR_WAYPOINTS:
        algorithm = FOR_WAYPOINTS[name]
    elif task.task == VOLUME:
        algorithm = FOR_VOLUMES[checks.one_of("algorithm for 3d:", name, FOR_VOLUMES)]
    if task.has_own_observation:
        able = [name for name, one in ALGORITHMS.items() if not one.design]
        checks.one_of("algorithm for your own observation:", name, able)
        algorithm = _with_sb3s_network(algorithm)
    if task.estimator == "none" and algorithm.needs_estimator and task.is_scored:
        raise ValueError(
            f"--algorithm {name} needs an --estimator. {DEFAULT} and reading-ppo do not."
        )
    if task.actions != "legs" and algorithm.actions == "legs":
        raise ValueError(
            f"--algorithm {name} flies legs, and this task is flown by {task.actions}."
        )
    if task.continuous and not algorithm.continuous:
        raise ValueError(
            "Only --algorithm sac trains on the continuous environment, by velocities."
        )
    return algorithm
