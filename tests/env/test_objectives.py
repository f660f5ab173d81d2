"""Objectives, and the user's own observations."""

import dataclasses
import json
import pickle
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from agents import make_agent, make_vec_env
from agents.task import Task
from rme_models import load_estimator
from tests.helpers import MeanEstimator, assert_same, bare_env, fly_randomly, random_actions
from uavradio_env import ENV_ID, Estimate, RadioMap
from uavradio_env.objectives.registry import OBJECTIVES
from uavradio_env.objectives.rmse import FreeCellRmse
from uavradio_env.rollouts import Rollouts, record_episode, write_rollouts

OWN = """
import numpy as np
from gymnasium import spaces

def worst(estimate, truth, times=1):
    return times * float(abs(estimate.mean - truth.signal)[~truth.blocked].max())

class Place:
    def __init__(self, keyed=False):
        box = spaces.Box(0, 1, (3,))
        self.keyed, self.space = keyed, spaces.Dict({"place": box}) if keyed else box

    def __call__(self, survey, estimate):
        seen = [*np.divide(survey.position, survey.site.shape), estimate.mean.mean()]
        return {"place": seen} if self.keyed else seen
"""
exec(OWN, own := {})
worst, Place = own["worst"], own["Place"]


def scaled(estimate, truth, times):
    return times


scaled.reward_scale = 7


class Fixed:
    def __init__(self, mean, **more):
        self.answer = Estimate(mean)
        vars(self.answer).update(more)

    def estimate(self, blocked, cells, values):
        return self.answer


@pytest.mark.parametrize("objective", [*OBJECTIVES, worst])
def test_the_rewards_are_a_constant_times_the_drop_in_the_error(objective, small_maps):
    truth = dataclasses.replace(small_maps[0], transmitters=[(3, 4)])
    results = fly_randomly(bare_env(truth, estimator="gp", objective=objective, samples=6))
    drops = -np.diff([result[-1]["error"] for result in results])
    assert drops.any()
    scale = 0.1 if objective in ("locate", "hunt") else 100
    assert [step[1] for step in results[1:]] == pytest.approx(scale * drops)
    assert (results[-1][4]["error"] == results[-1][4]["rmse_free"]) == (objective == "map")


class Brighter:
    """A user's estimator that edits `filter-net`'s estimate."""

    def __init__(self):
        self.inner = load_estimator("filter-net")

    def estimate(self, blocked, cells, values):
        found = self.inner.estimate(blocked, cells, values)
        found.mean[:] = 0.9
        return found


class BrighterBelief:
    def __init__(self):
        self.inner = load_estimator("filter-net").belief(1)

    def reset(self, envs, sites):
        self.inner.reset(envs, sites)

    def update(self, envs, cells, values):
        self.inner.update(envs, cells, values)

    def predict(self, envs):
        (found,) = self.inner.predict(envs)
        return [Estimate(np.full_like(found.mean, 0.9), found.std, found.posterior)]


@pytest.mark.parametrize("kind", [Brighter, BrighterBelief])
def test_an_edited_estimate_is_scored_and_shown_as_it_was_edited(kind, small_maps):
    truth = small_maps[0]
    seen, *_, info = fly_randomly(bare_env(truth, estimator=kind(), samples=2))[-1]
    assert info["error"] == pytest.approx(
        np.sqrt(np.mean((0.9 - truth.signal[~truth.blocked]) ** 2))
    )
    assert_same(seen["map"][3], np.full((64, 64), 229.5), 1)


def test_a_subclass_of_the_maps_objective_is_called(small_maps):
    class InDecibels(FreeCellRmse):
        def __call__(self, estimate, truth):
            return truth.span_db * super().__call__(estimate, truth)

    _, info = bare_env(small_maps, estimator="kriging", objective=InDecibels()).reset(seed=0)
    assert info["error"] == pytest.approx(99.16 * info["rmse_free"])


def test_locate_is_the_miss_in_metres_to_the_nearest_transmitter():
    truth = RadioMap(np.zeros((20, 20)), cell_m=2, transmitters=[(0, 0), (13, 14)])
    peaked = np.zeros((20, 20))
    peaked[10, 10] = 1
    for estimator, miss_m in (Fixed(peaked), 10), (Fixed(peaked, transmitter=(0, -1)), 2):
        assert (
            bare_env(truth, estimator=estimator, objective="locate").reset()[1]["error"] == miss_m
        )


def test_outage_is_the_share_of_free_cells_on_the_wrong_side():
    blocked = np.zeros((10, 5), bool)
    blocked[:, 4] = True
    truth = RadioMap.from_dbm(np.tile([-120.0, -95, -80, -60, -120], (10, 1)), blocked)
    everywhere = Fixed(np.full((10, 5), truth.signal[0, 3]))
    for objective, share in ("outage", 0.5), ("outage,threshold_dbm=-100", 0.25):
        env = bare_env(truth, estimator=everywhere, objective=objective, samples=2)
        assert env.reset()[1]["error"] == share


@pytest.mark.parametrize(("arguments", "calls"), [({}, 7), ({"reward": "final"}, 2)])
def test_the_estimate_is_current_and_never_made_twice(small_maps, arguments, calls):
    estimator = MeanEstimator()
    arguments |= {"estimator": estimator, "objective": worst, "observation": "vector"}
    env = bare_env(small_maps, samples=6, render_mode="rgb_array", **arguments)
    info = fly_randomly(env)[-1][4]
    env.render()
    assert worst(env.unwrapped.estimate, env.unwrapped.radio_map) == info["error"]
    assert estimator.calls == calls
    env.reset(seed=0, options={"map": 0, "start": (1, 1)})
    assert env.step(5)[0]["rss"] == env.unwrapped.estimate.mean[0, 0]
    with pytest.raises(ValueError, match="read-only"):
        env.unwrapped.estimate.mean[0] = 0


@pytest.mark.parametrize("keyed", [False, True])
def test_own_parts_give_the_same_episodes_alone_and_batched(small_maps, keyed):
    arguments = {"maps": small_maps, "samples": 3, "estimator": MeanEstimator()}
    arguments |= {"objective": worst, "observation": Place(keyed)}
    check_env(gym.make(ENV_ID, **arguments).unwrapped, skip_render_check=True)
    native = gym.make_vec(ENV_ID, 2, autoreset_mode="SameStep", **arguments)
    sync = gym.make_vec(ENV_ID, 2, "sync", {"autoreset_mode": "SameStep"}, **arguments)
    sb3 = make_vec_env(2, 4, **arguments)
    assert_same([native.reset(seed=4)[0], sb3.reset()], [sync.reset(seed=4)[0]] * 2)
    for actions in random_actions(0, 20, 2):
        expected = sync.step(actions)[:2]
        assert_same([native.step(actions)[:2], sb3.step(actions)[:2]], [expected] * 2, atol=1e-5)


def test_an_episode_with_own_parts_replays_once_they_are_given_again(small_maps, tmp_path):
    parts = {"objective": worst, "observation": Place()}
    env = bare_env(small_maps, samples=3, estimator="kriging", **parts)
    recorded = record_episode(env, make_agent("random", env, 0), 0, observations=True)
    write_rollouts([recorded], tmp_path / "r.h5")
    (episode,) = Rollouts(tmp_path / "r.h5")
    with pytest.raises(ValueError, match="Pass objective="):
        episode.make_env(observation="map")
    results = list(episode.replay(episode.make_env(**parts)))
    assert_same([one[0] for one in results], list(episode.observations["observation"]))
    assert [step[1] for step in results[1:]] == episode.rewards.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"objective": "locat"}, "Did you mean 'locate'"),
        ({"objective": "locate"}, "needs transmitters"),
        ({"objective": "outage,threshold=-90"}, "Did you mean 'threshold_dbm'"),
        ({"objective": "outage,threshold_dbm=0.3"}, "from -124.0 to -24.84"),
        ({"objective": "os:getcwd"}, "as a function"),
        ({"objective": lambda estimate, truth: np.nan}, "finite number"),
        ({"observation": lambda survey, estimate: 0}, "attribute `space`"),
        ({"observation": type("Short", (Place,), {"__call__": lambda *_: [0]})()}, "shape"),
    ],
)
def test_a_bad_part_is_refused(small_maps, arguments, message):
    with pytest.raises(ValueError, match=message):
        bare_env(small_maps, estimator="kriging", **arguments).reset()


def test_a_function_with_options_keeps_its_attributes_in_a_worker():
    objective = Task(objective=f"{__name__}:scaled,times=2").env_arguments()["objective"]
    sent = pickle.loads(ForkingPickler.dumps(objective))
    assert (sent(None, None), sent.reward_scale) == (2, 7)


@pytest.mark.parametrize(("algorithm", "keyed"), [("ppo", "false"), ("maskable-ppo", "true")])
def test_the_commands_take_own_parts_by_name(
    uavradio, packed, monkeypatch, undrawn, algorithm, keyed
):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("own_parts.py").write_text(OWN)
    task = f"--maps {packed} --samples 3 --range-m 60 --estimator kriging"
    task += " --objective own_parts:worst,times=7"
    seen = f"--observation own_parts:Place,keyed={keyed}"
    tiny = "--steps 16 --envs 2 --steps-per-update 8 --batch-size 8 --evaluation-episodes 1"
    printed = uavradio(f"train-policy --algorithm {algorithm} {tiny} {task} {seen}")
    assert "eval/error" in Path("runs/ppo/log.csv").read_text()
    assert seen in printed
    compare = f"evaluate --agents spiral runs/ppo --episodes 2 {task}"
    assert "Name it as --observation" in uavradio(compare, status=1)
    printed = uavradio(f"{compare} {seen} --out a.json")
    report = json.loads(Path("a.json").read_text())
    errors = [one["error"] for one in report["episodes"] if one["agent"] == "spiral"]
    assert min(errors) > 1
    assert f"{np.mean(errors):.4f}" in printed
    assert report["boards"][0]["headline"] == "error"
