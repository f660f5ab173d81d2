"""What an agent is. The agents themselves live in the `agents` package."""

from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Agent(Protocol):
    def reset(self) -> None:
        """Call this after each `env.reset`."""
        ...

    def act(self, observation: dict[str, np.ndarray]) -> Any: ...
