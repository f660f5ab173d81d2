"""The agent that an untrained policy resembles."""

from typing import Any

import gymnasium
import numpy as np


class RandomAgent:
    """Every action is equally likely."""

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self._rng, self._actions = rng, getattr(env.action_space, "n", None)
        self._shape = env.action_space.shape

    def reset(self) -> None:
        pass

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        if self._actions is None:
            return self._rng.uniform(-1, 1, self._shape).astype(np.float32)
        return int(self._rng.integers(self._actions))
