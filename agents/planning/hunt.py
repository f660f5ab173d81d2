"""Flights for Hunt: the planner's search, and the bound that is told the transmitters."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from agents.planning.stop_search import StopSearch
from agents.planning.stops import Annealing, annealed
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, straight_to
from agents.routing.teamwork import territory
from uavradio_env import Draws
from uavradio_env.compiled.jit import inlined, kernel
from uavradio_env.envs.view import UavView
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.hunt import Hunt
from uavradio_env.objectives.objective import Objective

MOST_ORDERED = 6  # transmitters, whose every order the bound tries


class Gaps(NamedTuple):
    """The terms of Hunt's expected error, in float32, over the n places that are drawn."""

    chances: np.ndarray  # (n,): of a transmitter
    known_m: np.ndarray  # (n,): to the nearest reading so far, up to the cap
    apart_m: np.ndarray  # (places, n): from each place of the lattice


@inlined
def _expected_gap_m(terms: Gaps, stops: np.ndarray) -> float:
    gaps_m = terms.known_m.copy()
    for stop in stops:
        apart_m = terms.apart_m[stop]
        for at in range(len(gaps_m)):
            gaps_m[at] = apart_m[at] if apart_m[at] < gaps_m[at] else gaps_m[at]
    return np.dot(terms.chances, gaps_m)


@kernel
def _nearest_stops(terms: Gaps, search: Annealing) -> np.ndarray:
    return annealed(_expected_gap_m, terms, search)


@dataclass
class HuntSearch(StopSearch):
    """Anneals the stops that lie nearest to where transmitters are expected."""

    most_stops: int = 64
    needs_fields: ClassVar = False
    best_stops: ClassVar = staticmethod(_nearest_stops)

    def error_terms(  # type: ignore[override]
        self, survey: Survey, draws: Draws, truths: Draws, objective: Objective
    ) -> Gaps:
        """Each draw stands for a square, whose transmitter a reading there misses a little."""
        places, cap_m = draws.positions, getattr(objective, "cap_m", Hunt.cap_m)
        within = (0.4 * self.lattice.spacing) ** 2
        apart_m, read_m = (
            np.sqrt(cdist(cells, places, "sqeuclidean") + within) * survey.cell_m
            for cells in (self.lattice.cells, survey.cells)
        )
        chances = draws.weights * self._stakes[0][tuple(places.astype(int).T)]
        arrays = chances / chances.sum(), read_m.min(0, initial=cap_m), apart_m
        return Gaps._make(np.asarray(one, "f4", "C") for one in arrays)


class Tour(RouteFollower):
    """Told the transmitters, it reads the open cell that is nearest to each, by the shortest tour.

    No flight can do better than one on which the range pays for that tour. A UAV of a team visits
    those in its own territory.
    """

    def __init__(
        self, env: UavView, rng: np.random.Generator, transmitters: Callable[[], np.ndarray]
    ) -> None:
        super().__init__(env, rng)
        self._transmitters = transmitters

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        router = self.router(survey)
        moves = router.moves_from([survey.position])
        cells = np.argwhere(moves >= 0)
        cells = cells[cdist(self._transmitters()[:, :2], cells[:, -2:]).argmin(1)]
        is_read = (cells[:, None] == survey.cells).all(2).any(1)
        cells = cells[~is_read & territory(survey)[tuple(cells.T)] & (moves[tuple(cells.T)] > 0)]
        if not len(cells):
            return straight_to(np.array([survey.position]))
        cells = cells[moves[tuple(cells.T)].argsort()[:MOST_ORDERED]]
        apart = [one[tuple(cells.T)] for one in (*(router.moves_from([c]) for c in cells), moves)]
        order = min(
            itertools.permutations(range(len(cells))),
            key=lambda order: sum(apart[a][b] for a, b in itertools.pairwise((-1, *order))),
        )
        return straight_to(router.affordable(router.joining(cells[list(order[:1])])))
