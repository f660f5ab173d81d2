"""Walls that lie half a cell above and right of the mask's, as RadioMapSeer's do.

A cell then meets the signal at the corner between four of the mask's cells. Where those differ,
the staircase that a wall leaves round that corner says on which side of the wall the cell lies.
"""

import math
from collections.abc import Mapping

import numpy as np

from rme_models.networks.dense import Layers, dense_layers, forward
from rme_models.networks.walls import SILENT, outline
from uavradio_env.compiled.jit import kernel
from uavradio_env.compiled.threads import grouped_jobs, in_threads, jobs
from uavradio_env.devices import HOST
from uavradio_env.estimation.fields import Walls

MARGINS, SIDE = ((7, 8), (8, 7)), 16  # a patch is centred on a cell's corner
PATCH = SIDE**2
WRONG_WALL_PROB, SILENT_PROB = 0.005, 0.05
CLEAR = 255  # stands for a cell that is far from any wall


class WallHypotheses:
    """The two places where a mask's walls may lie.

    Attributes:
        flush, offset: The walls on the mask, and off it. Without `offset_walls` they are alike.
        cells, outside: The flat indices of the cells beside a wall, and the chance that each lies
            outside the offset walls, in 255ths.
    """

    def __init__(self, network: Layers, blocked: np.ndarray, offset_walls: bool) -> None:
        cells = unsure_cells(free_quarters(blocked, offset_walls))
        probs, padded = np.empty(len(cells), np.float32), np.pad(blocked, MARGINS, "edge")
        in_threads(_outside_probs, len(cells) // 256, network, padded, cells, probs)
        self.flush, self.offset = Walls(blocked), Walls(blocked, cells, probs)
        outside = CLEAR - outline(blocked).view(np.uint8)
        outside.put(cells, probs * (CLEAR - 1) + 0.5)
        self.cells = np.flatnonzero(outside != CLEAR).astype(np.int32)
        self.outside = outside.take(self.cells)


class WallOdds:
    """For each environment of a batch, the `log_odds` that its walls are offset."""

    def __init__(self, num_envs: int) -> None:
        self.log_odds = np.zeros(num_envs)
        # Each environment's `WallHypotheses`: its map's width, its count of cells, and those two
        self._sizes = np.zeros((num_envs, 2), np.int64)
        self._cells = np.zeros((num_envs, 0), np.int32)
        self._outside = np.zeros((num_envs, 0), np.uint8)

    def reset(self, env: int, walls: WallHypotheses | None, log_odds: float) -> None:
        count = len(walls.cells) if walls else 0
        self.log_odds[env], self._sizes[env] = (
            log_odds,
            (walls.flush.shape[1] if walls else 0, count),
        )
        if count > self._cells.shape[1]:
            self._cells = HOST.grown(self._cells, (1, count + count // 4))
            self._outside = HOST.grown(self._outside, self._cells.shape)
        if walls:
            self._cells[env, :count], self._outside[env, :count] = walls.cells, walls.outside

    def screen(
        self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Add each reading beside a wall to the odds, and return the readings that tell of the
        field. A silent one beside a wall was most likely inside it.
        """
        known = self.log_odds, self._sizes, self._cells, self._outside
        kept = np.empty(len(envs), bool)
        in_threads(_screen, len(envs) // 400, *known, envs, cells, values, kept)
        if np.count_nonzero(kept) == len(kept):
            return envs, cells, values
        return envs[kept], cells[kept], values[kept]


def outline_layers(weights: Mapping[str, np.ndarray]) -> Layers:
    """The wall network, made to read the changes along a patch, of which there are few."""
    first, *others = dense_layers(weights, "outline")
    first[:-1] = first[-2::-1].cumsum(0, float)[::-1]
    return first, *others


@kernel
def _outside_probs(
    counter: np.ndarray, network: Layers, padded: np.ndarray, cells: np.ndarray, probs: np.ndarray
) -> None:
    """The chance that each cell lies outside the walls. A patch has 1 in a building, or else -1."""
    changes = np.empty(PATCH, np.float32)
    for index in jobs(counter, len(cells)):
        (top, left), last = divmod(cells[index], padded.shape[1] - SIDE + 1), 0
        for down in range(SIDE):
            for right in range(SIDE):
                sign = 2 * padded[top + down, left + right] - 1
                changes[down * SIDE + right], last = sign - last, sign
        probs[index] = 1 / (1 + math.exp(-forward(network, changes)[0]))


@kernel
def _screen(
    counter: np.ndarray,
    log_odds: np.ndarray,
    sizes: np.ndarray,
    beside_walls: np.ndarray,
    outsides: np.ndarray,
    envs: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    kept: np.ndarray,
) -> None:
    for index in grouped_jobs(counter, envs):
        env, kept[index] = envs[index], True
        width, count = sizes[env]
        cell = cells[index, 0] * width + cells[index, 1]
        at = np.searchsorted(beside_walls[env, :count], cell)
        if at == count or beside_walls[env, at] != cell:
            continue
        outside = outsides[env, at] / CLEAR
        if values[index] >= SILENT:
            log_odds[env] += math.log(outside + WRONG_WALL_PROB)
        else:
            log_odds[env] += math.log1p((1 - outside) / SILENT_PROB)
            kept[index] = False


def free_quarters(blocked: np.ndarray, offset_walls: bool = True) -> np.ndarray:
    """How many quarters of each cell lie outside the buildings, from 0 to 4."""
    if not offset_walls:
        return ~blocked * np.uint8(4)
    free = np.pad(~blocked, [(0, 1), (1, 0)], "edge").view(np.uint8)
    return free[:-1, 1:] + free[1:, 1:] + free[:-1, :-1] + free[1:, :-1]


def unsure_cells(quarters: np.ndarray) -> np.ndarray:
    """The flat indices of the cells that are partly free."""
    return np.flatnonzero(quarters & 3 > 0)
