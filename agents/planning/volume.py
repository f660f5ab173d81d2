"""`planner`, `coverage` and `oracle` in a volume. Their samples are spread along a searched route.

Readings, in dB, are taken to vary in two ways: as the fields of `volume-net`'s likely transmitters
disagree, and by the model's own error. That is a Gaussian process with the covariance

    a(x) a(x') ((1 - broad) exp(-d / length) + broad exp(-d / (4 length)))

where a is small in sight of the transmitter, large in its shadows, and 0 below the floor.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from agents.planning.lattice import lattice_of
from agents.planning.search import MOST_STOPS, RouteSearch
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along
from rme_models.accurate.hypothesis import PosteriorCovariance
from rme_models.conditioning import conditional_covariance
from rme_models.registry import shipped
from rme_models.volume_net.scene import USUAL_POWER_DBM
from uavradio_env import Draws, Estimate, Site, simulate_volume
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.locate import Locate
from uavradio_env.objectives.objective import Objective
from uavradio_env.objectives.outage import Outage

DRAWS_A_SIDE, TEMPERING = 8, 0.5
EDGE_DB = 4.0  # how soft the floor and an outage's threshold are taken to be
IN_SHADOW = 0.3  # the shade beyond which the model's error grows no further
LEAST_DB = 0.5  # of a reading's noise
CLEAR_STAKE = 0.05  # of a place far from an outage's threshold, against 0.25 more on it
IMAGINED = 64
RAY_RAD, RAY_M, NEAREST_M = 0.125, 500.0, 10.0  # over which an error lasts, across and along rays

Readings = tuple[np.ndarray, np.ndarray]  # cells and values


class Tuning(NamedTuple):
    plans_at: tuple[float, ...] = (0.15, 0.4, 0.65)  # shares of its samples
    edits: int = 1000  # for each plan
    first_edits: int = 2000
    sight_db: float = 2.0
    shade_db: float = 9.0
    length_m: float = 50.0
    stretch: float = 10.0  # of heights, in the distance d
    broad: float = 0.45
    speckle: float = 0.5  # the variance that a reading shares with no other, over a²
    along_rays: float = 0.0  # the share of the correlation that follows the transmitter's rays


class Planner(RouteFollower):
    """It plans the rest of the flight, flies a part, and plans again."""

    tuning = Tuning()

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        super().__init__(env, rng)
        self._search: RouteSearch | None = None

    def reset(self) -> None:
        super().reset()
        self._search = None

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        edits = self.tuning.edits
        if self._search is None or not self._search.lattice.is_of(survey):
            self._search, edits = RouteSearch(lattice_of(survey), self.rng), self.tuning.first_edits
        drawn = likely_transmitters(survey.site, *self.heeded(survey))
        posterior, targets = forecast(
            survey.site,
            survey.cells[:: math.ceil((len(survey.cells) + 1) / MOST_STOPS)],
            (self._search.lattice.cells, self._search.areas(survey)),
            (drawn, self.truths(survey, drawn)),
            self.env.get_wrapper_attr("objective"),
            survey.rules.noise_db,
            self.tuning,
        )
        route = self._search.best_route(survey, self.router(survey), posterior, edits, targets)
        taken = len(survey.cells) // survey.rules.uavs
        due = [math.ceil(at * (taken + survey.samples_left)) - taken for at in self.tuning.plans_at]
        plan = evenly_along(route, survey)
        return plan.first(min((count for count in due if count > 0), default=len(plan.stops)))

    def heeded(self, survey: Survey) -> Readings:
        return survey.cells, survey.values

    def truths(self, survey: Survey, drawn: Draws) -> Draws:
        """Those that it takes for the true transmitter."""
        return drawn


class Coverage(Planner):
    """It plans once, with the transmitter anywhere."""

    tuning = Tuning(plans_at=(), first_edits=4000)

    def heeded(self, survey: Survey) -> Readings:
        return survey.cells[:0], survey.values[:0]


class Oracle(Planner):
    """Told the transmitter, it seeks the readings that would best set its field apart."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        rng: np.random.Generator,
        transmitters: Callable[[], np.ndarray],
    ) -> None:
        super().__init__(env, rng)
        self._transmitters = transmitters

    def truths(self, survey: Survey, drawn: Draws) -> Draws:
        """What the estimator would make of the model's field, if it could read it everywhere."""
        cells = self.rng.choice(np.argwhere(~survey.blocked), IMAGINED)
        gains_db = simulate_volume(survey.site, self._transmitters()[0])[tuple(cells.T)]
        values = np.interp(USUAL_POWER_DBM + gains_db, survey.site.dbm_range, (0, 1))
        return likely_transmitters(survey.site, cells, values, 2)


def likely_transmitters(
    site: Site, cells: np.ndarray, values: np.ndarray, side: int = DRAWS_A_SIDE
) -> Draws:
    estimator: Any = shipped("volume-net", "cpu")
    return drawn_from(estimator.estimate(site, cells, values), side)


def drawn_from(estimate: Estimate, side: int = DRAWS_A_SIDE, tempering: float = TEMPERING) -> Draws:
    """Their weights are tempered, so that even a sure transmitter has rivals."""
    drawn = estimate.draw(side**2)
    return replace(drawn, weights=(weights := drawn.weights**tempering) / weights.sum())


def forecast(
    site: Site,
    taken: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    transmitters: tuple[Draws, Draws],
    objective: Objective,
    noise_db: float,
    tuning: Tuning,
) -> tuple[PosteriorCovariance, tuple[np.ndarray, float]]:
    """The covariance of readings at the places, and the objective's targets for `anneal`.

    Args:
        taken: The (n, 3) cells that have been read.
        places: Their (m, 3) cells, and the area that each stands for.
        transmitters: The likely ones, and those that are taken for the true one.
    """
    (floor_dbm, top_dbm), (drawn, truths) = site.dbm_range, transmitters
    cells, known = np.concatenate([taken, places[0]]), len(taken)
    squares = ((cells + 0.5) * drawn.fields.shape[1:] / site.shape).astype(int).T
    levels, true = (one.fields[:, *squares] * (top_dbm - floor_dbm) for one in (drawn, truths))

    assert truths.shades is not None
    errors_db = np.interp(
        truths.shades[:, *squares], (0, IN_SHADOW), (tuning.sight_db, tuning.shade_db)
    )
    variance = truths.weights @ (special.expit(true / EDGE_DB) * errors_db**2)
    noise = tuning.speckle * variance + noise_db**2 + LEAST_DB**2
    correlation = _correlation(site, cells, tuning)
    if tuning.along_rays:
        rays = _ray_correlation(site, cells, truths.weights @ truths.positions)
        correlation += tuning.along_rays * (rays - correlation)
    prior = correlation * np.outer(*[np.sqrt(variance)] * 2)
    covariance = conditional_covariance(prior, noise[:known])

    levels, true = levels[:, known:].clip(0), true[:, known:].clip(0)
    spread = (roots := np.sqrt(drawn.weights[:, None])) * (levels - truths.weights @ true)
    covariance += spread.T @ spread
    # A few readings tell a few draws apart, but not the many transmitters that they stand for.
    posterior = PosteriorCovariance(covariance, noise[known:] + np.square(spread).sum(0))
    if isinstance(objective, Locate):
        misses = drawn.positions - truths.weights @ truths.positions
        misses_m = roots * misses * (site.cell_m, site.cell_m, 1)
        return posterior, (spread.T @ misses_m, float(np.square(misses_m).sum()))
    stakes = places[1].astype(float)
    if isinstance(objective, Outage):
        above = special.expit((true + floor_dbm - objective.threshold_on(site)) / EDGE_DB)
        stakes *= truths.weights @ (above * (1 - above)) + CLEAR_STAKE
    cross = (covariance * np.sqrt(stakes)).astype(np.float32)
    return posterior, (cross, covariance.diagonal() @ stakes)


def _correlation(site: Site, cells: np.ndarray, tuning: Tuning) -> np.ndarray:
    assert site.altitudes_m is not None
    heights_m, broad = site.altitudes_m[cells[:, 0]], tuning.broad
    points_m = np.column_stack([cells[:, 1:] * site.cell_m, heights_m * tuning.stretch])
    far = np.exp(cdist(points_m, points_m).astype(np.float32) / (-4 * tuning.length_m))
    return (1 - broad) * np.square(far * far) + broad * far


def _ray_correlation(site: Site, cells: np.ndarray, transmitter: np.ndarray) -> np.ndarray:
    """A roof that is misjudged spoils the whole shadow behind it, so dense readings should cross
    the rays rather than follow them.
    """
    assert site.altitudes_m is not None
    points = np.column_stack([cells[:, 1:], site.altitudes_m[cells[:, 0]]])
    offsets_m = (points - transmitter) * (site.cell_m, site.cell_m, 1)
    away_m = np.linalg.norm(offsets_m, axis=1, keepdims=True) + NEAREST_M
    polar = np.column_stack([offsets_m / away_m / RAY_RAD, away_m / RAY_M])
    return np.exp(-cdist(polar, polar).astype(np.float32))
