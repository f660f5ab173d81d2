"""The designs of waypoint policy, which differ in their view and network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from agents.learning.waypoints import posterior_view, reading_view, view, volume_view
from agents.learning.waypoints.choices import RISES, SECTORS, STRIDES, Choices


@dataclass(frozen=True)
class Design:
    """What a waypoint policy sees, and how large its network is.

    Attributes:
        look: From (survey, picture, estimate, risk) to the choices and their view, which is
            float32 (SECTORS, inputs). Only a design that `needs_posterior` reads the last two.
        width, blocks: The features of each sector, and the layers that mix the sectors.
        choices: How many places each direction offers.
        hints: The columns, if any, that score each choice. The network learns what to add to them.
    """

    look: Callable[..., tuple[Choices, np.ndarray]]
    inputs: int
    width: int = 64
    blocks: int = 2
    choices: int = len(STRIDES)
    needs_posterior: bool = False
    hints: slice | None = field(default=None, hash=False)

    @property
    def spaces(self) -> tuple[Any, Any]:
        """The spaces of the policy's observations and of its actions."""
        seen = Dict({"view": Box(-np.inf, np.inf, (SECTORS, self.inputs))})
        return seen, Discrete(SECTORS * self.choices)


PLAIN = Design(view.plain_view, view.WIDTH, width=96, blocks=3)
POSTERIOR = Design(posterior_view.posterior_view, posterior_view.WIDTH, needs_posterior=True)
READINGS = Design(reading_view.reading_view, reading_view.WIDTH, hints=reading_view.HINTS)
VOLUME = Design(volume_view.volume_view, volume_view.WIDTH, choices=len(RISES))
