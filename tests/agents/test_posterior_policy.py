import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from uavradio_cli.benchmarks import policy_lead

from agents import make_agent
from agents.learning.algorithms import ALGORITHMS
from rme_models import load_estimator
from uavradio_env import draw_samples, open_maps, read_samples
from uavradio_env.objectives.registry import make_objective
from uavradio_env.presets import PRESETS
from uavradio_env.rollouts import record_episode

LOCATE = PRESETS["locate"].env_id


def test_the_expected_errors_are_those_of_the_posterior(urban_maps):
    truth = urban_maps[0]
    cells, site = draw_samples("st-tbs", truth, 4, 0), truth.site
    estimate = load_estimator("filter-net").estimate(site, cells, read_samples(truth, cells))
    objectives = map(make_objective, ("map", "locate", "outage"))
    rmse, miss, outage = (one.expected_error(one.risk(estimate)) for one in objectives)
    free, level = ~truth.blocked, (-90 - truth.dbm_range[0]) / truth.span_db
    apart = np.hypot(*(np.indices(truth.shape).T - estimate.transmitter).T)
    wrong = stats.norm.sf(np.abs(estimate.mean - level) / estimate.std.clip(1e-6))
    assert rmse == pytest.approx(np.sqrt(np.mean(estimate.std[free] ** 2)), rel=0.1)
    assert miss == pytest.approx((apart * estimate.transmitter_chances).sum(), rel=0.1)
    assert outage == pytest.approx(wrong[free].mean(), rel=0.1)


@pytest.mark.parametrize("estimator", ["cubic", "family-net"])
def test_training_needs_a_posterior_on_the_filters_grid(estimator, small_maps):
    with pytest.raises(ValueError, match="filter-net"):
        ALGORITHMS["posterior-ppo"].make_envs(1, maps=small_maps[0], estimator=estimator).reset()


def test_the_shipped_policy_finds_transmitters_that_a_lawnmower_misses():
    maps = open_maps(PRESETS["locate"].settings["maps"], "test", layouts=2, maps_per_layout=12)
    env = gym.make(LOCATE, maps=maps)
    ppo, lawnmower = (
        np.median(
            [
                record_episode(env, make_agent(name, env, 0), n, {"map": n}).infos["error"][-1]
                for n in range(len(maps))
            ]
        )
        for name in ("ppo", "lawnmower")
    )
    assert ppo < 0.7 * lawnmower


@pytest.mark.filterwarnings("ignore:The policy learnt from")
def test_it_flies_by_its_readings_alone_under_any_estimator(urban_maps):
    def flown(truth, estimator="default"):
        env = gym.make(LOCATE, maps=truth, estimator=estimator)
        return record_episode(env, make_agent("ppo", env, 0), 0).cells

    truth = urban_maps[0]
    cells, signal = flown(truth), truth.signal[::-1].copy()
    signal[tuple(cells.T)] = truth.signal[tuple(cells.T)]
    other = dataclasses.replace(truth, signal=signal, transmitters=truth.transmitters[:, ::-1])
    np.testing.assert_array_equal(flown(other), cells)
    np.testing.assert_array_equal(flown(truth, "cubic"), cells)
    assert not np.array_equal(flown(dataclasses.replace(truth, signal=truth.signal[::-1])), cells)


def test_misleading_readings_cost_the_policy_its_aim(monkeypatch):
    monkeypatch.setattr(policy_lead, "TASKS", ["locate"])
    monkeypatch.delitem(policy_lead.CASES, "scored by accurate")
    own, misled = (float(row[1].split("%")[0]) for row in policy_lead.lead_rows(6))
    assert own < min(misled, 0)
