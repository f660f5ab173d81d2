"""The loop of fieldwork on simulated sites: a log, a plan, a second log, and the map again.

Every flight keeps the same limits and the same range, and is read back from its CSV file.
"""

import itertools
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import KDTree

from agents.missions.airspace import Airspace
from agents.missions.budget import Budget, length_m
from agents.missions.grounds import Grounds
from agents.missions.limits import Limits
from agents.missions.mast import clear_of, located
from agents.missions.places import joined
from agents.missions.planning import checked_plan, plan_flight
from agents.missions.route import MOST_SHARE
from rme_models import load_estimator, metrics
from rme_models.comparison.scores import value_and_interval
from rme_models.comparison.summary import written
from rme_models.fieldwork.placing import place_logs, placed_alike
from uavradio_env import Estimate, open_maps, read_log
from uavradio_env.estimation.fields import stretched
from uavradio_env.fieldwork.example import HOME, SimulatedSite
from uavradio_env.fieldwork.logs.flight_log import FlightLog
from uavradio_env.objectives.registry import make_objective

HEIGHTS_M, BUDGET = (30.0, 45.0, 70.0), Budget(range_m=1500, reserve=0)
OBJECTIVES = {"map": "map", "locate": "locate", "outage": "outage,threshold_dbm=-80"}
UNITS = {"map": (100, "dB"), "locate": (1, "m"), "outage": (100, "%"), "length": (1, "m")}
# The heights of each lawnmower's lanes, in turn: the two best of five on validation sites
MOWERS = {"45 m": (45.0,), "30 and 45 m": (30.0, 45.0)}
LANE_STEP_M = 30  # between the points that pull a route back to its lane after a detour

Errors = dict[str, dict[str, float]]  # by flight and objective


def loop_rows(sites: int) -> Iterator[tuple[str, ...]]:
    volumes = open_maps("city", "test", altitudes_m=HEIGHTS_M, maps_per_layout=1)
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    kept_clear = 0
    for index in range(sites):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            loop = Loop(SimulatedSite(volumes[index]), Path(folder))
            kept_clear += bool(loop.grounds.masts)
            for flight, own in loop.errors().items():
                for objective, error in own.items():
                    errors[objective][flight].append(error)
    yield from _rows(errors)
    yield "sites with room to keep clear of the transmitter", f"{kept_clear} of {sites}", ""


def _rows(errors: dict[str, dict[str, list[float]]]) -> Iterator[tuple[str, ...]]:
    """The lawnmower to beat is the one that turned out best on these sites."""
    for objective, by_flight in errors.items():
        sites = [str(index) for index in range(len(by_flight["plan"]))]
        means = {name: metrics.bootstrapped_mean(one, sites) for name, one in by_flight.items()}
        best = min((one for one in means if "lawnmower" in one), key=lambda one: means[one][0])
        scale, unit = UNITS[objective]
        for name, mean in means.items():
            change = written(value_and_interval(mean / means[best] - 1), "+.1%")
            said = "the best lawnmower" if name == best else change
            said = "" if objective == "length" else said
            median = scale * np.median(by_flight[name])
            yield f"{objective}: {name}", f"{scale * mean[0]:.2f} {unit}, median {median:.1f}", said


class Loop:
    """The first flight is a lawnmower at the greatest height, and the others' lanes cross its."""

    def __init__(self, site: SimulatedSite, folder: Path) -> None:
        self.site, self._folder = site, folder
        self._estimator = load_estimator("accurate")
        for name, text in site.files().items():
            (folder / name).write_text(text)
        files = folder / "area.geojson", folder / "buildings.geojson"
        self.grounds = Grounds(files[0], HOME, HEIGHTS_M, files[1], None, Limits(flat_ground=True))
        self._first = site.log(lawnmower(self.grounds, HEIGHTS_M[-1:], 0), seed=0)
        self.first = self._log("")
        with suppress(ValueError):  # where `plan` asks for the mast, the answer is that it has none
            self.grounds = clear_of(located(self.first, self.grounds), self.grounds)
        self._survey = place_logs(self.first, self.grounds.shapes, heights_m=HEIGHTS_M)

    def errors(self) -> Errors:
        grounds, errors = self.grounds, {"no second flight": self.scored(None)}
        for name, heights_m in MOWERS.items():
            route = lawnmower(grounds, heights_m, axis=1)
            errors[f"lawnmower at {name}"] = self.scored(route)
        route = plan_flight(grounds, BUDGET, replace(self.first, is_dbm=False)).route
        errors["plan, from the places alone"] = self.scored(route)
        errors["plan"] = {}
        for name, objective in OBJECTIVES.items():
            own = self.scored(plan_flight(grounds, BUDGET, self.first, objective, False).route)
            errors["plan"].setdefault("length", own["length"])
            errors["plan"][name] = own[name]
        return errors

    def scored(self, route: np.ndarray | None) -> dict[str, float]:
        """The errors of the estimate from the first flight and this one, on the truth's cells."""
        more = "" if route is None else self.site.log(route, seed=1).partition("\n")[2]
        survey = placed_alike(self._survey, self._log(more))
        estimator = self._estimator.for_site(survey.site)
        estimate = estimator.from_samples(survey.site, *survey.samples())
        truth, grid, other = self.site.truth, self.site.grid, survey.grid
        rows, cols = other.cells(grid.points(np.argwhere(np.ones(grid.shape)))).T
        low, high = survey.site.dbm_range
        dbm = low + (high - low) * stretched(estimate.field, survey.site.shape)[:, rows, cols]
        found = Estimate(np.interp(dbm, truth.dbm_range, (0, 1)).reshape(truth.shape))
        row, col, height_m = estimate.transmitter
        place = other.points(np.array([[row, col]]))
        found.transmitter = (*grid.places(place)[0], height_m)
        errors = {name: make_objective(one)(found, truth) for name, one in OBJECTIVES.items()}
        return errors | {"length": 0 if route is None else length_m(route)}

    def _log(self, more: str) -> FlightLog:
        (path := self._folder / "flight.csv").write_text(self._first + more)
        return read_log(path)


def lawnmower(grounds: Grounds, heights_m: Sequence[float], axis: int) -> np.ndarray:
    """Evenly spaced lanes along this axis, as long as the range pays for.

    Of the numbers of lanes, it takes the one that passes nearest to the area on average. It goes
    round or over what is in the way.
    """
    airspace = Airspace(grounds.regions, HEIGHTS_M, BUDGET.vertical_cost)
    leg, low, high = cache(airspace.leg), *np.reshape(grounds.inner.bounds, (2, 2))
    middle, half = (low + high) / 2, (high - low) / 2 * np.where(low + high > 0, 1, -1)
    is_reached = np.isfinite(airspace.from_home_m)
    nodes = {
        height_m: np.flatnonzero(is_reached & (airspace.heights_m[airspace.layers] == height_m))
        for height_m in heights_m
    }
    trees = {height_m: KDTree(airspace.nodes[some]) for height_m, some in nodes.items()}

    def mown(lanes: int, way: int, share: float) -> np.ndarray:
        along = np.unique(np.arange(-1, 1.1, LANE_STEP_M / abs(half[axis])).clip(-share, share))
        stops = []
        for lane, across in enumerate(np.linspace(-1, 1, 2 * lanes + 1)[1::2]):
            height_m = heights_m[lane * len(heights_m) // lanes]
            unit = np.column_stack([along[:: way * (-1) ** lane], np.full(len(along), across)])
            apart_m, found = trees[height_m].query(middle + half * unit[:, :: 1 - 2 * axis])
            stops += nodes[height_m][found[apart_m < LANE_STEP_M / 2]].tolist()
        return joined(leg, stops or [0])

    def longest(lanes: int, way: int) -> np.ndarray:
        share = 0.0
        for step in 0.5 ** np.arange(1, 8):
            share += step * (BUDGET.share(mown(lanes, way, share + step)) < MOST_SHARE)
        return mown(lanes, way, share)

    def gap_m(route: np.ndarray) -> float:
        return shapely.distance(shapely.LineString([(0, 0), *route[:, :2]]), ground).mean()

    ground = shapely.points(middle + half * np.mgrid[-1:1:16j, -1:1:16j].reshape(2, -1).T)
    routes = itertools.starmap(longest, itertools.product(range(len(heights_m), 5), (1, -1)))
    route = min((one for one in routes if BUDGET.share(one) < MOST_SHARE), key=gap_m)
    return checked_plan(grounds, BUDGET, route).route
