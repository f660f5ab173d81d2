"""Neither the readings' unit nor the range of a map's scale changes an estimate."""

import gymnasium as gym
import pytest

from rme_models import load_estimator
from tests.helpers import assert_same, fly_randomly
from uavradio_env import ENV_ID, RadioMap, draw_samples, open_maps, read_samples
from uavradio_env.estimation.estimate import estimate_errors

pytestmark = pytest.mark.usefixtures("quick_accurate")


def on_range(truth, dbm_range, family="custom"):
    dbm = truth.to_dbm(truth.signal)
    known = {"cell_m": truth.cell_m, "family": family, "offset_walls": truth.offset_walls}
    return RadioMap.from_dbm(dbm, truth.blocked, dbm_range, **known)


def in_dbm(estimator, truth, cells):
    found, free = estimator.estimate(truth.site, cells, read_samples(truth, cells)), ~truth.blocked
    return truth.to_dbm(found.mean[free]), truth.span_db * found.std[free]


@pytest.mark.parametrize("name", ["accurate", "family-net"])
def test_dbm_give_the_estimate_of_the_unit_scale(name, urban_maps):
    estimator, truth = load_estimator(name), urban_maps[0]
    cells = draw_samples("st-tbs", truth, 20, seed=0)
    found = estimator.estimate(truth.site, cells, truth.to_dbm(read_samples(truth, cells)))
    grids = found.mean[~truth.blocked], found.std[~truth.blocked]
    assert_same(grids, in_dbm(estimator, truth, cells), 0.01)


@pytest.mark.parametrize("name", ["accurate", "family-net", "filter-net"])
@pytest.mark.parametrize("source", ["urban", "aerial", "urban,physics=masts,size=128"])
def test_a_wider_range_changes_no_estimate(name, source):
    estimator, truth = load_estimator(name), open_maps(source, "test")[0]
    cells = draw_samples("random", truth, 12, seed=0)
    ranges = [(-150, 60), (-200, 100)] + [truth.dbm_range] * (source == "urban")
    first, *others = (in_dbm(estimator, on_range(truth, one), cells) for one in ranges)
    for other in others:
        assert_same(other, first, 0.05)


def test_accurate_keeps_its_accuracy_on_a_map_from_dbm(urban_maps):
    truth = on_range(urban_maps[0], None)
    cells = draw_samples("random", truth, 30, seed=0)
    found = load_estimator("accurate").estimate(truth.site, cells, read_samples(truth, cells))
    assert max(estimate_errors(found.mean, truth)) * truth.span_db < 2.5


def test_the_reward_follows_a_range_that_the_readings_move(urban_maps):
    city = urban_maps[0]
    truth = RadioMap.from_dbm(-190 + 250 * city.signal, city.blocked, (-200, 100))
    env = gym.make(ENV_ID, maps=truth, samples=12)
    info, survey = fly_randomly(env)[-1][4], env.unwrapped.survey
    assert truth.to_dbm(survey.values.min()) < -130
    once = load_estimator("family-net").estimate(truth.site, survey.cells, survey.values)
    assert (info["rmse"], info["rmse_free"]) == pytest.approx(
        estimate_errors(once.mean, truth), 1e-3
    )
