"""Choosing a round trip that leaves the least unknown about a Gaussian field."""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

NUGGET = 0.05
MOST_STOPS = 200
DETOUR_SHARES = (0.01, 0.04, 0.15, 1.0)  # of the range: what a stop is taken to cost at the least


class Ignorance:
    """The field's covariance between `points`, given the readings at `earlier` points."""

    def __init__(self, points: np.ndarray, earlier: np.ndarray, length_m: float) -> None:
        self._points, self._earlier, self._length_m = points, earlier, length_m
        self.covariance = self.after(earlier[:0])

    def after(self, flown: np.ndarray) -> np.ndarray:
        """The same once there are readings at these points too."""
        known = np.concatenate([self._earlier, flown])
        reach = self._kernel(known, self._points)
        among = self._kernel(known, known) + NUGGET * np.eye(len(known))
        return self._kernel(self._points, self._points) - reach.T @ linalg.solve(among, reach)

    def _kernel(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.exp(cdist(one, other) / -self._length_m)


def tours(covariance: np.ndarray, metres: np.ndarray, range_m: float) -> list[list[int]]:
    """Several round trips from point 0, from ones that stay near to ones that reach far."""
    return [_grown(covariance.copy(), metres, range_m, share * range_m) for share in DETOUR_SHARES]


def _grown(covariance: np.ndarray, metres: np.ndarray, range_m: float, least_m: float) -> list[int]:
    """Adds the stop that explains most for its detour, for as long as one fits."""
    tour, stop = [0, 0], 0
    while len(tour) < MOST_STOPS:
        covariance -= np.outer(covariance[stop], covariance[stop]) / (
            covariance[stop, stop] + NUGGET
        )
        legs = metres[tour[:-1], tour[1:]]
        detours = metres[tour[:-1]] + metres[tour[1:]] - legs[:, None]
        cheapest = detours.min(0)
        gains = np.square(covariance).sum(0) / (covariance.diagonal() + NUGGET)
        worth = np.where(legs.sum() + cheapest <= range_m, gains / (cheapest + least_m), 0)
        worth[tour] = 0
        if not worth.any():
            break
        stop = int(worth.argmax())
        tour.insert(int(detours[:, stop].argmin()) + 1, stop)
        _untangle(tour, metres)
    return tour


def _untangle(tour: list[int], metres: np.ndarray) -> None:
    """2-opt: reverses a part of the tour for as long as that shortens it."""
    while True:
        starts, ends = tour[:-1], tour[1:]
        legs = metres[starts, ends]
        swapped = metres[np.ix_(starts, starts)] + metres[np.ix_(ends, ends)]
        savings = np.triu(legs[:, None] + legs - swapped, 2)
        first, last = np.unravel_index(savings.argmax(), savings.shape)
        if savings[first, last] < 1e-6:
            return
        tour[first + 1 : last + 1] = tour[last:first:-1]
