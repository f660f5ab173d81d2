"""`planner`, `coverage` and `oracle`: one search, which is given more or less to go on."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import gymnasium
import numpy as np
from scipy.optimize import linear_sum_assignment

from agents.planning.dense import DenseCoverage, DensePlanner
from agents.planning.forecast import Forecaster, Tuning
from agents.planning.hypotheses import Grid, Hypotheses
from agents.planning.lattice import Lattice, lattice_of
from agents.planning.search import NO_HOME, SHORT_CUTS
from agents.planning.stops import best_stops
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along
from rme_models import load_estimator
from rme_models.filter_net.estimator import FilterEstimator
from rme_models.filter_net.squares import GRID
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.rmse import FreeCellRmse
from uavradio_env.presets import PAPER

MOST_STOPS = 16  # any further samples are spread along the way
AIM = 0.72  # the middle of one of the filter's squares, of which four make one of the lattice's
HOMING = 0.96  # of the range is planned if it must return, or the reserve would cost it samples
MIDDLE, ANYWHERE = 0, 1  # the filter's priors


class Planner(RouteFollower):
    """It plans all of the remaining stops, flies to the first, and plans again."""

    tuning = Tuning()

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        super().__init__(env, rng)
        self._rng_state = new_rng_state(rng)
        self._lattice: Lattice | None = None

    def reset(self) -> None:
        super().reset()
        self._lattice = None

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        cells = self.stops(survey, len(survey.cells))
        samples = round(survey.samples_left / len(cells))
        router = self.router(survey)
        # Enough to creep to a new cell for each sample that is left
        router.range_m -= (survey.samples_left - samples) * survey.cell_m
        return _measuring_at(
            cells[:1], router.affordable(router.joining(cells[:1])), samples, survey
        )

    def stops(self, survey: Survey, heeded: int) -> np.ndarray:
        """The (n, 2) cells of the best stops, given the first so many readings."""
        is_first = self._lattice is None or not self._lattice.is_of(survey)
        if self._lattice is None or is_first:
            self._lattice, self._ahead = lattice_of(survey, AIM), np.empty(0, np.int64)
            self._grid = Grid(_filter().scene(survey.site).table, survey)
            objective = self.env.get_wrapper_attr("objective")
            self._forecaster = Forecaster(survey, self._lattice, self._grid, objective, self.tuning)
        lattice, readings = self._lattice, (survey.cells[:heeded], survey.values[:heeded])
        drawn = self.hypotheses(self._grid, self._chances(survey, *readings))
        start = int(lattice.nearest[survey.position])
        home = NO_HOME if survey.home is None else int(lattice.nearest[survey.home])
        moves = SHORT_CUTS[survey.has_momentum] if home == NO_HOME else HOMING
        moves *= survey.reach_m / survey.cell_m
        count = math.ceil(survey.samples_left * min(MOST_STOPS / survey.rules.samples, 1))
        count = min(count, math.ceil(moves / lattice.spacing))
        stops = best_stops(
            (lattice.moves, lattice.next_hop),
            (start, home, moves),
            self._forecaster.forecast(drawn, *readings),
            lattice.cells / lattice.spacing,
            lattice.of_square,
            np.pad([start, *self._ahead], (0, count), "edge")[1 : count + 1],
            self.tuning.thrift,
            self.tuning.edits * (1 + is_first),
            self._rng_state,
        )
        self._ahead = stops[1:]
        return lattice.cells[stops]

    def hypotheses(self, grid: Grid, chances: np.ndarray) -> Hypotheses:
        return grid.draw(chances, self.tuning.hypotheses)

    def _chances(self, survey: Survey, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        if not len(cells):
            is_papers = self.env.get_wrapper_attr("task") == PAPER
            return np.exp(self._grid.table.log_prior[MIDDLE if is_papers else ANYWHERE])
        chances = _filter().estimate(survey.site, cells, values).square_chances
        return np.pad(chances, [(0, GRID - side) for side in chances.shape]).ravel()


class Coverage(Planner):
    """It plans once, before any reading, and so can afford a longer search."""

    tuning = Tuning(160, 2500, thrift=0.0, roughness=0.8, nearness=2.0, near_m=40.0, residual=2.0)

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        cells, router = self.stops(survey, 0), self.router(survey)
        route = router.homeward(router.affordable(router.joining(cells)))
        return _measuring_at(cells, route, survey.samples_left, survey)


class Oracle(Planner):
    """Told the transmitter's place, it seeks the readings that would best convince the filter."""

    tuning = Tuning(64, 1500, thrift=0.03, roughness=2.0, nearness=0.03, residual=2.0)

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        rng: np.random.Generator,
        transmitters: Callable[[], np.ndarray],
    ) -> None:
        super().__init__(env, rng)
        self._transmitters = transmitters

    def hypotheses(self, grid: Grid, chances: np.ndarray) -> Hypotheses:
        return grid.draw_rivals(chances, self.tuning.hypotheses, self._transmitters()[0])


def planner(env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> RouteFollower:
    return (DensePlanner if _is_papers(env) else Planner)(env, rng)


def coverage(env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> RouteFollower:
    return (DenseCoverage if _is_papers(env) else Coverage)(env, rng)


def _is_papers(env: gymnasium.Env[Any, Any]) -> bool:
    task, objective = map(env.get_wrapper_attr, ("task", "objective"))
    return task == PAPER and isinstance(objective, FreeCellRmse)


@cache
def _filter() -> FilterEstimator:
    return cast(FilterEstimator, load_estimator("filter-net"))


def _measuring_at(cells: np.ndarray, route: np.ndarray, samples: int, survey: Survey) -> Plan:
    """A sample at each of these cells that the route reaches, and the others evenly along it."""
    cells = np.unique(cells, axis=0)
    is_at = (route[1:, None] == cells).all(2) & ~(survey.cells[:, None] == cells).all(2).any(0)
    wanted = np.sort([at.argmax() + 1 for at in is_at.T if at.any()]).astype(int)
    if len(wanted) == samples:
        return Plan(route, wanted)
    stops = evenly_along(route, survey, samples).stops
    moved, to = linear_sum_assignment(np.square(stops[:, None] - wanted))
    stops[moved] = wanted[to]
    return Plan(route, np.unique(stops))
