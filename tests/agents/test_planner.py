import dataclasses

import numpy as np
import pytest
from scipy import special
from scipy.spatial.distance import cdist

from agents import make_agent
from agents.flight_belief import FlightBelief
from agents.planning import stops
from agents.task import make_env
from rme_models import load_estimator
from rme_models.filter_net.estimator import FilterBelief
from rme_models.transmitters import priority_sample
from tests.helpers import ROOT, assert_same
from uavradio_env import Draws, Estimate, RadioMap, open_maps
from uavradio_env.compiled.jit import OUR_PACKAGES
from uavradio_env.objectives.objective import Objective
from uavradio_env.rollouts import record_episode

NAMES = ("planner", "coverage", "oracle")


@pytest.fixture(scope="module")
def maps():
    options = {"placement": "anywhere", "power_std_db": 6, "shadowing_db": 2}
    return list(open_maps("urban", "train", layouts=1, maps_per_layout=8, **options))


def flown(name, maps, seed=0, options=None, **arguments):
    usual = {"task": "locate", "samples": 6, "range_m": 300, "estimator": None}
    env = make_env(maps=maps, observation="vector", **usual | arguments)
    return record_episode(env, make_agent(name, env, seed), seed, options)


def test_the_expected_error_is_its_formula():
    rng = np.random.default_rng(0)
    points, at = rng.random((30, 2)), rng.permutation(30)[:5]
    shapes = (30, 16), 30, (30, 4), 4, 9, 4, (4, 9)
    rows, noise, nearness, near, weights, truths, losses = map(rng.random, shapes)
    covariance = np.exp(-cdist(points, points))
    among = covariance[np.ix_(at, at)] + np.diag(noise[at])
    white = np.linalg.solve(np.linalg.cholesky(among), rows[at]).T
    shares = weights / (1 + cdist(white[:4], white[:9], "sqeuclidean") / stops.SOFTNESS) ** 3
    left = 20 - np.square(white[9:]).sum() + 1 / (near + nearness[at].sum(0))
    expected = truths @ np.sqrt((shares * losses).sum(1) / shares.sum(1) + left)
    arrays = rows, covariance, noise, nearness, near, weights, truths, losses.T
    terms = stops.ErrorTerms(*(one.astype("f4", "C") for one in arrays), 20.0)
    assert stops.expected_error(terms, at) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("shape", [(128, 128), (64, 128)])
def test_open_ground_is_as_quiet_at_its_edges_as_inside(shape):
    env = make_env(maps=RadioMap(np.full(shape, 0.5)), task="locate", estimator=None)
    env.reset(seed=0)
    planner, survey = make_agent("planner", env, 0), env.unwrapped.survey
    planner.plan(survey, {})
    drawn, places = planner.likely_transmitters(survey, 64), planner.search.lattice.cells
    noise = planner.search.error_terms(survey, *drawn, planner.objective).noise
    is_last = (places == places.max(0)).any(1)
    assert noise[is_last].mean() < 1.1 * noise[~is_last].mean()


def test_no_kernel_may_reorder_its_arithmetic():
    """With numba's fastmath, a process that compiles and one that loads the cache choose apart."""
    sources = [path for package in OUR_PACKAGES for path in (ROOT / package).rglob("*.py")]
    assert not [path for path in sources if "fastmath=" in path.read_text(encoding="utf-8")]


def test_a_priority_sample_is_unbiased():
    rng, sizes, totals = np.random.default_rng(0), np.array([0, 1, 1, 2, 3, 5, 20.0]), np.zeros(7)
    for _ in range(3000):
        drawn, weights = priority_sample(sizes, 3, rng.exponential(size=7))
        totals[drawn] += weights
    assert totals / 3000 == pytest.approx(sizes, rel=0.2)


def test_the_more_it_is_given_the_nearer_it_finds_the_transmitter(maps):
    rules = {"estimator": "default", "samples": 12, "range_m": 600}

    def miss(name):
        episodes = (flown(name, one, seed, **rules) for seed, one in enumerate(maps))
        return np.mean([episode.infos["error"][-1] for episode in episodes])

    planner, coverage, oracle = map(miss, NAMES)
    assert max(planner, oracle) < 0.8 * coverage


@pytest.mark.parametrize("task", ["sparse", "locate", "outage"])
@pytest.mark.parametrize("name", NAMES)
def test_each_knows_only_what_it_is_meant_to(name, task, maps):
    def is_same_with(**changes):
        other = flown(name, dataclasses.replace(maps[0], **changes), task=task, samples=4)
        return np.array_equal(other.actions, episode.actions)

    episode, signal = flown(name, maps[0], task=task, samples=4), maps[0].signal[::-1, ::-1].copy()
    assert is_same_with(signal=signal) == (name == "coverage")
    signal[tuple(episode.cells.T)] = maps[0].signal[tuple(episode.cells.T)]
    assert is_same_with(signal=signal)
    assert is_same_with(transmitters=255 - maps[0].transmitters) == (name != "oracle")


def test_the_plan_follows_the_objective_and_not_an_estimator_that_cannot_draw(maps):
    objectives = ("map", "locate", "outage,threshold_dbm=-70", "outage,threshold_dbm=-100")
    flights = [flown("planner", maps, objective=objective).cells for objective in objectives]
    assert len({cells.tobytes() for cells in flights}) == 4
    assert_same(flown("planner", maps, estimator="kriging").cells, flights[1])


@pytest.mark.parametrize("estimator", [None, "default"])
def test_one_filter_is_told_each_reading_once(estimator, maps, monkeypatch):
    told, update = [], FilterBelief.update

    def noting(self, envs, cells, values):
        told.extend(cells.tolist())
        update(self, envs, cells, values)

    monkeypatch.setattr(FilterBelief, "update", noting)
    cells = flown("planner", maps, estimator=estimator).cells.tolist()
    assert told == (cells if estimator else cells[:-1])


def test_a_flight_belief_notices_another_flight_on_the_same_site(maps):
    env, belief = make_env(maps=maps[0], estimator=None), FlightBelief("gp")
    for seed, readings in enumerate((2, 3)):
        env.reset(seed=seed)
        for action in range(12, 12 + readings):
            env.step(action)
        survey = env.unwrapped.survey
        afresh = load_estimator("gp").estimate(survey.site, survey.cells, survey.values)
        assert len(survey.cells) > 1
        assert_same(belief.estimate(survey).mean, afresh.mean)


SPOTS = np.mgrid[2:20:3, 44:62:3].reshape(2, -1).T
FIELDS = 0.6 - cdist(SPOTS, np.argwhere(np.ones((64, 64)))).reshape(-1, 64, 64) / 25


class Beacons:
    """It knows that a weak beacon stands at one of the `SPOTS`, in a corner of the map."""

    def estimate(self, blocked, cells, values):
        heard = FIELDS.clip(0)
        weights = special.softmax(np.square(heard[:, *cells.T] - values).sum(1) / -0.002)
        mean = np.tensordot(weights, heard, 1)
        std = np.sqrt(np.tensordot(weights, np.square(heard - mean), 1))
        return Estimate(mean, std, posterior=Draws(SPOTS, weights, FIELDS))


class NorthEast(Objective):
    """The RMSE in the sixteenth of the map at its north-east corner."""

    def error(self, estimate, truth):
        return float(np.sqrt(np.square(estimate.mean - truth.signal)[:16, -16:].mean()))

    def target(self, draws):
        rows, cols = np.indices(draws.fields.shape[1:]) + 0.5
        is_inside = (rows < len(rows) / 4) & (cols > 3 * cols.shape[1] / 4)
        return super().target(draws) * is_inside


def mean_error(agent, **arguments):
    """Of flights from the middle of the map, to beacons that are heard only within 60 m."""
    maps = [RadioMap(FIELDS[at].clip(0), cell_m=4, transmitters=SPOTS[[at]]) for at in (4, 11, 28)]
    episodes = (
        flown(agent, one, seed, {"start": (32, 32)}, samples=4, **arguments)
        for seed, one in enumerate(maps)
    )
    return np.mean([episode.infos["error"][-1] for episode in episodes])


def test_a_users_estimator_guides_the_planner_for_the_better():
    """The misses are about 0.1 m and 31 m."""
    guided = mean_error("planner", estimator=Beacons())
    unguided = mean_error("planner,estimator=filter-net", estimator=Beacons())
    assert guided < 0.4 * unguided


def test_a_users_objective_guides_the_planner_for_the_better():
    """The ratio is about 0.45."""
    arguments = {"estimator": "gp", "objective": NorthEast()}
    guided, unguided = (
        mean_error("planner", **arguments),
        mean_error("planner,objective=map", **arguments),
    )
    assert guided < 0.75 * unguided


def test_an_estimator_is_also_given_by_its_module_and_class():
    truth = RadioMap(FIELDS[0].clip(0), cell_m=4, transmitters=SPOTS[:1])
    named = flown(f"planner,estimator={__name__}:Beacons", truth, samples=3)
    assert_same(named.cells, flown("planner", truth, samples=3, estimator=Beacons()).cells)


def test_what_a_planner_cannot_use_is_refused(maps):
    class Misshapen(Objective):
        def target(self, draws):
            return draws.weights

    with pytest.raises(ValueError, match="target must be finite, with the shape"):
        flown("planner", maps, objective=Misshapen())
    with pytest.raises(ValueError, match="no posterior to draw"):
        flown("planner,estimator=kriging", maps)
    with pytest.raises(ValueError, match="replan_at"):
        flown("planner,replan_at=2", maps)


@pytest.mark.parametrize(
    "arguments",
    [
        {"return_home": True},
        {"continuous": True},
        {"continuous": True, "return_home": True},
        {"uavs": 3, "samples": 3},
        {"turn_cost_m": 3, "max_leg_m": 8},
        {"samples": 40, "range_m": 60},
        {"no_fly": np.pad(np.ones((120, 120), bool), 68)},
    ],
    ids=lambda arguments: "+".join(arguments),
)
@pytest.mark.parametrize("name", ["planner", "coverage"])
def test_it_spends_its_samples_under_any_rules(name, arguments, maps):
    episode = flown(name, maps, **arguments)
    assert len(episode.cells) == arguments.get("samples", 6) * arguments.get("uavs", 1)
    if not arguments.keys() & {"continuous", "uavs"}:
        assert not episode.infos["collided"].any()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(1, 30), (3, 3), (30, 400)])
def test_it_flies_maps_of_any_shape(name, shape):
    signal = np.random.default_rng(0).uniform(0.3, 0.6, shape)
    truth = RadioMap(signal, cell_m=2.5, transmitters=[(0, 2)])
    assert len(flown(name, truth, task="sparse", samples=3).cells) == 3
