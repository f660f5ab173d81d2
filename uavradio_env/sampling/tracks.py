"""A track that keeps to the cells with readings, as one walker or one UAV of a campaign did."""

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.sampling.area import Sampler, SamplingArea, check_room

TURN_RAD, JITTER = 0.3, 0.15  # deviations of the heading at each move, and of a move's appeal
NEIGHBOURS = 1.5  # a cell this many times as far as the nearest new one is still a neighbour


def along_a_track(interval: int = 2) -> Sampler:
    """It moves on to the new cell that lies most nearly ahead, and reads every `interval`-th."""
    interval = checks.whole_number("interval", interval, 1, 100)

    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        if site.blocked.ndim == 3:
            raise ValueError("The sampler track keeps to one height, so it takes no volumes.")
        is_new = ~site.blocked
        check_room(is_new, count)
        free = np.flatnonzero(is_new)
        every = min(interval, len(free) // max(count, 1))
        heading = np.exp(2j * np.pi * rng.random())
        visited = [divmod(int(free[rng.integers(len(free))]), is_new.shape[1])]
        while len(visited) < count * every:
            row, col = visited[-1]
            is_new[row, col] = False
            moves = _moves_to_neighbours(is_new, row, col)
            heading *= np.exp(1j * rng.normal(0, TURN_RAD))
            ways = moves / np.abs(moves)
            best = ((ways / heading).real + rng.normal(0, JITTER, len(ways))).argmax()
            heading = heading if (ways[best] / heading).real > 0.5 else ways[best]
            visited.append((row + int(moves[best].real), col + int(moves[best].imag)))
        return np.array(visited)[::every][:count]

    return sample


def _moves_to_neighbours(is_new: np.ndarray, row: int, col: int) -> np.ndarray:
    """Each move is rows + columns × i. The search widens as needed, to be quick on large maps."""
    reach = 2
    while True:
        top, left = max(row - reach, 0), max(col - reach, 0)
        window = is_new[top : row + reach + 1, left : col + reach + 1]
        rows, cols = window.nonzero()
        moves = rows + 1j * cols + complex(top - row, left - col)
        apart = np.abs(moves)
        farthest = NEIGHBOURS * apart.min(initial=np.inf)
        if farthest < reach + 1 or window.size == is_new.size:
            return moves[apart <= farthest]
        reach *= 2
