"""The observation "features" and the reward "log"."""

import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from tests.helpers import MeanEstimator, assert_same, maps_for, small_volume
from uavradio_env import ENV_ID, RadioMap, parallel_env
from uavradio_env.envs import features
from uavradio_env.envs.view import UavView
from uavradio_env.objectives.locate import Locate
from uavradio_env.presets import V1_IDS, V1_SETTINGS

LOCATE = V1_IDS["locate"]


def flown(env, seed=0, steps=math.inf):
    results, rng = [env.reset(seed=seed)], np.random.default_rng(seed)
    while len(results) <= steps and (len(results) == 1 or not any(results[-1][2:4])):
        results.append(env.step(rng.uniform(-0.8, 0.8, env.action_space.shape)))
    return results


def signed_error(estimate, truth):
    return float((estimate.mean - truth.signal).mean())


CASES = {
    "map": ({}, 0.01),
    "locate": ({"objective": "locate"}, 10),
    "outage": ({"objective": "outage"}, 0.01),
    "no posterior": ({"objective": "locate", "estimator": "gp"}, 10),
    "no spread": ({"estimator": MeanEstimator()}, 0.01),
    "an error of either sign": ({"objective": signed_error}, 0.01),
    "cut off": ({"max_episode_steps": 3}, 0.01),
}


@pytest.mark.parametrize("name", CASES)
def test_any_task_has_features_and_a_return_that_its_true_errors_decide(name, urban_maps):
    arguments, negligible = CASES[name]
    env = gym.make(ENV_ID, maps=urban_maps, samples=6, range_m=300, **V1_SETTINGS | arguments)
    results = flown(env)
    assert all(env.observation_space.contains(result[0]) for result in results)
    first, last = (results[at][-1]["error"] for at in (0, -1))
    worth = [math.copysign(math.log1p(abs(one) / negligible), one) for one in (first, last)]
    assert sum(result[1] for result in results[1:]) == pytest.approx(worth[0] - worth[1])


def test_a_negative_scale_pays_for_a_rise(small_maps):
    def gain(estimate, truth):
        return signed_error(estimate, truth)

    gain.reward_scale = -100
    task = {"maps": small_maps, "samples": 3, "estimator": MeanEstimator(), **V1_SETTINGS}
    paid = [flown(gym.make(ENV_ID, objective=one, **task))[1][1] for one in (gain, signed_error)]
    assert paid[0] == -paid[1] != 0


@pytest.mark.parametrize("task", ["locate", "3d"])
def test_with_no_estimator_no_transmitter_is_pointed_to(task, small_maps):
    env = gym.make(V1_IDS[task], maps=maps_for(V1_IDS[task], small_maps), estimator=None)
    seen = flown(env, steps=2)[-1][0]
    assert env.observation_space.contains(seen)
    assert not seen[[*range(features.TO_TRANSMITTER, features.TO_CHANCE), features.SPREAD]].any()


def test_the_expected_error_takes_its_share_on_the_way(urban_maps):
    env = gym.make(LOCATE, maps=urban_maps)
    results = flown(env, steps=3)
    expected = Locate().risk(env.unwrapped.estimate).sum()
    first, true = (math.log(results[at][-1]["error"] + 10) for at in (0, -1))
    worth = 0.2 * true + 0.8 * math.log(expected + 10)
    assert sum(result[1] for result in results[1:]) == pytest.approx(first - worth, abs=1e-4)


def test_a_place_is_the_action_that_leads_there():
    radio_map = replace(RadioMap(np.full((90, 120), 0.4)), transmitters=[[30, 70]])
    env = gym.make(LOCATE, maps=radio_map, estimator="kriging", range_m=2000, return_home=True)
    results = flown(env, steps=3)
    survey, seen = env.unwrapped.survey, results[-1][0]
    assert seen[features.LATEST] == pytest.approx(5 * survey.values[-1] - 2)
    assert seen[features.SAMPLES_LEFT] == pytest.approx(4 * 9 / 12 - 2)
    info = env.step(seen[features.TO_HOME : features.TO_HOME + 2])[-1]
    assert_same(info["position"], survey.home)


def test_the_features_alone_lead_to_the_transmitter():
    env, misses = gym.make(LOCATE, maps="urban,placement=anywhere,layouts=2,maps_per_layout=8"), []
    for seed in range(12):
        seen, over = env.reset(seed=seed)[0], False
        while not over:
            at = features.TO_CHANCE if seen[features.SPREAD] > -0.5 else features.TO_TRANSMITTER
            seen, _, over, _, info = env.step(seen[at : at + 2].clip(-0.75, 0.75))
        misses.append(info["error"])
    assert np.median(misses) < 6


@pytest.mark.parametrize("objective", ["map", "locate", "outage"])
def test_a_batchs_features_are_those_of_one_estimate(objective, urban_maps):
    narrow = replace(
        urban_maps[0],
        signal=urban_maps[0].signal[:, :200],
        blocked=urban_maps[0].blocked[:, :200],
        roads=None,
        heights_m=None,
    )
    env = parallel_env(LOCATE, maps=narrow, objective=objective, uavs=2, estimator="filter-net")
    env.reset(seed=0)
    for action in ([0.5, 0.2], [-0.3, 0.6]):
        seen = env.step(dict.fromkeys(env.agents, action))[0]
    assert_same(seen["uav_1"], UavView(env.core, 1, None, None).features(), 1e-3)
    assert seen["uav_1"][features.TO_TEAMMATE] == -seen["uav_0"][features.TO_TEAMMATE] != 0


@pytest.mark.parametrize("task", ["locate", "3d"])
def test_they_depend_on_no_cell_that_was_not_sampled(task, urban_maps):
    truth = small_volume() if task == "3d" else urban_maps[1]
    env = gym.make(V1_IDS[task], maps=truth, samples=5)
    seen = [result[0] for result in flown(env)]
    signal, cells = np.full_like(truth.signal, 0.7), tuple(env.unwrapped.survey.cells.T)
    signal[cells] = truth.signal[cells]
    other = replace(truth, signal=signal, transmitters=truth.transmitters // 2)
    assert_same(seen, [one[0] for one in flown(gym.make(V1_IDS[task], maps=other, samples=5))])
    assert np.ptp(seen, axis=0).astype(bool).sum() > 40
