from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from agents import make_agent, make_vec_env
from tests.helpers import MeanEstimator, assert_same, small_map, small_volume
from uavradio_env import RadioMap, open_maps, parallel_env
from uavradio_env.envs import reading_features
from uavradio_env.envs.features import SIZE
from uavradio_env.objectives.locate import Locate
from uavradio_env.presets import PRESETS
from uavradio_env.rollouts import Rollouts, record_episode

HUNT = "UAVRadioHunt-v0"


@pytest.fixture(scope="module")
def towns():
    return list(open_maps(PRESETS["hunt"].settings["maps"], "test")[:6])


def gaps_m(cells, truth, cap_m=50):
    apart_m = cdist(truth.transmitters[:, :2], cells[:, -2:]) * truth.cell_m
    return apart_m.min(1, initial=cap_m).mean()


def flown(env, agent="random", index=0):
    return record_episode(env, make_agent(agent, env, index), index, {"map": index})


def test_its_maps_have_two_to_four_transmitters():
    maps = open_maps("urban,size=64,transmitters=2,extra_transmitters=2", "test")[:30]
    assert {len(one.transmitters) for one in maps} == {2, 3, 4}


@pytest.mark.parametrize("estimator", [None, MeanEstimator(), "family-net"])
def test_the_error_is_the_capped_way_from_each_transmitter_to_a_reading(estimator):
    truth = replace(small_map(), cell_m=2.0, transmitters=np.array([[3, 4], [38, 50], [20, 9]]))
    env = gym.make(HUNT, maps=truth, samples=6, objective="hunt,cap_m=30", estimator=estimator)
    episode = flown(env)
    errors = [gaps_m(episode.cells[:count], truth, 30) for count in range(7)]
    assert_same(episode.infos["error"], errors, 1e-9)
    assert errors[0] == 30 > errors[-1]
    assert episode.rewards.sum() == pytest.approx(np.log(40 / (10 + errors[-1])))
    assert ("rmse" in episode.infos) == (estimator is not None)


def test_a_batch_whose_maps_differ_in_their_transmitters_gives_the_single_episodes(towns):
    assert len({len(one.transmitters) for one in towns}) > 1
    batch = gym.make_vec(HUNT, 3, maps=towns, samples=2)
    singles = gym.make_vec(HUNT, 3, vectorization_mode="sync", maps=towns, samples=2)
    assert_same(batch.reset(seed=0), singles.reset(seed=0))
    for actions in np.random.default_rng(0).uniform(-1, 1, (14, 3, 2)).astype("f4"):
        assert_same(batch.step(actions), singles.step(actions))


def test_a_team_and_a_volume_are_scored_by_all_their_readings(towns):
    episode = flown(parallel_env(HUNT, maps=towns, uavs=3, samples=4))
    assert_same(episode.infos["error"][-1], [gaps_m(episode.cells, towns[0])] * 3, 1e-9)
    truth = small_volume()
    episode = flown(gym.make("UAVRadioMap3D-v1", maps=truth, objective="hunt", estimator=None))
    assert episode.infos["error"][-1] == pytest.approx(gaps_m(episode.cells, truth))


def test_a_users_objective_may_score_the_places_of_the_readings():
    class Eastward:
        def flight_error(self, cells, truth):
            return truth.shape[1] - cells[:, 1].max(initial=0)

    env = gym.make(HUNT, maps=small_map(), samples=4, objective=Eastward(), reward="improvement")
    episode = flown(env)
    assert episode.rewards.sum() == 100 * episode.cells[:, 1].max() > 0
    with pytest.raises(ValueError, match="'hunt' needs transmitters"):
        gym.make(HUNT, maps=small_map()).reset()


def test_the_features_hold_the_recent_readings_and_their_slope():
    ramp = 0.5 + np.tensordot([0.004, -0.002], np.indices((64, 64)) - 32, 1)
    env = gym.make(HUNT, maps=RadioMap(ramp, transmitters=[[0, 0]]), noise_db=0.0, range_m=240)
    env.reset(seed=0, options={"start": (32, 32)})
    for angle in np.arange(12) * 0.9:
        seen = env.step(0.6 * np.array([np.sin(angle), np.cos(angle)], "f4"))[0][SIZE:]
    survey = env.unwrapped.survey
    offsets, rises = survey.cells - survey.position, survey.values - survey.values[-1]
    recent = np.column_stack([offsets / 8, 8 * rises])[-2::-1][: reading_features.RECENT]
    assert_same(seen[reading_features.RECENT_READINGS :], recent.ravel(), 1e-5)
    down, right = seen[reading_features.SLOPES :][:2]
    assert down > 0
    assert down / right == pytest.approx(-2, rel=0.1)


@pytest.mark.parametrize("agent", ["ppo", "planner"])
def test_no_agent_is_told_the_transmitters_or_an_unread_cell(agent, towns):
    episode = flown(gym.make(HUNT, maps=towns[0], samples=6), agent)
    signal = towns[1].signal * ~towns[0].blocked
    signal[tuple(episode.cells.T)] = towns[0].signal[tuple(episode.cells.T)]
    other = replace(towns[0], signal=signal, transmitters=towns[1].transmitters)
    again = flown(gym.make(HUNT, maps=other, samples=6), agent)
    assert_same(again.cells, episode.cells)


def test_the_oracle_reads_the_nearest_open_cell_to_every_transmitter(towns):
    env = gym.make(HUNT, maps=towns)
    for index, truth in enumerate(towns):
        episode = flown(env, "oracle", index)
        regions, _ = ndimage.label(~truth.blocked)
        reachable = np.argwhere(regions == regions[tuple(episode.infos["position"][0])])
        assert episode.infos["error"][-1] == pytest.approx(gaps_m(reachable, truth))


def test_sb3_is_paid_and_told_each_episodes_return(towns):
    env = make_vec_env(1, 0, task="hunt", maps=towns, samples=8)
    env.reset()
    steps = [env.step(np.array([[0.6, 0.6]], "f4") * (-1) ** (n // 4)) for n in range(8)]
    assert steps[-1][3][0]["episode"]["r"] == pytest.approx(sum(step[1][0] for step in steps))
    assert steps[-1][3][0]["episode"]["r"] > 0


@pytest.mark.parametrize("algorithm", ["feature-ppo", "reading-ppo"])
def test_every_command_runs_with_no_estimator(uavradio, located, algorithm, undrawn):
    task = f"--task hunt --maps {located} --samples 3 --range-m 30"
    tiny = "--steps 4 --envs 1 --steps-per-update 4 --batch-size 4 --evaluation-episodes 1"
    uavradio(f"train-policy {task} {tiny} --algorithm {algorithm} --out mine")
    table = uavradio(f"evaluate {task} --agents spiral mine --episodes 2 --out r.json")
    assert "error, m" in table
    assert "dB" not in table
    uavradio(f"collect {task} --agent mine --episodes 1")
    (episode,) = Rollouts("rollouts.h5")
    assert (episode.env_id, episode.weights) == (HUNT, "")
    assert f"{episode.infos['error'][-1]:.1f} m" in uavradio(
        "fly --rollout rollouts.h5 --save a.pdf"
    )
    assert Path("a.pdf").exists()


def test_a_policy_that_reads_an_estimate_cannot_train_without_one(uavradio):
    line = "train-policy --task hunt --algorithm waypoint-ppo"
    assert "needs an --estimator" in uavradio(line, status=1)


def test_locate_may_have_a_cap_too(towns):
    episodes = [
        flown(gym.make("UAVRadioLocate-v1", maps=towns[0], samples=3, objective=objective))
        for objective in ("locate", "locate,cap_m=5", Locate(5).error)
    ]
    free, *capped = (one.infos["error"] for one in episodes)
    assert free.max() > 5
    assert_same(capped, [free.clip(max=5)] * 2, 1e-6)
