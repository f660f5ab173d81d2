import numpy as np
import pytest
from scipy.spatial.distance import cdist

from agents.planning import search
from agents.planning.forecast import Forecast
from agents.planning.lattice import Lattice
from agents.planning.route_search import RouteSearch
from agents.routing.leg_pilot import legs_along
from agents.routing.moves import moves_from
from agents.routing.routes import Router
from tests.helpers import bare_env, drawn_map
from uavradio_env import RadioMap
from uavradio_env.flight.rng import new_rng_state


def survey_of(radio_map, start, **arguments):
    env = bare_env(radio_map, **arguments)
    env.reset(seed=0, options={"start": start})
    return env.unwrapped.survey


def test_legs_fly_exactly_their_way_and_measure_at_its_end(urban_maps):
    rng = np.random.default_rng(0)
    for seed, longest in enumerate([np.inf, 1, 5, 16] * 3):
        env = bare_env(urban_maps, max_leg_m=min(longest, 99))
        env.reset(seed=seed)
        survey = env.unwrapped.survey
        moves = moves_from(survey.obstacles, [survey.position], 300)
        end = rng.choice(np.argwhere(moves > 0))
        way = Router(survey).way(survey.position, end)
        assert len(way) == moves[tuple(end)] + 1
        for action in legs_along(way, longest):
            env.step(action)
        assert env.unwrapped.survey.path.tolist() == way.tolist()
        assert env.unwrapped.survey.cells.tolist() == [end.tolist()]


def test_the_lattice_finds_a_gap_of_one_cell_and_keeps_what_cannot_be_reached():
    rows = ["." * 60 + "#" + "." * 50 + "#" + "." * 16] * 64
    rows[63] = "." * 111 + "#" + "." * 16
    survey = survey_of(drawn_map(*rows), (0, 0))
    lattice = Lattice(survey)
    assert lattice.areas.sum() == (~survey.blocked).sum()
    assert set(lattice.reachable) == set(np.flatnonzero(lattice.cells[:, 1] < 111))
    true = moves_from(survey.obstacles, lattice.cells[:1], 10**4)[tuple(lattice.cells.T)]
    longer = (lattice.moves[0] - true)[lattice.reachable]
    assert longer.min() == 0
    assert longer.max() <= 2 * lattice.spacing


def test_the_variance_explained_is_the_krigings():
    rng = np.random.default_rng(0)
    points, nugget, areas = rng.random((40, 2)), rng.random(40), rng.random(40)
    covariance, stops = np.exp(-cdist(points, points)), rng.permutation(40)[:9]
    among = covariance[np.ix_(stops, stops)] + np.diag(nugget[stops])
    explained = (covariance[stops] * np.linalg.solve(among, covariance[stops])).sum(0) @ areas
    field = search.covariances_of(Forecast.of_field(covariance, nugget, areas))
    assert areas.sum() - search.unexplained_variance(field, stops) == pytest.approx(explained)


@pytest.mark.parametrize("return_home", [False, True])
@pytest.mark.parametrize("uncertain", [(8, 56), (56, 8)])
def test_the_search_goes_where_the_variance_is(uncertain, return_home):
    range_m = 130 if return_home else 60
    truth = RadioMap(np.full((64, 64), 0.5))
    survey = survey_of(truth, (32, 32), range_m=range_m, samples=10, return_home=return_home)
    searcher = RouteSearch(None, first_edits=1500)
    searcher.begin(survey, new_rng_state(np.random.default_rng(0)))
    lattice = searcher.lattice
    std = np.exp(cdist(lattice.cells, [uncertain])[:, 0] / -6)
    covariance = np.exp(cdist(lattice.cells, lattice.cells) / -5) * np.outer(std, std)
    expected = Forecast.of_field(covariance, np.full(len(std), 1e-3), lattice.areas)
    route = searcher.best_route(survey, Router(survey), expected)
    assert cdist(route, [uncertain]).min() < 4
    assert len(route) - 1 <= range_m
    assert (tuple(route[-1]) == (32, 32)) == return_home
