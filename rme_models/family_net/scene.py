"""What the networks work out once for a mask."""

from typing import Any

import numpy as np
import torch

from rme_models.family_net.fields import may_be_offset
from rme_models.family_net.frame import Frame
from rme_models.family_net.network import FamilyModule
from rme_models.filter_net.outline import Outline
from rme_models.registry import shipped
from uavradio_env.estimation.fields import Walls

DOUBT = 1.1  # within these log odds, a quarter to three quarters, the walls are hedged


class Scene:
    """`buildings` is None on open ground. `outline` is None if the walls must lie on the mask."""

    def __init__(self, network: FamilyModule, blocked: np.ndarray, walls: str) -> None:
        self.frame, device = Frame(blocked.shape), next(network.parameters()).device
        self.buildings, self.outline, self._walls = None, None, [Walls(blocked)] * 3
        if np.count_nonzero(blocked) < network.least_built * blocked.size:
            return
        occupancy = torch.from_numpy(self.frame.occupancy(blocked))[None]
        self.buildings = network.encode_buildings(occupancy.to(device))
        if may_be_offset(blocked.shape):
            filter_net: Any = shipped(walls, str(device))
            self.outline = Outline(filter_net.network, blocked, True)
            flush, offset = self.outline.walls
            hedged = Walls.of(blocked, (flush.openness() + offset.openness()) / 2)
            self._walls = [flush, hedged, offset]

    def walls(self, offset_log_odds: float) -> Walls:
        return self._walls[(offset_log_odds > -DOUBT) + (offset_log_odds > DOUBT)]
