"""A track that keeps to the cells with readings, as one walker or one UAV of a campaign did."""

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.sampling.area import Sampler, SamplingArea, check_room

TURN_RAD, JITTER = 0.3, 0.15  # deviations of the heading at each move, and of a move's appeal
MOST_WORK = 2 * 10**9  # moves times cells
NEIGHBOURS = 1.5  # a cell this many times as far as the nearest new one is still a neighbour


def along_a_track(interval: int = 2) -> Sampler:
    """It moves on to the new cell that lies most nearly ahead, and reads every `interval`-th."""
    interval = checks.whole_number("interval", interval, 1, 100)

    def sample(site: SamplingArea, count: int, rng: np.random.Generator) -> np.ndarray:
        if site.blocked.ndim == 3:
            raise ValueError("The sampler track keeps to one height, so it takes no volumes.")
        check_room(~site.blocked, count)
        cells = np.argwhere(~site.blocked)
        every = min(interval, len(cells) // max(count, 1))
        if count * every * len(cells) > MOST_WORK:
            raise ValueError("That track is too long for so large a map. Use the sampler l-tbs.")
        places, heading = cells @ (1, 1j), np.exp(2j * np.pi * rng.random())
        visited = [int(rng.integers(len(cells)))]
        while len(visited) < count * every:
            offsets = places - places[visited[-1]]
            apart = np.abs(offsets)
            apart[visited] = np.inf
            near = np.flatnonzero(apart <= NEIGHBOURS * apart.min())
            heading *= np.exp(1j * rng.normal(0, TURN_RAD))
            ways = offsets[near] / apart[near]
            best = ((ways / heading).real + rng.normal(0, JITTER, len(near))).argmax()
            heading = heading if (ways[best] / heading).real > 0.5 else ways[best]
            visited.append(near[best])
        return cells[visited[::every][:count]]

    return sample
