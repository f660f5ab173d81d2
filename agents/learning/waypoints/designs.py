"""The three designs of waypoint policy, which differ in their view, network and reward."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from agents.learning.waypoints import posterior_view, view, volume_view
from agents.learning.waypoints.choices import RISES, SECTORS, STRIDES, Choices
from agents.learning.waypoints.rewards import Reward, logarithm, root


@dataclass(frozen=True)
class Design:
    """What a waypoint policy sees, how large its network is, and what it is paid for.

    Attributes:
        look: From (survey, picture, estimate, risk) to the choices and their view, which is
            float32 (SECTORS, inputs). Only a design that `needs_posterior` reads the last two.
        width, blocks: The features of each sector, and the layers that mix the sectors.
        choices: How many places each direction offers.
    """

    look: Callable[..., tuple[Choices, np.ndarray]]
    inputs: int
    reward: Reward
    width: int = 64
    blocks: int = 2
    choices: int = len(STRIDES)
    needs_posterior: bool = False

    @property
    def spaces(self) -> tuple[Any, Any]:
        """The spaces of the policy's observations and of its actions."""
        seen = Dict({"view": Box(-np.inf, np.inf, (SECTORS, self.inputs))})
        return seen, Discrete(SECTORS * self.choices)


PLAIN = Design(view.plain_view, view.WIDTH, Reward(logarithm, 0.26), width=96, blocks=3)
POSTERIOR = Design(
    posterior_view.posterior_view, posterior_view.WIDTH, Reward(root, 0.36), needs_posterior=True
)
# In a volume, the luck of a reading moves the error far more than the choice of its place.
_IN_VOLUMES = Reward(logarithm, 0.39, expected_share=0.6, error_weight=4, explained_weight=8)
VOLUME = Design(volume_view.volume_view, volume_view.WIDTH, _IN_VOLUMES, choices=len(RISES))
