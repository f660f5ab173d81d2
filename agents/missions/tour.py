"""Greedy insertion of the stops that explain most of the targets' variance.

It gives the annealing of `agents.planning.search` its start. It also serves for flights that pass
over an area many times, which have more corners than that search takes.
"""

import numpy as np

from agents.planning.search import Covariances

MOST_STOPS = 200
DETOUR_SHARES = (0.01, 0.04, 0.15, 1.0)  # of the range: what a stop is taken to cost at the least


def greedy_tour(
    covariances: Covariances, metres: np.ndarray, range_m: float, detour_share: float
) -> np.ndarray:
    """The stops of a round trip from place 0, which is the last of them.

    Each step adds the stop with the most gain per metre of detour.
    """
    covariance, nugget, weighted, _ = covariances
    variances, squares = covariance.diagonal().copy(), weighted.diagonal().copy()
    # After k stops the covariance is C − UᵀU, and X Xᵀ is `weighted` − UᵀV − VᵀU.
    u, v = np.zeros((2, MOST_STOPS, len(metres)))
    tour, stop = [0, 0], 0
    for k in range(MOST_STOPS):
        root = np.sqrt(variances[stop] + nugget[stop])
        shared = (weighted[stop] - u[:k, stop] @ v[:k] - v[:k, stop] @ u[:k]) / root
        u[k] = (covariance[stop] - u[:k, stop] @ u[:k]) / root
        v[k] = shared - u[k] * shared[stop] / (2 * root)
        variances, squares = variances - u[k] ** 2, squares - 2 * u[k] * v[k]

        legs = metres[tour[:-1], tour[1:]]
        detours = metres[tour[:-1]] + metres[tour[1:]] - legs[:, None]
        cheapest = detours.min(0)
        gains = np.maximum(squares, 1e-30) / (variances + nugget)
        utility = gains / (cheapest + detour_share * range_m) * (legs.sum() + cheapest <= range_m)
        utility[tour] = 0
        if not utility.any():
            break
        stop = int(utility.argmax())
        tour.insert(int(detours[:, stop].argmin()) + 1, stop)
        _two_opt(tour, metres)
    return np.array(tour[1:])


def _two_opt(tour: list[int], metres: np.ndarray) -> None:
    """Reverses a part of the tour for as long as that shortens it."""
    while True:
        starts, ends = tour[:-1], tour[1:]
        legs = metres[starts, ends]
        swapped = metres[np.ix_(starts, starts)] + metres[np.ix_(ends, ends)]
        savings = np.triu(legs[:, None] + legs - swapped, 2)
        first, last = np.unravel_index(savings.argmax(), savings.shape)
        if savings[first, last] < 1e-6:
            return
        tour[first + 1 : last + 1] = tour[last:first:-1]
