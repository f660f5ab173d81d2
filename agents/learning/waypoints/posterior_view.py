"""The waypoint view with the posterior added: where the transmitter may be, and where the
objective's error is expected. Lengths here are in squares of the estimate's field.
"""

import math

import numpy as np

from agents.learning.waypoints import view
from agents.learning.waypoints.choices import NONE, SECTORS, Choices
from agents.learning.waypoints.rings import ring_bins, ring_sums
from agents.learning.waypoints.view import RINGS
from agents.routing.moves import moves_from
from uavradio_env import Estimate
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.envs.channels import VIEW
from uavradio_env.estimation.fields import resampled
from uavradio_env.flight.survey import Survey

STRIDES = (0.3, 1.0, 2.1)  # from short ones round the transmitter to long ones in search of it
CHANCE, RISK, PER_RING = range(3)
APPROACH, NEARNESS, ON_THE_WAY, CELL_RISK, CELL_ROUGHNESS, PER_CHOICE = range(6)
OVERALL = 5
WIDTH = view.WIDTH + RINGS * PER_RING + len(STRIDES) * PER_CHOICE + OVERALL
BLOCK = 4  # squares a side, over which the posterior is pooled to measure distances
NEAR = 5.0


def has_square_posterior(estimate: Estimate) -> bool:
    """Whether an estimate has what this view reads, on one grid of the right size."""
    shape = estimate.field.shape
    if max(shape) != VIEW or estimate.field_std is None or estimate.transmitter is None:
        return False
    return np.shape(estimate.square_chances) == shape


def posterior_view(
    survey: Survey, picture: np.ndarray, estimate: Estimate, risk: np.ndarray
) -> tuple[Choices, np.ndarray]:
    """The choices, and float32 (SECTORS, WIDTH). `risk` is the objective's, on a grid of any size.

    The choices keep off the edges of walls and shadows, where a square says least about a reading.
    """
    free = estimate.free_shares
    roughness = _roughness(estimate.field, free)
    choices = Choices(survey, STRIDES, STRIDES[-1], roughness)
    risk = risk if risk.shape == free.shape else resampled(risk, free.shape)
    per_cell = len(free) / survey.blocked.shape[0], free.shape[1] / survey.blocked.shape[1]
    target = np.add(estimate.transmitter, 0.5) * per_cell
    to_target = moves_from(free < 0.4, [target.astype(int)], free.size)
    seen = np.zeros((SECTORS, WIDTH), np.float32)
    seen[:, : view.WIDTH] = view.view_from(survey, picture, choices)
    grids = estimate.square_chances, risk / (risk.sum() + np.float32(1e-12)), roughness, to_target
    _fill(seen[:, view.WIDTH :], *grids, survey.position, choices.cells, per_cell, ring_bins())
    values = survey.values.tolist() or [0.3]
    seen[:, -2:] = 6 * values[-1] - 2, 6 * max(values) - 2
    return choices, seen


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


@kernel
def _fill(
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
    """Write the posterior's columns: each ring's chance and risk, how each choice lies to the
    likely transmitters, and then the UAV's distance from them and their spread."""
    row, col = (position[0] + 0.5) * per_cell[0], (position[1] + 0.5) * per_cell[1]
    rings = seen[:, : RINGS * PER_RING]
    rings[:, CHANCE::PER_RING] = 6 * np.sqrt(ring_sums(chances, bins, int(row), int(col)))
    rings[:, RISK::PER_RING] = 6 * np.sqrt(ring_sums(risks, bins, int(row), int(col)))
    blocks = np.zeros(((VIEW // BLOCK) ** 2, 3))
    for r in range(chances.shape[0]):
        for c in range(chances.shape[1]):
            chance, block = chances[r, c], r // BLOCK * (VIEW // BLOCK) + c // BLOCK
            blocks[block, 0] += chance
            blocks[block, 1] += chance * (r + 0.5)
            blocks[block, 2] += chance * (c + 0.5)
    blocks = blocks[blocks[:, 0] > 1e-3 * blocks[:, 0].max()]
    blocks[:, 1:] /= blocks[:, :1]  # now each is a chance, and the row and column of its centroid

    distance, nearness = _distances(blocks, row, col)
    way = _least_near(to_target, row, col)
    for sector, ring in np.ndindex(SECTORS, len(STRIDES)):
        if cells[sector, ring, 0] == NONE:
            continue
        r = (cells[sector, ring, 0] + 0.5) * per_cell[0]
        c = (cells[sector, ring, 1] + 0.5) * per_cell[1]
        choice = seen[sector, RINGS * PER_RING + ring * PER_CHOICE :]
        new_distance, new_nearness = _distances(blocks, r, c)
        step, new_way = abs(r - row) + abs(c - col) + 1, _least_near(to_target, r, c)
        choice[APPROACH] = 2 * (distance - new_distance) / step
        choice[NEARNESS] = 3 * math.sqrt(new_nearness)
        choice[ON_THE_WAY] = min(max((way - new_way) / step, -1.5), 1.5) * (min(way, new_way) >= 0)
        choice[CELL_ROUGHNESS] = roughness[int(r), int(c)]
        choice[CELL_RISK] = math.log1p(risks[int(r), int(c)] * risks.size)
    likeliest = blocks[blocks[:, 0].argmax()]
    seen[:, -OVERALL] = math.log1p(distance) - 2.5
    seen[:, 1 - OVERALL] = 3 * math.sqrt(nearness)
    seen[:, 2 - OVERALL] = math.log1p(_distances(blocks, likeliest[1], likeliest[2])[0]) - 2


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
