"""A trained policy as an agent."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import ActorCriticPolicy

from agents.learning.saved import load_policy


class PolicyAgent:
    """Draws its actions as in training. Always taking the likeliest can trap it in a loop."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        rng: np.random.Generator,
        policy: Path | ActorCriticPolicy,
        deterministic: bool = False,
    ) -> None:
        if isinstance(policy, Path):
            policy = load_policy(policy, env.observation_space)
        self.policy = policy
        self._rng, self._deterministic = rng, deterministic

    def reset(self) -> None:
        pass

    @torch.no_grad()
    def act(self, observation: dict[str, np.ndarray]) -> int:
        choices = self.policy.get_distribution(self.policy.obs_to_tensor(observation)[0])
        assert isinstance(choices, CategoricalDistribution)
        logits = choices.distribution.logits[0].cpu().numpy()
        # Adding Gumbel noise and taking the largest draws from the softmax.
        noise = 0 if self._deterministic else self._rng.gumbel(size=len(logits))
        return int(np.argmax(logits + noise))
