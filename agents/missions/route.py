"""The round trip whose readings would explain most of what the objective asks."""

import math

import numpy as np

from agents.missions.budget import Budget
from agents.missions.places import Places
from agents.missions.relief import Relief
from agents.missions.tour import DETOUR_SHARES, greedy_tour
from agents.planning.forecast import Forecast
from agents.planning.search import (
    MOST_CORNERS,
    MOST_STOPS,
    anneal,
    covariances_of,
    unexplained_variance,
    walk,
)
from uavradio_env.flight.rng import new_rng_state

EDITS = 10_000
MOST_SHARE = 0.9995  # of the budget. The rest covers the rounding of degrees


def best_route(places: Places, forecast: Forecast, budget: Budget, relief: Relief) -> np.ndarray:
    """(k, 3) metres from home. The best of some greedy tours is annealed."""
    metres, _ = graph = places.graph
    covariances = covariances_of(forecast._replace(cross=forecast.cross.astype(float)))

    def share_of(passed: np.ndarray) -> float:
        return budget.share(relief.above_home(places.route(passed)))

    def affordable(corners: np.ndarray) -> np.ndarray:
        """The places passed, until it is time to turn for home."""
        passed, flown_m = walk(graph, (0, 0, math.inf), corners)
        while (share := share_of(passed)) > MOST_SHARE and len(passed) > 1:
            passed, flown_m = walk(graph, (0, 0, flown_m[-1] * min(1 / share, 0.998)), corners)
        return passed

    def unexplained(passed: np.ndarray) -> float:
        return unexplained_variance(covariances, np.unique(passed))

    # The search's lengths are from place to place. A flight cuts their corners, and stops at turns.
    range_m = budget.level_m(places.points[0, 2])
    trial = greedy_tour(covariances, metres, range_m, DETOUR_SHARES[1])
    passed, flown_m = walk(graph, (0, 0, math.inf), trial)
    if len(passed) > 1:
        hop = budget.share(places.points[:1])
        range_m = flown_m[-1] * (1 - hop) / (share_of(passed) - hop)
    tours = (greedy_tour(covariances, metres, range_m, share) for share in DETOUR_SHARES)
    best = min(map(affordable, tours), key=unexplained)
    if 2 < len(corners := places.corners(best)[1:]) <= MOST_CORNERS:
        annealed = anneal(
            graph,
            (0, 0, float(range_m)),
            covariances,
            min(math.ceil(range_m / places.spacing_m), MOST_STOPS),
            np.column_stack([places.points[:, :2] / places.spacing_m, places.climbs_m]),
            np.arange(len(metres)),
            corners[:-1],
            EDITS,
            new_rng_state(np.random.default_rng(0)),
        )
        best = min(best, affordable(annealed), key=unexplained)
    if len(best) == 1:
        raise ValueError("The range or battery is too short to reach the area and come back.")
    return places.route(best)
