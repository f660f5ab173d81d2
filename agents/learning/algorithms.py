"""The algorithms of `train-policy`: what each trains, on what, and under which settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from agents.learning.gliding_policy import GlidingPolicy
from agents.learning.policy import MaskedSurveyPolicy, SurveyPolicy, SurveyQPolicy
from agents.learning.vec_env import SurveyVecEnv
from agents.learning.waypoints.policy import WaypointPolicy
from agents.learning.waypoints.vec_env import WaypointVecEnv

REWARD_FACTOR = 0.1  # brings returns near 1, the scale at which these settings were chosen
REMEMBERED_STEPS = {"map": 30_000, "vector": 300_000}  # 1.2 GB and 0.5 GB with 50 samples
RANDOM_STEPS = 2000


@dataclass(frozen=True)
class Algorithm:
    """`usual` fills in the settings that the user left out."""

    model: type[BaseAlgorithm]
    policy: type[BasePolicy]
    architecture: str  # what a saved policy calls its network
    usual: Mapping[str, Any]
    make_envs: Callable[..., VecEnv] = field(
        default_factory=lambda: partial(SurveyVecEnv, reward_factor=REWARD_FACTOR)
    )
    observation: str = "map"
    continuous: bool = False

    def build(self, env: VecEnv, settings: Any, device: str) -> BaseAlgorithm:
        """From completed `PolicyTraining` settings. The trainer sets the learning rate."""
        options: dict[str, Any] = {"batch_size": settings.batch_size, "gamma": settings.gamma}
        if issubclass(self.model, OffPolicyAlgorithm):
            options |= {
                "buffer_size": REMEMBERED_STEPS[self.observation],
                "learning_starts": RANDOM_STEPS,
                "train_freq": 1,
                "gradient_steps": max(settings.epochs * env.num_envs // settings.batch_size, 1),
            }
            options |= {"target_update_interval": 1000} if self.model is DQN else {}
        else:
            options |= {"n_steps": settings.steps_per_update, "n_epochs": settings.epochs}
            options |= {"gae_lambda": settings.gae_lambda}
        if self.model is not DQN:
            options["ent_coef"] = settings.entropy
        return self.model(self.policy, env, 0.0, seed=settings.seed, device=device, **options)


_PPO = {
    "steps": 204_800,
    "steps_per_update": 128,
    "batch_size": 256,
    "epochs": 4,
    "learning_rate": 1e-3,
    "gamma": 0.9,
    "gae_lambda": 0.7,
    "entropy": 0.01,
}
ALGORITHMS = {
    "ppo": Algorithm(PPO, SurveyPolicy, "four-views", _PPO),
    "maskable-ppo": Algorithm(MaskablePPO, MaskedSurveyPolicy, "four-views-masked", _PPO),
    "waypoint-ppo": Algorithm(
        PPO,
        WaypointPolicy,
        "waypoints",
        _PPO | {"epochs": 2, "learning_rate": 7e-4, "gamma": 1.0, "gae_lambda": 0.85},
        WaypointVecEnv,
    ),
    "dqn": Algorithm(
        DQN,
        SurveyQPolicy,
        "four-views-q",
        _PPO | {"steps": 102_400, "batch_size": 64, "learning_rate": 5e-4, "gamma": 0.8},
    ),
    "sac": Algorithm(
        SAC,
        GlidingPolicy,
        "bearings",
        _PPO | {"epochs": 16, "gamma": 0.97, "entropy": 0.002},
        observation="vector",
        continuous=True,
    ),
}
