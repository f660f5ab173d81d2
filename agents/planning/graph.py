"""The shortest ways between places, on which every search flies."""

import numpy as np
from scipy import sparse

# [a, b]: the length of the shortest way from a to b, and [b, a]: the next place on that way
Graph = tuple[np.ndarray, np.ndarray]
Flight = tuple[int, int, float]  # the start, the home or a negative number, and the range


def graph_of(places: int, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> Graph:
    """The graph of so many places, from links that may be flown either way.

    Where several links join two places, the shortest counts.
    """
    shortest = np.full((places, places), np.inf)
    np.minimum.at(shortest, (starts, ends), lengths)
    links = sparse.csr_array(np.where(np.isfinite(shortest), shortest, 0))
    ways, next_hop = sparse.csgraph.dijkstra(links, directed=False, return_predecessors=True)
    return ways.astype(np.float32), next_hop.astype(np.int16)
