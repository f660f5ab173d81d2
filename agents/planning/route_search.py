"""The planner's search for many samples, which are spread evenly along a route."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from agents.planning.forecast import (
    CentralResidual,
    Forecast,
    ShadowResidual,
    central_field,
    forecast,
    tempered,
)
from agents.planning.lattice import lattice_of
from agents.planning.search import MOST_STOPS, SHORT_CUTS, anneal, covariances_of, walk
from agents.routing.plan import Plan, evenly_along
from agents.routing.routes import Router
from agents.routing.teamwork import territory
from uavradio_env import Draws
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.objective import Objective

# From a count: that many likely transmitters, and the ones that are taken for the true one
Drawing = Callable[[int], tuple[Draws, Draws]]


@dataclass
class RouteSearch:
    """Anneals the route whose samples explain most of the target's variance.

    Each plan begins from what the last one left unflown.

    Attributes:
        residual: The model of what the draws' fields miss. With None, no transmitter is drawn,
            and the whole signal is taken to be a `central_field`.
        first_edits, edits: How many routes are tried for the first plan, and for each later one.
        draws: How many likely transmitters stand for the posterior.
        replan_at: The planner's default.
    """

    residual: ShadowResidual | CentralResidual | None
    first_edits: int = 2000
    edits: int = 1000
    draws: int = 64
    replan_at: tuple[float, ...] = (0.15, 0.4, 0.65)
    needs_fields: ClassVar = True

    def begin(self, survey: Survey, rng_state: np.ndarray) -> None:
        """Start on a new flight."""
        self.lattice, self._rng_state = lattice_of(survey), rng_state
        self._corners = np.empty(0, np.int64)
        self._due = np.empty(0)  # the moves flown on reaching each corner

    def plan(self, survey: Survey, router: Router, draw: Drawing, objective: Objective) -> Plan:
        """The whole rest of the flight."""
        places = self.lattice.cells
        areas = self.lattice.areas * territory(survey)[tuple(places.T)]
        if self.residual is None:
            expected = Forecast.of_field(*central_field(places, survey.site), areas)
        else:
            draws, truths = map(tempered, draw(self.draws))
            read = survey.cells[:: math.ceil((len(survey.cells) + 1) / MOST_STOPS)]
            expected = forecast(
                draws, truths, objective, self.residual, survey.rules.noise_db, read, places, areas
            )
        return evenly_along(self.best_route(survey, router, expected), survey)

    def best_route(self, survey: Survey, router: Router, expected: Forecast) -> np.ndarray:
        """The cells of the best route, for a forecast at the lattice's places."""
        lattice, flown = self.lattice, survey.flown_m / survey.cell_m
        start, home = lattice.start_and_home(survey)
        short_cut = SHORT_CUTS[survey.has_momentum]
        flight = (start, home, short_cut * router.range_m / survey.cell_m)
        corners = self._corners = anneal(
            lattice.graph,
            flight,
            covariances_of(expected),
            min(survey.samples_left, MOST_STOPS),
            np.column_stack([lattice.cells[:, -2:] / lattice.spacing, lattice.heights]),
            lattice.reachable,
            self._corners[self._due > flown],
            self.edits if len(self._corners) else self.first_edits,
            self._rng_state,
        )
        self._due = flown + lattice.moves[[start, *corners[:-1]], corners].cumsum() / short_cut
        places, _ = walk(lattice.graph, flight, corners)
        # Between every third place, the corners and the climbs, the way may take short cuts.
        kept = np.isin(places, [*corners, places[-1]]) | (np.arange(len(places)) % 3 == 0)
        climbs = np.diff(lattice.heights[places]) != 0
        kept |= np.append(climbs, False) | np.append(False, climbs)
        return router.homeward(router.affordable(router.joining(lattice.cells[places[kept][1:]])))
