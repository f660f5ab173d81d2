"""The agent that an untrained policy resembles."""

from typing import Any

import gymnasium
import numpy as np

from uavradio_env.flight.actions import ACTIONS


class RandomAgent:
    """Every action is equally likely."""

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        self._rng = rng

    def reset(self) -> None:
        pass

    def act(self, observation: dict[str, np.ndarray]) -> int:
        return int(self._rng.integers(ACTIONS))
