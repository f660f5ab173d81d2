import json
import re
import shlex
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from uavradio_cli import collect
from uavradio_cli.main import parse_settings

from agents import make_agent, make_vec_env, registry
from agents.task import Task
from rme_models.run_folders.folder import flags_for
from tests.helpers import MeanEstimator, assert_same, maps_for, random_actions
from uavradio_env import CONTINUOUS_ENV_ID, RadioMap, open_maps, pack_maps, parallel_env
from uavradio_env.objectives.outage import Outage
from uavradio_env.presets import PRESETS
from uavradio_env.rollouts import Rollouts, record_episode

LOCATE = PRESETS["locate"]


@pytest.mark.parametrize("task", PRESETS)
def test_every_interface_gives_a_tasks_settings_and_the_same_episode(task, located):
    preset = PRESETS[task]
    given = {"maps": maps_for(preset.env_id, located), "split": "all", "estimator": MeanEstimator()}
    single, team = gym.make(preset.env_id, **given), parallel_env(preset.env_id, **given)
    batch, sb3 = gym.make_vec(preset.env_id, 1, **given), make_vec_env(1, 0, task=task, **given)
    assert vars(single.unwrapped.core.settings).items() >= (preset.settings | given).items()
    for env in (single, team, batch):
        env.reset(seed=0)
    sb3.reset()
    is_by_legs = "actions" not in preset.settings
    actions = random_actions(0, 6, 1) if is_by_legs else random_actions(0, 6, 1, 2) / 24 - 1
    for action in actions:
        info, others = single.step(action[0])[4], [team.step({"uav_0": action[0]})[4]["uav_0"]]
        others += [sb3.step(action)[3][0], {k: v[0] for k, v in batch.step(action)[4].items()}]
        assert_same([{key: other[key] for key in info} for other in others], [info] * 3)


@pytest.mark.parametrize("name", ["locate", LOCATE.env_id])
def test_a_preset_fills_in_only_what_was_left_out(name):
    words = ["--samples", "50", f"--task={name}", "--clip-readings"]  # the paper's values
    args = parse_settings(collect.Args, "collect", words)
    assert args.task == Task(task=name, samples=50, clip_readings=True)
    assert (args.task.samples, args.task.objective) == (50, "locate")
    assert (args.task.maps, args.task.env_id) == (LOCATE.settings["maps"], LOCATE.env_id)
    assert shlex.join(flags_for(args)) == "--samples 50 --clip-readings --task locate"
    assert Task("aerial", task=name).maps == "aerial"
    assert Task(task=CONTINUOUS_ENV_ID) == Task(continuous=True)


@pytest.mark.parametrize(("task", "cells"), [("locate", 600), ("sparse", 1200), ("outage", 1200)])
def test_a_tasks_range_follows_the_cells_unless_it_is_given(task, cells):
    def range_m(cell_m, **more):
        truth = RadioMap(np.zeros((9, 9)), cell_m=cell_m)
        env = gym.make(PRESETS[task].env_id, maps=truth, estimator=None, **more)
        return env.reset(seed=0)[1]["range_left_m"]

    assert [range_m(1), range_m(10), range_m(10, range_m=500)] == [cells, 10 * cells, 500]


def test_evaluate_flies_a_tasks_own_range_and_no_others(uavradio, located):
    line = "evaluate --task locate --agents random --episodes 1 --estimator cubic --maps"
    assert re.findall("(.*), scored by", uavradio(line, located)) == ["600 m"]


def test_outage_has_something_to_find_on_aerial_maps_of_every_band():
    maps = open_maps("aerial", "test")[:30]
    shares = [np.mean(m.to_dbm(m.signal) < Outage().threshold_on(m.site)) for m in maps]
    assert np.mean([0.02 < share < 0.98 for share in shares]) > 0.7
    low = RadioMap(np.zeros((2, 2)), dbm_range=(-88, -52))
    assert [Outage().threshold_on(one) for one in (RadioMap(low.signal), low)] == [-90, -76]
    assert Outage(-60).threshold_on(maps[0]) == -60


def test_locate_scores_a_transmitter_beyond_the_edge(uavradio):
    maps = open_maps("urban,placement=beyond,size=64", "test")[:12]
    beyond = [m for m in maps if m.transmitters.min() < 0]
    pack_maps(beyond, "beyond.h5")
    env = gym.make(LOCATE.env_id, maps="beyond.h5", split="all", samples=3)
    episode = record_episode(env, make_agent("oracle", env, 0), 0, {"map": 0})
    miss = beyond[0].transmitters[0] - env.unwrapped.estimate.transmitter
    assert episode.infos["error"][-1] == pytest.approx(np.hypot(*miss))


def test_an_unknown_keyword_is_the_type_error_that_torchrl_looks_for():
    with pytest.raises(TypeError, match="unexpected keyword argument 'from_pixels'"):
        gym.make(LOCATE.env_id, from_pixels=False)


def test_a_mistyped_task_is_named(uavradio):
    assert "Did you mean 'locate'" in uavradio("fly --task Locat", status=1)


@pytest.mark.parametrize(
    ("more", "env_id"), [("", LOCATE.env_id), ("--continuous", CONTINUOUS_ENV_ID)]
)
def test_rollouts_record_the_task_and_replay_it(uavradio, located, more, env_id):
    uavradio(f"collect --task locate --episodes 1 --estimator cubic {more} --maps", located)
    (episode,) = Rollouts("rollouts.h5")
    assert (episode.env_id, episode.settings["objective"]) == (env_id, "locate")
    _, *steps = episode.replay(episode.make_env())
    assert_same([step[4]["error"] for step in steps], episode.infos["error"][1:])


def test_ppo_is_the_policy_of_the_environments_task(
    uavradio, located, monkeypatch, tmp_path, undrawn
):
    monkeypatch.setattr(registry, "SHIPPED_FOLDER", tmp_path)
    task = f"--task locate --maps {located} --samples 2 --range-m 20 --estimator cubic"
    env = gym.make(LOCATE.env_id, maps=located, estimator="cubic")
    with pytest.raises(ValueError, match="train-policy --task locate"):
        make_agent("ppo", env)
    tiny = "--steps 4 --envs 1 --steps-per-update 4 --batch-size 4 --evaluation-episodes 1"
    assert "--task locate" in uavradio(f"train-policy {task} {tiny} --out ppo-locate")
    config = json.loads(Path("ppo-locate/config.json").read_text())
    assert (config["env_id"], config["objective"]) == (LOCATE.env_id, "locate")
    assert make_agent("ppo", env).act(env.reset(seed=0)[0]) in env.action_space

    uavradio(f"evaluate {task} --agents ppo --episodes 2 --also-score gp --out r.json")
    report = json.loads(Path("r.json").read_text())
    assert (report["env_id"], report["task"]["objective"]) == (LOCATE.env_id, "locate")
    assert [board["headline"] for board in report["boards"]] == ["error", "error"]
    assert len({board["agents"]["ppo"]["error"] for board in report["boards"]}) == 2


def test_locate_shows_each_uav_the_way_to_the_estimated_transmitter(located):
    team = parallel_env(LOCATE.env_id, maps=located, split="all", estimator="gp", uavs=2)
    team.reset(seed=0)
    for actions in random_actions(0, 8, 2):
        seen, *_, infos = team.step(dict(zip(team.agents, actions, strict=True)))
        mean = team.unwrapped.core.estimate(0).mean
        peak = np.argwhere(mean == mean.max()).mean(0)
        for name, own in seen.items():
            offset = peak - infos[name]["position"]
            distance, up = np.hypot(*offset), 32 * own["state"][-4]
            nearer = (distance - np.hypot(offset[0] + up, offset[1])) / 32
            expected = [*offset / (distance + 4), distance / np.hypot(*mean.shape), nearer]
            assert own["transmitter"][:4] == pytest.approx(expected, abs=1e-5)
