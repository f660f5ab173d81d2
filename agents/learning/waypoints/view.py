"""The `map` observation and the survey as seen from the UAV: one row of numbers for each direction.

No number says which way is north, so what is learnt about one heading holds for all.
"""

import math
from functools import lru_cache

import numpy as np

from agents.learning.waypoints.choices import NONE, SECTORS, STRIDES, Choices, bearing
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.envs.channels import MEAN, STD, VIEW
from uavradio_env.flight.survey import Survey

# Lengths here are in pixels of the observation, which is 64 along the map's longer side.
RING_EDGES = np.array([0, 2, 4, 6, 9, 13, 18, 25, 34, 46, 64], float)
RINGS = len(RING_EDGES) - 1
MAPPED, FREE, LEVEL, PEAK, RING_STD, IN_RANGE, DETOUR, SAMPLES, PER_RING = range(9)
OFFERED, PROGRESS, CELL_LEVEL, CELL_STD, CLEARANCE, PER_CHOICE = range(6)
PER_SECTOR, OVERALL = 4, 6
FIRST_RING = len(STRIDES) * PER_CHOICE
WIDTH = FIRST_RING + RINGS * PER_RING + PER_SECTOR + OVERALL

_ANGLES = np.arange(SECTORS) * math.tau / SECTORS
HEADINGS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_ALONG_AN_AXIS = np.cos(4 * _ANGLES)  # a diagonal costs more to fly


@lru_cache(maxsize=16)
def probes(pixel: float, count: int = 4) -> np.ndarray:
    """(SECTORS, RINGS, count², 2) offsets in cells, spread evenly over each sector of each ring."""
    along = (np.arange(count) + 0.5) / count
    across = (along - 0.5) * math.tau / SECTORS
    radii = RING_EDGES[:-1, None] + np.diff(RING_EDGES)[:, None] * along
    offsets = radii[:, :, None] * np.exp(1j * (_ANGLES[:, None, None, None] + across))
    offsets = np.stack([offsets.imag, offsets.real], -1).reshape(SECTORS, RINGS, -1, 2)
    return (offsets * pixel).round().astype(np.int32)


def plain_view(survey: Survey, picture: np.ndarray, *_: object) -> tuple[Choices, np.ndarray]:
    """The usual choices and their `view_from`. It reads the estimate only from the picture."""
    choices = Choices(survey)
    return choices, view_from(survey, picture, choices)


def view_from(survey: Survey, picture: np.ndarray, choices: Choices) -> np.ndarray:
    """Float32 (SECTORS, WIDTH), from the observation "map" as `picture`.

    A row holds its direction's three choices, its rings, its angles to the map's middle and to the
    UAV's recent course, and last the budgets, which are the same in every row. In a volume the view
    is of the UAV's own layer, with the samples of all layers.
    """
    rows, cols = survey.blocked.shape[-2:]
    layer, here = survey.position[:-2], survey.position[-2:]
    cells, offered = survey.cells[:, -2:].copy(), choices.cells[:, -len(STRIDES) :].copy()
    side, pixel = max(rows, cols), max(rows, cols) / VIEW
    seen = (picture, choices.moves[layer], cells, here, pixel)
    to_middle = complex(rows / 2 - here[0] - 0.5, cols / 2 - here[1] - 0.5) / side
    behind = [survey.waypoints[0, -2:].tolist(), *cells[-5:-1].tolist()]
    lately, last = (complex(*here) - complex(*behind[i]) for i in (min(1, len(behind) - 1), -1))
    ways = np.array([4 * to_middle, lately / max(abs(lately), 1), last / max(abs(last), 1)])

    view = np.empty((SECTORS, WIDTH), np.float32)
    view[:, :FIRST_RING] = choices_seen(*seen, offered).reshape(SECTORS, -1)
    rings = rings_seen(*seen, survey.blocked[layer], choices.range_moves, probes(pixel))
    view[:, FIRST_RING : -OVERALL - PER_SECTOR] = rings.reshape(SECTORS, -1)
    view[:, -OVERALL - PER_SECTOR : -OVERALL - 1] = HEADINGS @ ways.view(float).reshape(-1, 2).T
    view[:, -OVERALL - 1] = _ALONG_AN_AXIS
    view[:, -OVERALL:] = (
        min(survey.samples_left / 25, 4) - 1,
        math.log(max(survey.samples_left, 1)) / 2 - 1,
        math.log1p(choices.range_moves / pixel) / 2 - 2,
        min(math.log(max(choices.stride, 1) / pixel) - 1, 3),
        4 * abs(to_middle) - 1,
        math.log1p(min(len(survey.cells), 200)) - 3,
    )
    return view


@inlined
def _estimate_at(picture: np.ndarray, moves: np.ndarray, row: int, col: int) -> tuple[float, float]:
    """The picture's mean and standard deviation at a cell, on scales near 1."""
    r, c = int(row * VIEW / moves.shape[0]), int(col * VIEW / moves.shape[1])
    return picture[MEAN, r, c] / 32 - 3, picture[STD, r, c] / 32


@kernel
def choices_seen(
    picture: np.ndarray,
    moves: np.ndarray,
    samples: np.ndarray,
    here: tuple[int, int],
    pixel: float,
    cells: np.ndarray,
) -> np.ndarray:
    """(SECTORS, choices, PER_CHOICE): for each offered cell, how straight the way there is, the
    estimate at the cell, and the distance from the nearest sample."""
    seen = np.zeros((SECTORS, cells.shape[1], PER_CHOICE))
    for sector in range(SECTORS):
        for ring in range(cells.shape[1]):
            row, col, own = cells[sector, ring, 0], cells[sector, ring, 1], seen[sector, ring]
            if row == NONE:
                continue
            nearest = (VIEW * pixel) ** 2
            for index in range(len(samples)):
                down, right = samples[index, 0] - row, samples[index, 1] - col
                nearest = min(nearest, down * down + right * right)
            own[OFFERED] = 1
            own[PROGRESS] = 3 * math.hypot(row - here[0], col - here[1]) / moves[row, col] - 2
            own[CELL_LEVEL], own[CELL_STD] = _estimate_at(picture, moves, row, col)
            own[CLEARANCE] = min(math.sqrt(nearest) / moves[row, col], 1.5)
    return seen


@kernel
def rings_seen(
    picture: np.ndarray,
    moves: np.ndarray,
    samples: np.ndarray,
    here: tuple[int, int],
    pixel: float,
    blocked: np.ndarray,
    range_moves: int,
    offsets: np.ndarray,
) -> np.ndarray:
    """(SECTORS, RINGS, PER_RING): the ground, the estimate and the reach, summed over the `probes`
    in each sector of each ring, and the root of the number of samples there."""
    seen, share = np.zeros((SECTORS, RINGS, PER_RING)), 1 / offsets.shape[2]
    for sector in range(SECTORS):
        for ring in range(RINGS):
            own, detours = seen[sector, ring], 1.0
            for probe in range(offsets.shape[2]):
                down, right = offsets[sector, ring, probe, 0], offsets[sector, ring, probe, 1]
                row, col = here[0] + down, here[1] + right
                if not (0 <= row < moves.shape[0] and 0 <= col < moves.shape[1]):
                    continue
                own[MAPPED] += share
                if blocked[row, col]:
                    continue
                level, std = _estimate_at(picture, moves, row, col)
                own[FREE] += share
                own[LEVEL] += share * level
                own[PEAK] = max(own[PEAK], level)
                own[RING_STD] += share * std * std
                if moves[row, col] > 0:
                    own[IN_RANGE] += share * min(2 - 2 * moves[row, col] / max(range_moves, 1), 1)
                    detours *= moves[row, col] / (abs(down) + abs(right))
            own[RING_STD], own[DETOUR] = math.sqrt(own[RING_STD]), 3 * share * math.log(detours)
    for index in range(len(samples)):
        down, right = samples[index, 0] - here[0], samples[index, 1] - here[1]
        ring = int(np.searchsorted(RING_EDGES, math.hypot(down, right) / pixel)) - 1
        if 0 <= ring < RINGS:
            own = seen[round(bearing(down, right)) % SECTORS, ring]
            own[SAMPLES] = math.sqrt(own[SAMPLES] ** 2 + 1)
    return seen
