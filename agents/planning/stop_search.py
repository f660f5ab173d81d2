"""The planner's search for few samples on a map, where the place of each one counts.

A reading is one draw's field, cut off at the floor, plus a Gaussian residual that all draws share:
the unknown power, and shadowing. `agents.planning.stops` has the error that is minimised.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import special
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from agents.planning.forecast import at_cells, checked_target, levels_db, target_slopes
from agents.planning.lattice import lattice_of
from agents.planning.route_search import Drawing
from agents.planning.search import SHORT_CUTS
from agents.planning.stops import Annealing, ErrorTerms, best_stops
from agents.routing.plan import Plan, evenly_along
from agents.routing.routes import Router
from agents.routing.teamwork import territory
from rme_models.conditioning import Conditional
from rme_models.filter_net.draws import PRIORITY_NOISE
from rme_models.filter_net.squares import GRID
from rme_models.transmitters import priority_sample
from uavradio_env import Draws
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.objective import Objective

AIM = 0.72  # the middle of one of `filter-net`'s squares, of which four make one of the lattice's
HOMING_SHARE = 0.96  # of the range is planned if it must return, or the reserve would cost samples
TEAMMATES_STAKE = 0.05  # of a teammate's territory, against 1 more of the UAV's own

POWER_DB, SHADOWING_DB, SHADOWING_M, MODEL_ERROR_DB = 6.0, 3.0, 30.0, 1.5
FLOOR_WIDTH_DB = 3.0  # over which a reading stops holding any of the residual
SLOPE_STEP_DB = 0.01
RESIDUAL_TARGETS, MOST_READINGS = 128, 64


@dataclass
class StopSearch:
    """Anneals the stops whose readings best tell apart the draws that are costly to confuse.

    Attributes:
        draws: How many likely transmitters stand for the posterior.
        edits: How many sets of stops are tried for each plan, and twice as many for the first.
        range_penalty: Spending the whole range counts as this share more error.
        roughness_weight: The share of a field's local variance that counts as noise.
        detail_weight: The weight of the error that is too fine for the draws to show.
        near_m: A reading any nearer to the transmitter tells little more of that error.
        residual_weight: The weight of the residual's variance.
        replan_at: The planner's default. With None, each plan ends at its first stop.
        most_stops: Any further samples are spread along the way.
    """

    draws: int = 64
    edits: int = 900
    range_penalty: float = 0.1
    roughness_weight: float = 0.5
    detail_weight: float = 0.3
    near_m: float = 60.0
    residual_weight: float = 0.6
    replan_at: tuple[float, ...] | None = None
    most_stops: int = 16
    needs_fields: ClassVar = True
    best_stops: ClassVar[Any] = staticmethod(best_stops)

    def begin(self, survey: Survey, rng_state: np.ndarray) -> None:
        """Start on a new flight."""
        if survey.blocked.ndim == 3:
            raise ValueError("A StopSearch flies only maps. Give a volume a RouteSearch.")
        self.lattice, self._rng_state = lattice_of(survey, AIM), rng_state
        self._stops = np.empty(0, np.int64)
        self._stakes = TEAMMATES_STAKE + territory(survey)[None]
        squares = ((self.lattice.cells + 0.5) * GRID / max(survey.site.shape)).astype(int)
        self._priority_noise = PRIORITY_NOISE[squares @ (GRID, 1)]
        self._prior = _residual_covariance(self.lattice.cells, self.lattice.cells, survey.cell_m)

    def plan(self, survey: Survey, router: Router, draw: Drawing, objective: Objective) -> Plan:
        """The rest of the flight, or without `replan_at`, the way to its first stop."""
        lattice = self.lattice
        start, home = lattice.start_and_home(survey)
        moves = SHORT_CUTS[survey.has_momentum] if survey.home is None else HOMING_SHARE
        moves *= survey.reach_m / survey.cell_m
        count = math.ceil(survey.samples_left * min(self.most_stops / survey.rules.samples, 1))
        count = min(count, math.ceil(moves / lattice.spacing))
        search = Annealing(
            lattice.graph,
            (start, home, moves),
            lattice.cells / lattice.spacing,
            lattice.of_square,
            np.pad([start, *self._stops[1:]], (0, count), "edge")[1 : count + 1],
            self.range_penalty,
            self.edits if len(self._stops) else 2 * self.edits,
            self._rng_state,
        )
        terms = self.error_terms(survey, *draw(self.draws), objective)
        self._stops = self.best_stops(terms, search)
        cells = lattice.cells[self._stops]
        if self.replan_at is not None:
            route = router.homeward(router.affordable(router.joining(cells)))
            return _measuring_at(cells, route, survey.samples_left, survey)
        samples = round(survey.samples_left / count)
        # Enough range is kept to creep to a new cell for each sample that is left.
        router.range_m -= (survey.samples_left - samples) * survey.cell_m
        route = router.affordable(router.joining(cells[:1]))
        return _measuring_at(cells[:1], route, samples, survey)

    def error_terms(
        self, survey: Survey, draws: Draws, truths: Draws, objective: Objective
    ) -> ErrorTerms:
        """What the expected error is made of. `truths` must be the first of `draws`."""
        count = len(truths.weights)
        chances = truths.weights * at_cells(self._stakes, truths.positions, survey.site)[0]
        chances /= chances.sum()
        levels, covariance = self._conditioned(survey, draws)
        is_heard = special.expit(levels[:count] / FLOOR_WIDTH_DB)
        heard = np.sqrt(chances @ is_heard) + 1e-3  # the share of the residual that a reading holds
        roughness = self.roughness_weight * chances @ self._roughness(survey, truths)
        noise = (survey.rules.noise_db**2 + MODEL_ERROR_DB**2 + roughness) / heard**2

        target, slopes = self._target(survey, draws, levels, objective)
        losses = cdist(target, target[:count], "sqeuclidean") / 2
        # The residual matters where the target is steep. A sample of those places stands for all.
        stakes = self.residual_weight * chances @ np.square(slopes[:count] * is_heard)
        kept, stakes = priority_sample(stakes, RESIDUAL_TARGETS, self._priority_noise)
        variance = stakes @ (covariance.diagonal()[kept] + MODEL_ERROR_DB**2)
        rows = np.hstack([levels.clip(0).T / heard[:, None], covariance[:, kept] * np.sqrt(stakes)])

        def squared_m(cells: np.ndarray) -> np.ndarray:
            return cdist(cells, truths.positions, "sqeuclidean") * survey.cell_m**2

        mean_loss = draws.weights @ losses @ chances + 1e-9
        mean_squared_m = draws.weights @ squared_m(draws.positions) @ chances / 2 + 1e-9
        scale = mean_squared_m / mean_loss / self.detail_weight
        detail = scale / (squared_m(self.lattice.cells) + self.near_m**2)
        known_detail = (scale / (squared_m(survey.cells) + self.near_m**2)).sum(0)
        arrays = rows, covariance, noise, detail, known_detail, draws.weights, chances, losses
        return ErrorTerms._make([*(np.asarray(one, "f4", "C") for one in arrays), float(variance)])

    def _conditioned(self, survey: Survey, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's levels at the places with its kriged residuals, and their covariance."""
        levels = levels_db(draws, self.lattice.cells)
        if not len(survey.cells) or self.replan_at == ():
            return levels, self._prior
        every = math.ceil(len(survey.cells) / MOST_READINGS)
        cells, read_db = (
            survey.cells[::every],
            survey.values[::every] * np.ptp(survey.site.dbm_range),
        )
        heard = np.clip(read_db / (2 * FLOOR_WIDTH_DB), 0.1, 1)
        noise = (survey.rules.noise_db**2 + MODEL_ERROR_DB**2) / heard**2
        given = Conditional(_residual_covariance(cells, cells, survey.cell_m), noise)
        cross = given.whiten(_residual_covariance(cells, self.lattice.cells, survey.cell_m))
        residuals = read_db - levels_db(draws, cells).clip(0)
        kriged = given.whiten(residuals.T.astype(np.float32)).T @ cross
        return levels + kriged, self._prior - cross.T @ cross

    def _roughness(self, survey: Survey, draws: Draws) -> np.ndarray:
        """(draws, places): the local variance. At a shadow's edge, a field foretells little."""
        square = np.divide(survey.site.shape, draws.fields.shape[1:])
        here, *beside = (
            levels_db(draws, self.lattice.cells + square * step).clip(0)
            for step in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))
        )
        return np.square(beside - here).mean(0)

    def _target(
        self, survey: Survey, draws: Draws, levels: np.ndarray, objective: Objective
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's target as a row, and its (draws, places) slopes, given these levels.

        A field is weighted so that its row's squared length is the mean square over the map.
        """
        lattice = self.lattice
        squares = (lattice.cells // lattice.spacing).T
        fields = levels[:, lattice.of_square].astype(float)
        fields[:, *squares] = levels
        draws = replace(draws, fields=fields / np.ptp(survey.site.dbm_range), shades=None)
        if (target := checked_target(objective, draws)).ndim == 2:
            return target, np.zeros_like(levels)
        areas = lattice.areas * at_cells(self._stakes, lattice.cells, survey.site)[0]
        roots = np.sqrt(areas / areas.sum())
        slopes = target_slopes(objective, draws, SLOPE_STEP_DB)
        return target[:, *squares] * roots, slopes[:, *squares] * roots


def _residual_covariance(cells: np.ndarray, others: np.ndarray, cell_m: float) -> np.ndarray:
    apart_m = np.sqrt(cdist(cells, others, "sqeuclidean") * cell_m**2, dtype=np.float32)
    return POWER_DB**2 + SHADOWING_DB**2 * np.exp(apart_m / -SHADOWING_M)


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
