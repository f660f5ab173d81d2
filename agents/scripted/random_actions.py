"""The agent that an untrained policy resembles."""

from typing import Any

import gymnasium
import numpy as np

from uavradio_env.flight.actions import ACTIONS


class RandomAgent:
    """Every action is equally likely."""

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self._rng, self._is_continuous = rng, env.action_space.shape == (3,)

    def reset(self) -> None:
        pass

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        if self._is_continuous:
            return self._rng.uniform(-1, 1, 3).astype(np.float32)
        return int(self._rng.integers(ACTIONS))
