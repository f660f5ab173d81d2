"""`coverage` and `planner` on the paper's task, whose many samples are spread along a route."""

import math
from typing import Any, cast

import gymnasium
import numpy as np
from scipy.spatial.distance import cdist

from agents.planning.lattice import lattice_of
from agents.planning.search import MOST_STOPS, RouteSearch
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan, evenly_along
from rme_models import load_estimator
from rme_models.accurate.estimator import Accurate
from rme_models.accurate.hypothesis import PosteriorCovariance
from rme_models.conditioning import conditional_covariance
from uavradio_env.flight.survey import Survey

LENGTH = 0.4  # the correlation length, as a share of the map's side
NUGGET_SHARE = 0.1
MIDDLE_WIDTH = 0.4
BLIND_EDITS = 6000
# The shares of its samples after which it plans again. Early readings change the most.
REPLAN_AT = (0.06, 0.14, 0.24, 0.36, 0.5, 0.66, 0.84, 1.0)
DRAWS = 24
FIRST_EDITS, EDITS = 3000, 1500
EVEN_STD = 0.01  # the posterior std at which the inflation is as large as the posterior itself


class DenseCoverage(RouteFollower):
    """It knows the buildings and no reading, and takes the signal to vary most mid-map."""

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        search = RouteSearch(lattice_of(survey), self.rng)
        prior = prior_covariance(search.lattice.cells, survey.blocked.shape)
        route = search.best_route(survey, self.router(survey), prior, BLIND_EDITS)
        return evenly_along(route, survey)


class DensePlanner(RouteFollower):
    """It plans the rest of the flight on `accurate`'s posterior, flies a part, and plans again.

    While the transmitter is unlocated, the maps of its possible places differ most where a reading
    would tell them apart. Afterwards, what is left is the propagation model's error in shadow.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        super().__init__(env, rng)
        self._accurate = cast(Accurate, load_estimator("accurate"))
        self._search: RouteSearch | None = None

    def reset(self) -> None:
        super().reset()
        self._search = None

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        is_first = self._search is None or not self._search.lattice.is_of(survey)
        if self._search is None or is_first:
            self._search = RouteSearch(lattice_of(survey), self.rng)
        readings = (survey.blocked, survey.cells, survey.values)
        posterior = self._accurate.posterior_covariance(
            *readings, self._search.lattice.cells, DRAWS
        )
        posterior = _inflated(posterior, self._search.lattice.cells, survey)
        edits = FIRST_EDITS if is_first else EDITS
        route = self._search.best_route(survey, self.router(survey), posterior, edits)
        taken = survey.rules.samples - survey.samples_left
        due = [math.ceil(share * survey.rules.samples) - taken for share in REPLAN_AT]
        return evenly_along(route, survey).first(min(count for count in due if count > 0))


def prior_covariance(cells: np.ndarray, shape: tuple[int, ...]) -> PosteriorCovariance:
    """s(x) s(x') exp(-|x - x'| / LENGTH) at (n, 2) cells. s is a Gaussian bump, 1 mid-map."""
    points = (cells + 0.5 - np.divide(shape, 2)) / max(shape)
    std = np.exp(np.square(points).sum(1) / (-2 * MIDDLE_WIDTH**2))
    return PosteriorCovariance(
        np.exp(cdist(points, points) / -LENGTH) * np.outer(std, std), NUGGET_SHARE * std**2
    )


def _inflated(
    posterior: PosteriorCovariance, places: np.ndarray, survey: Survey
) -> PosteriorCovariance:
    """Adds v² / EVEN_STD² times `coverage`'s posterior covariance, for a mean variance v.

    A few draws differ even in faint, far corners, where readings would not tell them apart.
    Without this, the UAV lingers there.
    """
    taken = survey.cells[:: math.ceil((len(survey.cells) + 1) / MOST_STOPS)]
    prior = prior_covariance(np.concatenate([taken, places]), survey.blocked.shape)
    variance = posterior.covariance.diagonal().mean()
    size = variance * (variance / EVEN_STD**2)
    left = conditional_covariance(prior.covariance, prior.nugget[: len(taken)])
    return PosteriorCovariance(
        posterior.covariance + size * left, posterior.nugget + size * prior.nugget[len(taken) :]
    )
