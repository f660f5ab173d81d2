"""`planner`, `coverage` and `oracle`: one planner, which is given more or less to go on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from agents.flight_belief import FlightBelief
from agents.planning.forecast import CentralResidual, ShadowResidual
from agents.planning.hunt import HuntSearch, Tour
from agents.planning.route_search import RouteSearch
from agents.planning.stop_search import StopSearch
from agents.routing.follower import RouteFollower
from agents.routing.plan import Plan
from agents.task import estimator_from
from rme_models.registry import OPEN_FIELD, shipped
from rme_models.volume_net.scene import USUAL_POWER_DBM
from uavradio_env import Draws, Estimate, simulate_volume
from uavradio_env.arguments import checks
from uavradio_env.envs.view import UavView
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.flight.rng import new_rng_state
from uavradio_env.flight.survey import Survey
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import MEASURED, PAPER, VOLUME

Search = RouteSearch | StopSearch

# By agent and by `UavView.problem`. The settings were chosen on training and validation maps.
SEARCHES: dict[str, dict[str, Search]] = {
    "planner": {
        "paper": RouteSearch(CentralResidual(), first_edits=6000),
        "map": StopSearch(),
        "volume": RouteSearch(ShadowResidual()),
        "hunt": HuntSearch(edits=4000),
    },
    "coverage": {
        "paper": RouteSearch(None, first_edits=6000),
        "map": StopSearch(
            draws=160,
            edits=2500,
            range_penalty=0.0,
            roughness_weight=0.8,
            detail_weight=2.0,
            near_m=40.0,
            residual_weight=2.0,
        ),
        "volume": RouteSearch(ShadowResidual(), first_edits=4000),
        "hunt": HuntSearch(edits=60_000, range_penalty=0.0),
    },
}
ORACLES_SEARCH = StopSearch(
    edits=1500, range_penalty=0.03, roughness_weight=2.0, detail_weight=0.03, residual_weight=2.0
)
IMAGINED_READINGS, IMAGINED_DRAWS = 64, 4  # of an oracle in a volume


class Planner(RouteFollower):
    """Plans the rest of the flight on likely transmitters, flies a part, and plans again.

    Args:
        env: What the UAV knows.
        rng: The source of the search's random numbers.
        estimator: Any whose estimates can `draw`, as an object, a name or "module:Class". By
            default it is the environment's if that can draw, and else `filter-net` or `volume-net`.
        objective: The readings should explain its `target`. By default it is the environment's.
        search: A `StopSearch` for few samples on a map, or a `RouteSearch` for many. By default it
            is the one that was tuned for the environment.
        replan_at: The shares of the samples after which it plans again, by default the search's.
            With none at all, it plans once and heeds no reading.
    """

    env: UavView

    def __init__(
        self,
        env: UavView,
        rng: np.random.Generator,
        estimator: Any = None,
        objective: Any = None,
        search: Search | None = None,
        replan_at: float | Sequence[float] | None = None,
    ) -> None:
        super().__init__(env, rng)
        self.objective = env.objective if objective is None else make_objective(objective)
        self.search = replace(search or SEARCHES["planner"][env.problem])
        if replan_at is not None:
            shares = np.ravel(replan_at).tolist()
            self.search.replan_at = tuple(checks.number("replan_at", one, 0, 1) for one in shares)
        self._is_blind = self.search.replan_at == ()
        self._reads_environment = estimator is None and not self._is_blind
        estimator = estimator_from(estimator) if isinstance(estimator, str) else estimator
        self._belief = FlightBelief(estimator or _shipped_filter(env))
        # A filter knows only its own physics, which no measured map follows.
        self._measured_belief = FlightBelief(estimator or OPEN_FIELD)
        self._rng_state = new_rng_state(rng)
        self._has_begun = False

    def reset(self) -> None:
        super().reset()
        self._has_begun = False

    def plan(self, survey: Survey, observation: dict[str, np.ndarray]) -> Plan:
        if not (self._has_begun and self.search.lattice.is_of(survey)):
            self.search.begin(survey, self._rng_state)
            self._has_begun = True
        draw = partial(self.likely_transmitters, survey)
        plan = self.search.plan(survey, self.router(survey), draw, self.objective)
        taken = len(survey.cells) // survey.rules.uavs
        samples = taken + survey.samples_left
        due = [math.ceil(share * samples) - taken for share in self.search.replan_at or ()]
        until = min((count for count in due if count > 0), default=len(plan.stops))
        return Plan(plan.route, plan.stops[:until])

    def likely_transmitters(self, survey: Survey, count: int) -> tuple[Draws, Draws]:
        """About `count` draws, and those of them that may be the true one, which is all."""
        draws = self._draw(survey, count)
        return draws, draws

    def _draw(self, survey: Survey, count: int, **options: Any) -> Draws:
        if self._is_blind:
            survey = replace(survey, cells=survey.cells[:0], values=survey.values[:0])
        estimate = self.env.estimate if self._reads_environment else None
        if not self.search.needs_fields:
            return self._likely_places(survey, estimate)
        if estimate is None or not estimate.can_draw:
            is_measured = survey.site.readable is not None
            estimate = (self._measured_belief if is_measured else self._belief).estimate(survey)
        # Before any reading, the task says more of the transmitter's place than an estimator knows.
        placement = "middle" if self.env.task == PAPER else "anywhere"
        if not len(survey.cells) and placement in getattr(estimate.posterior, "placements", ()):
            options["placement"] = placement
        return estimate.draw(count, **options)

    def _likely_places(self, survey: Survey, estimate: Estimate | None) -> Draws:
        """Every place of the lattice, with its square's chance of a transmitter, and no fields."""
        lattice = self.search.lattice
        weights = lattice.areas.astype(float)
        if len(survey.cells):
            if estimate is None or estimate.transmitter_chances is None:
                estimate = self._belief.estimate(survey)
            around = ndimage.uniform_filter(estimate.transmitter_chances, lattice.spacing)
            weights *= around[tuple(lattice.cells.T)].clip(1e-12)
        return Draws(lattice.cells, weights / weights.sum(), np.empty((len(weights), 0, 0)))


def coverage(env: UavView, rng: np.random.Generator) -> Planner:
    """A planner that plans once, before any reading, and so can afford a longer search."""
    return Planner(env, rng, search=SEARCHES["coverage"][env.problem], replan_at=())


class Oracle(Planner):
    """Told the transmitter's place, it seeks the readings that would best convince the filter."""

    def __init__(
        self, env: UavView, rng: np.random.Generator, transmitters: Callable[[], np.ndarray]
    ) -> None:
        search = None if env.task in (VOLUME, MEASURED) else ORACLES_SEARCH
        super().__init__(env, rng, search=search)
        self._transmitters, self._reads_environment = transmitters, False

    def likely_transmitters(self, survey: Survey, count: int) -> tuple[Draws, Draws]:
        """On a map, the true transmitter is the first draw. In a volume, it is what the filter
        would make of the model's field if it could read that everywhere.
        """
        if survey.site.readable is not None:
            told = replace(survey.site, known_transmitters=self._transmitters())
            return super().likely_transmitters(replace(survey, site=told), count)
        site, transmitter = survey.site, self._transmitters()[0]
        if site.altitudes_m is None:
            draws = self._draw(survey, count, near=transmitter)
            return draws, Draws(draws.positions[:1], np.ones(1), draws.fields[:1], site=site)
        cells = self.rng.choice(np.argwhere(~site.blocked), IMAGINED_READINGS)
        gains_db = simulate_volume(site, transmitter)[tuple(cells.T)]
        values = np.interp(USUAL_POWER_DBM + gains_db, site.dbm_range, (0, 1))
        imagined = _shipped_filter(self.env).estimate(site, cells, values)
        return self._draw(survey, count), imagined.draw(IMAGINED_DRAWS)


def oracle(
    env: UavView, rng: np.random.Generator, transmitters: Callable[[], np.ndarray]
) -> RouteFollower:
    """The flight that is told the transmitters."""
    return (Tour if env.objective.has_flight_error else Oracle)(env, rng, transmitters)


def _shipped_filter(env: UavView) -> SiteEstimator:
    if env.problem == "hunt":  # only this one expects several transmitters
        return shipped("family-net", "cpu")
    return shipped("volume-net" if env.task == VOLUME else "filter-net", "cpu")
