"""The waypoint view with `filter-net`'s posterior added: where the transmitter may be, and where
the objective's error is expected.
"""

import math
from functools import cache

import numpy as np

from agents.learning.waypoints import view
from agents.learning.waypoints.choices import NONE, SECTORS, STRIDES, Choices, bearing
from agents.learning.waypoints.risk import Risk
from agents.learning.waypoints.view import RING_EDGES, RINGS
from agents.routing.moves import moves_from
from rme_models.filter_net.squares import GRID
from uavradio_env import Estimate
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.flight.survey import Survey

CHANCE, RISK, PER_RING = range(3)
APPROACH, NEARNESS, ON_THE_WAY, ITS_RISK, ITS_ROUGHNESS, PER_CHOICE = range(6)
OVERALL = 5
ADDED = RINGS * PER_RING + len(STRIDES) * PER_CHOICE + OVERALL
WIDTH = view.WIDTH + ADDED
BLOCK = 4  # squares a side, over which the posterior is pooled to measure distances
NEAR = 5.0  # squares


class WideChoices(Choices):
    """From short strides round the transmitter to long ones in search of it. They keep off the
    edges of walls and shadows, where the filter's squares say least about a reading.
    """

    strides, horizon = np.array([0.3, 1.0, 2.1]), 2.1

    def __init__(self, survey: Survey, estimate: Estimate) -> None:
        self.roughness = _roughness(estimate.field, estimate.free_shares)
        super().__init__(survey, self.roughness)


def posterior_view(
    survey: Survey,
    picture: np.ndarray,
    choices: WideChoices,
    estimate: Estimate,
    risk: Risk,
) -> np.ndarray:
    """float32 (SECTORS, WIDTH)."""
    free = estimate.free_shares
    per_cell = len(free) / survey.blocked.shape[0], free.shape[1] / survey.blocked.shape[1]
    target = [
        int((at + 0.5) * scale) for at, scale in zip(estimate.transmitter, per_cell, strict=True)
    ]
    to_target = moves_from(free < 0.4, [target], free.size)
    seen = np.zeros((SECTORS, WIDTH), np.float32)
    seen[:, : view.WIDTH] = view.view_from(survey, picture, choices)
    grids = estimate.square_chances, risk.grid, choices.roughness, to_target
    _add(seen[:, view.WIDTH :], *grids, survey.position, choices.cells, per_cell, _bins())
    values = survey.values.tolist() or [0.3]
    seen[:, -2:] = 6 * values[-1] - 2, 6 * max(values) - 2
    return seen


@kernel
def _roughness(field: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The built share of a square and its neighbours, and the field's curvature there."""
    rough = np.full(field.shape, 0.3, np.float32)
    for r in range(1, field.shape[0] - 1):
        for c in range(1, field.shape[1] - 1):
            down = field[r - 1, c] + field[r + 1, c] - 2 * field[r, c]
            across = field[r, c - 1] + field[r, c + 1] - 2 * field[r, c]
            around = free[r - 1, c] + free[r + 1, c] + free[r, c - 1] + free[r, c + 1]
            curvature = min(5 * (abs(down) + abs(across)), 0.6)
            rough[r, c] = 1.5 * (1 - free[r, c]) + 0.15 * (4 - around) + curvature
    return rough


@cache
def _bins() -> np.ndarray:
    """For each offset in squares, its sector times RINGS plus its ring."""
    down, right = np.mgrid[1 - GRID : GRID, 1 - GRID : GRID]
    rings = np.searchsorted(RING_EDGES, np.hypot(down, right), "right").clip(max=RINGS) - 1
    sectors = np.vectorize(bearing.py_func)(down, right).round().astype(int) % SECTORS  # type: ignore[attr-defined]
    return (sectors * RINGS + rings).astype(np.uint8)


@kernel
def _add(
    seen: np.ndarray,
    chances: np.ndarray,
    risks: np.ndarray,
    roughness: np.ndarray,
    to_target: np.ndarray,
    position: tuple[int, int],
    cells: np.ndarray,
    per_cell: tuple[float, float],
    bins: np.ndarray,
) -> None:
    row, col = (position[0] + 0.5) * per_cell[0], (position[1] + 0.5) * per_cell[1]
    sums, blocks = np.zeros((SECTORS * RINGS, PER_RING)), np.zeros(((GRID // BLOCK) ** 2, 3))
    own = bins[GRID - 1 - int(row) :, GRID - 1 - int(col) :]
    for r in range(chances.shape[0]):
        for c in range(chances.shape[1]):
            chance, block = chances[r, c], r // BLOCK * (GRID // BLOCK) + c // BLOCK
            sums[own[r, c], CHANCE] += chance
            sums[own[r, c], RISK] += risks[r, c]
            blocks[block, 0] += chance
            blocks[block, 1] += chance * (r + 0.5)
            blocks[block, 2] += chance * (c + 0.5)
    sums[::RINGS, CHANCE], sums[::RINGS, RISK] = (
        sums[::RINGS, CHANCE].mean(),
        sums[::RINGS, RISK].mean(),
    )
    seen[:, : RINGS * PER_RING] = 6 * np.sqrt(sums).reshape(SECTORS, -1)
    blocks = blocks[blocks[:, 0] > 1e-3 * blocks[:, 0].max()]
    blocks[:, 1:] /= blocks[:, :1]

    distance, nearness = _distances(blocks, row, col)
    way, middle = _least_near(to_target, row, col), blocks[:, 0].argmax()
    for sector in range(SECTORS):
        for ring in range(len(STRIDES)):
            if cells[sector, ring, 0] == NONE:
                continue
            r, c = (
                (cells[sector, ring, 0] + 0.5) * per_cell[0],
                (cells[sector, ring, 1] + 0.5) * per_cell[1],
            )
            its = seen[sector, RINGS * PER_RING + ring * PER_CHOICE :]
            its_distance, its_nearness = _distances(blocks, r, c)
            step, its_way = abs(r - row) + abs(c - col) + 1, _least_near(to_target, r, c)
            its[APPROACH], its[NEARNESS] = (
                2 * (distance - its_distance) / step,
                3 * math.sqrt(its_nearness),
            )
            its[ON_THE_WAY] = min(max((way - its_way) / step, -1.5), 1.5) * (min(way, its_way) >= 0)
            its[ITS_ROUGHNESS] = roughness[int(r), int(c)]
            its[ITS_RISK] = math.log1p(risks[int(r), int(c)] * risks.size)
    seen[:, -OVERALL] = math.log1p(distance) - 2.5
    seen[:, 1 - OVERALL] = 3 * math.sqrt(nearness)
    seen[:, 2 - OVERALL] = (
        math.log1p(_distances(blocks, blocks[middle, 1], blocks[middle, 2])[0]) - 2
    )


@inlined
def _distances(blocks: np.ndarray, row: float, col: float) -> tuple[float, float]:
    """The posterior's mean distance from here, and its mean of 1 / (1 + (distance / NEAR)²)."""
    distance = nearness = 0.0
    for index in range(len(blocks)):
        squared = (blocks[index, 1] - row) ** 2 + (blocks[index, 2] - col) ** 2
        distance += blocks[index, 0] * math.sqrt(squared)
        nearness += blocks[index, 0] / (1 + squared / NEAR**2)
    return distance, nearness


@inlined
def _least_near(moves: np.ndarray, row: float, col: float) -> int:
    """The square's moves, or a neighbour's if it counts as built. Negative if there is no way."""
    found = moves[int(row), int(col)]
    for r in range(max(int(row) - 1, 0), min(int(row) + 2, moves.shape[0])):
        for c in range(max(int(col) - 1, 0), min(int(col) + 2, moves.shape[1])):
            if moves[r, c] >= 0 and (found < 0 or moves[r, c] + 1 < found):
                found = moves[r, c] + 1
    return found
