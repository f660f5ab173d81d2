"""A trained policy as an agent."""

import warnings
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy

from agents.learning.saved import load_policy, read_policy_config


class PolicyAgent:
    """Draws its actions as in training. Always taking the likeliest can trap it in a loop."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        rng: np.random.Generator,
        policy: Path | ActorCriticPolicy,
        deterministic: bool = False,
    ) -> None:
        self._env, self._trained_with = env, []
        if isinstance(policy, Path):
            self._trained_with = read_policy_config(policy).get("weights", [])
            policy = load_policy(policy, env.observation_space)
        self.policy = policy
        self._rng, self._deterministic = rng, deterministic

    def reset(self) -> None:
        if self._trained_with:
            shown = self._env.get_wrapper_attr("estimator_name")
            if _digest(shown) not in map(_digest, self._trained_with):
                known = " and ".join(self._trained_with)
                warnings.warn(
                    f"The policy learnt from {known}, but is shown {shown}.", stacklevel=2
                )

    @torch.no_grad()
    def act(self, observation: dict[str, np.ndarray]) -> int:
        choices = self.policy.get_distribution(self.policy.obs_to_tensor(observation)[0])
        assert isinstance(choices, CategoricalDistribution)
        logits = choices.distribution.logits[0].cpu().numpy()
        # Adding Gumbel noise and taking the largest draws from the softmax.
        noise = 0 if self._deterministic else self._rng.gumbel(size=len(logits))
        return int(np.argmax(logits + noise))


def _digest(estimator_name: str) -> str:
    return estimator_name.rpartition("@")[2]
