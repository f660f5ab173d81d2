"""Flights that home in on a transmitter, as those of a planner or a trained policy do.

This sampler is an oracle: it is told where the transmitters are. It serves to train and test
estimators, and is no baseline for agents.
"""

import numpy as np

from uavradio_env.sampling.area import SamplingArea, check_room

# These flights close in on any place at all, so that a cluster alone gives no transmitter away.
DECOY_SHARE = 0.3
APPROACH_SHARE = 0.7  # the other flights begin at their goal
RADIUS_CELLS = (2, 24)  # of the cluster in which a flight ends
WIDENING = 1.03  # of the radius, whenever a cell is built on or already sampled


def homing_in(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
    """Samples along a rough line from anywhere to the goal, and then the rest round the goal."""
    check_room(~site.blocked, count)
    taken, (*layers, rows, cols) = site.blocked.copy(), site.blocked.shape
    start, goal = rng.uniform(0, (rows, cols), (2, 2))
    if rng.random() > DECOY_SHARE:
        goal = rng.choice(site.oracle_transmitters)
    radius = np.exp(rng.uniform(*np.log(RADIUS_CELLS)))
    goal = goal + rng.normal(0, radius / 4, 2)
    approach = rng.integers(count + 1) * (rng.random() < APPROACH_SHARE)
    wandering = rng.uniform(0, 0.4) * np.hypot(*(start - goal))
    cells: list[tuple[int, ...]] = []
    while len(cells) < count:
        ahead = max(1 - len(cells) / approach, 0) if approach else 0
        reach = min(radius + ahead * wandering, max(rows, cols))
        place = goal + ahead * (start - goal) + rng.normal(0, reach / 2, 2)
        row, col = place.clip(0, (rows - 1, cols - 1)).round().astype(int).tolist()
        cell = (*(rng.integers(layers).tolist() if layers else ()), row, col)
        if taken[cell]:
            radius = min(radius * WIDENING, max(rows, cols, RADIUS_CELLS[1]))
        else:
            taken[cell] = True
            cells.append(cell)
    return np.array(cells, np.int64).reshape(count, site.blocked.ndim)
