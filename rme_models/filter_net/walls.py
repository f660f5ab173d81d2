"""Walls that lie half a cell above and right of the mask's, as RadioMapSeer's do.

A cell then meets the signal at the corner between four of the mask's cells. Where those differ,
the staircase that a wall leaves round that corner says on which side of the wall the cell lies.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import nn

from rme_models.networks.walls import SILENT, outline, outside_probs
from uavradio_env.estimation.fields import Walls

MARGINS, PATCH = ((7, 8), (8, 7)), 16**2  # a patch is centred on a cell's corner
WRONG_WALL_PROB, SILENT_PROB = 0.005, 0.05
CLEAR = 255  # in `WallHypotheses.outside`, a cell that is far from any wall


class WallHypotheses:
    """The two places where a mask's walls may lie.

    Attributes:
        flush, offset: The walls on the mask, and off it. Without `offset_walls` they are alike.
        outside: Uint8 (H, W): the chance that a cell lies outside the offset walls, in 255ths.
    """

    def __init__(self, network: nn.Module, blocked: np.ndarray, offset_walls: bool) -> None:
        self.quarters = free_quarters(blocked, offset_walls)
        cells = unsure_cells(self.quarters)
        probs = outside_probs(network, blocked, cells, MARGINS).cpu().numpy()
        self.flush, self.offset = Walls(blocked), Walls(blocked, cells, probs)
        self.outside = CLEAR - outline(blocked).view(np.uint8)
        self.outside.put(cells, probs * (CLEAR - 1) + 0.5)


def screen_readings(
    scenes: Sequence[Any], log_odds: np.ndarray, envs: np.ndarray, cells: Any, values: Any
) -> tuple[Any, ...]:
    """The readings that tell of the field. A silent one beside a wall was most likely inside it.

    Each reading beside a wall also adds to its environment's `log_odds` that the walls are offset.
    A scene's `hypotheses` are its `WallHypotheses`, or None.
    """
    silent = []
    for index, (env, cell) in enumerate(zip(envs.tolist(), cells.tolist(), strict=True)):
        hypotheses = scenes[env].hypotheses
        if not hypotheses or (outside := hypotheses.outside.item(*cell) / CLEAR) == 1:
            continue
        if values.item(index) >= SILENT:
            log_odds[env] += math.log(outside + WRONG_WALL_PROB)
        else:
            log_odds[env] += math.log1p((1 - outside) / SILENT_PROB)
            silent.append(index)
    readings = envs, cells, values
    return tuple(np.delete(one, silent, 0) for one in readings) if silent else readings


def free_quarters(blocked: np.ndarray, offset_walls: bool = True) -> np.ndarray:
    """How many quarters of each cell lie outside the buildings, from 0 to 4."""
    if not offset_walls:
        return ~blocked * np.uint8(4)
    free = np.pad(~blocked, [(0, 1), (1, 0)], "edge").view(np.uint8)
    return free[:-1, 1:] + free[1:, 1:] + free[:-1, :-1] + free[1:, :-1]


def unsure_cells(quarters: np.ndarray) -> np.ndarray:
    """The flat indices of the cells that are partly free."""
    return np.flatnonzero(quarters & 3 > 0)
