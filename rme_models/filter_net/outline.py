"""Where a mask's walls may lie, and what a reading beside one says of that."""

import math

import numpy as np
import torch

from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.walls import free_quarters, patches, unsure_cells
from rme_models.old_unets.samples import SILENT
from rme_models.old_unets.walls import outline
from uavradio_env.estimation.fields import Walls

CELLS_AT_ONCE = 2**15
WRONG_WALL_PROB, SILENT_PROB = 0.005, 0.05
CLEAR = 255


class Outline:
    """`walls` are those that lie on the mask, and then those that lie off it, if they may."""

    def __init__(self, network: FilterNetwork, blocked: np.ndarray, may_be_offset: bool) -> None:
        self.quarters = free_quarters(blocked) if may_be_offset else ~blocked * np.uint8(4)
        cells = unsure_cells(self.quarters)
        probs = np.empty(len(cells), np.float32)
        for start in range(0, len(cells), CELLS_AT_ONCE):
            seen = torch.from_numpy(patches(blocked, cells[start : start + CELLS_AT_ONCE]))
            found = network.outline(seen.to(network.luck.device).float())[:, 0].sigmoid()
            probs[start : start + CELLS_AT_ONCE] = found.cpu().numpy()
        self.walls = Walls(blocked), Walls(blocked, cells, probs)
        self._outside = CLEAR - outline(blocked).view(np.uint8)
        self._outside.put(cells, probs * (CLEAR - 1) + 0.5)

    def judge(self, row: int, col: int, value: float) -> tuple[bool, float]:
        """Whether a reading tells of the field, and the log odds that it adds for offset walls.

        A silent one beside a wall was most likely taken inside it.
        """
        outside = self._outside.item(row, col)
        if outside == CLEAR:
            return True, 0.0
        if value >= SILENT:
            return True, math.log(outside / CLEAR + WRONG_WALL_PROB)
        return False, math.log1p((1 - outside / CLEAR) / SILENT_PROB)
