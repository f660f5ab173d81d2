"""What the filter works out once for a site: its table, and where its walls lie."""

import math
from typing import Any

import numpy as np

from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.outline import Outline
from rme_models.filter_net.squares import GRID, free_shares
from rme_models.filter_net.tables import table_on

# That the walls lie off the mask as RadioMapSeer's do, on a map that looks like one of those
OFFSET_LOG_ODDS = math.log(30)


class Scene(Outline):
    def __init__(
        self, network: FilterNetwork, blocked: np.ndarray, cell_m: float, may_be_offset: bool
    ) -> None:
        super().__init__(network, blocked, may_be_offset)
        self.shape = blocked.shape
        self.prior: Any = None  # the field and std of an estimate from no readings
        side_m = max(self.shape) * cell_m / GRID
        self.table = table_on(network.luck.device, free_shares(self.quarters), side_m)
        for walls in self.walls:
            walls.own_shares = self.table.free_shares
