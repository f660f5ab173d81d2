"""The paper's Algorithm 1: a persistent random walk that samples as it goes."""

from typing import NamedTuple

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.compiled.jit import kernel
from uavradio_env.flight.actions import COL_STEP, NO_HEADING, ROW_STEP
from uavradio_env.flight.rng import below, uniform
from uavradio_env.flight.starts import draw_start
from uavradio_env.sampling.area import SamplingArea

# The paper gives neither. These reproduce its kriging error under ST-TBS, and its ranking of walks.
PERSISTENCE = 0.9
TRIGGER = 0.05
INTERVAL = 5

FLOWN, SAMPLED = 1, 2
# Of layer, row and column: a map's four directions, then a climb and a descent
STEPS = np.array([[0, 0, 0, 0, 1, -1], [*ROW_STEP[:4], 0, 0], [*COL_STEP[:4], 0, 0]]).T


class Walk(NamedTuple):
    """From `interval` moves after the last sample, each move samples with probability `trigger`."""

    persistence: float
    trigger: float
    interval: int


def st_tbs_walk(persistence: float = PERSISTENCE, trigger: float = TRIGGER) -> Walk:
    """The paper's ST-TBS, which samples after each move with probability `trigger`."""
    return Walk(_persistence(persistence), checks.number("trigger", trigger, 1e-4, 1), 1)


def l_tbs_walk(persistence: float = PERSISTENCE, interval: int = INTERVAL) -> Walk:
    """The paper's L-TBS, which samples once every `interval` moves."""
    interval = checks.whole_number("interval", interval, 1, 10_000)
    return Walk(_persistence(persistence), 1.0, interval)


def _persistence(value: float) -> float:
    # A walk that never turns of its own accord may circle the walls for ever.
    return checks.number("persistence", value, 0, 0.999)


@kernel
def choose_move(
    directions: int,
    persistence: float,
    trigger: float,
    interval: int,
    heading: int,
    moves: int,
    rng_state: np.ndarray,
) -> tuple[int, bool]:
    """The next direction, and whether to sample on arrival, `moves` after the last sample.

    There are 4 `directions` on a map, and 6 where the walk may also climb or descend a layer.
    """
    persists = uniform(rng_state) < persistence and heading != NO_HEADING
    direction = heading if persists else below(rng_state, directions)
    return direction, moves + 1 >= interval and uniform(rng_state) < trigger


def walk_samples(
    site: SamplingArea, count: int, rule: Walk, rng_state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A walk over a map or through a volume, from any of the site's `starts`.

    It gives the samples' cells, and a grid that marks each cell as FLOWN, SAMPLED or 0.
    """
    *_, rows, cols = shape = site.blocked.shape
    row, col = draw_start(site.starts.reshape(-1, cols), rng_state)
    closed, unreadable = (one.reshape(-1, rows, cols) for one in (site.obstacles, site.blocked))
    cells, marks = _walk(closed, unreadable, row // rows, row % rows, col, count, *rule, rng_state)
    return cells[:, -len(shape) :].copy(), marks.reshape(shape)


@kernel
def _walk(
    blocked: np.ndarray,
    unreadable: np.ndarray,
    layer: int,
    row: int,
    col: int,
    count: int,
    persistence: float,
    trigger: float,
    interval: int,
    rng_state: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    cells, marks = np.empty((count, 3), np.int64), np.zeros(blocked.shape, np.uint8)
    layers, rows, cols = blocked.shape
    heading, moves, taken = NO_HEADING, 0, 0
    while taken < count:
        direction, measure = choose_move(
            6 if layers > 1 else 4, persistence, trigger, interval, heading, moves, rng_state
        )
        to = layer + STEPS[direction, 0], row + STEPS[direction, 1], col + STEPS[direction, 2]
        if not (0 <= to[0] < layers and 0 <= to[1] < rows and 0 <= to[2] < cols) or blocked[to]:
            heading = NO_HEADING
            continue
        (layer, row, col), heading, moves = to, direction, moves + 1
        marks[to] = max(marks[to], FLOWN)
        if measure and marks[to] != SAMPLED and not unreadable[to]:
            marks[to], cells[taken, 0], cells[taken, 1], cells[taken, 2] = SAMPLED, layer, row, col
            taken, moves = taken + 1, 0
    return cells, marks
