"""Agents, policies and commands on the environment's waypoints."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_checker import check_env

from agents import make_agent
from agents.learning.algorithms import ARCHITECTURES, algorithm_for
from agents.registry import AGENTS, BOUNDS, SHIPPED_FOLDER
from agents.scripted.random_actions import RandomAgent
from agents.task import Task
from tests.helpers import assert_same, small_volume
from uavradio_env import ENV_ID, parallel_env
from uavradio_env.presets import V1_IDS
from uavradio_env.rollouts import Rollouts, record_episode

LOCATE = V1_IDS["locate"]
TINY = "--steps 16 --envs 2 --steps-per-update 8 --batch-size 8 --evaluation-episodes 1 --samples 3"
pytestmark = pytest.mark.filterwarnings("ignore:The policy learnt from")


def flown(name, env, seed=0):
    return record_episode(env, make_agent(name, env, seed), seed)


@pytest.mark.parametrize("name", [*AGENTS, *BOUNDS])
@pytest.mark.parametrize(("task", "uavs"), [("locate", 2), ("3d", 1)])
def test_every_agent_measures_at_every_step(task, uavs, name, urban_maps):
    maps = small_volume() if task == "3d" else urban_maps[0]
    env = parallel_env(V1_IDS[task], maps=maps, uavs=uavs, samples=3)
    episode = flown(name, env)
    assert all(map(env.action_space("uav_0").contains, episode.actions.reshape(-1, maps.ndim)))
    assert len(episode.cells) == uavs * len(episode.actions) > uavs


@pytest.mark.parametrize("name", ["lawnmower", "spiral", "coverage", "l-tbs", "st-tbs", "ppo"])
def test_a_baseline_measures_the_cells_that_it_does_by_legs(name, urban_maps):
    legs, waypoints = (
        flown(name, gym.make(one, maps=urban_maps[1])) for one in ("UAVRadioLocate-v0", LOCATE)
    )
    assert_same(waypoints.cells, legs.cells)


def test_agents_fly_the_ring(small_maps):
    env = gym.make(ENV_ID, maps=small_maps, actions="ring", samples=4, estimator=None)
    for name in ("spiral", "st-tbs", "random"):
        assert len(flown(name, env).cells) == 4


def test_stable_baselines3_accepts_it_without_a_warning(located, recwarn):
    check_env(gym.make(LOCATE, maps=located))
    assert not [one for one in recwarn if "env_checker" in one.filename]


@pytest.mark.parametrize("algorithm", ["feature-ppo", "sac", "dqn"])
def test_a_policy_flies_alike_by_legs_and_by_waypoints(algorithm, uavradio, located, undrawn):
    uavradio(f"train-policy {TINY} --task {LOCATE} --algorithm {algorithm} --out p --maps", located)
    own = {"actions": "ring"} if algorithm == "dqn" else {}
    legs, waypoints = (
        flown("p", gym.make(one, maps=located, samples=5, **more))
        for one, more in (("UAVRadioLocate-v0", {}), (LOCATE, own))
    )
    assert_same(legs.cells[:4], waypoints.cells[:4])  # the last may be cut short by the range


def test_ppo_names_one_kind_of_policy(uavradio, urban_maps, undrawn):
    task = "--task locate --maps urban,layouts=1,maps_per_layout=2"
    shipped = SHIPPED_FOLDER / "ppo-locate" / "config.json"
    for out, options in {"named": "--algorithm ppo", "started": "--start-from ppo"}.items():
        uavradio(f"train-policy {TINY} {task} --out {out} {options}")
        made = json.loads(Path(out, "config.json").read_text())
        assert made["architecture"] == json.loads(shipped.read_text())["architecture"]


def test_a_policy_over_legs_is_refused_with_the_cause(uavradio, located, undrawn):
    line = f"train-policy {TINY} --algorithm leg-ppo --out p --maps {located} --task"
    assert "flies legs" in uavradio(line, LOCATE, status=1)
    uavradio(line, "locate")
    with pytest.raises(ValueError, match="flies no waypoints"):
        make_agent("p", gym.make(LOCATE, maps=located))


def test_the_commands_record_export_and_draw(uavradio, located, monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    task = f"--task {LOCATE} --maps {located} --samples 3"
    uavradio(f"collect {task} --agent spiral --episodes 2 --minari uavradio/hops-v0")
    episode = Rollouts("rollouts.h5")[1]
    dataset = pytest.importorskip("minari").load_dataset("uavradio/hops-v0")
    env, stored = dataset.recover_environment(), dataset[1]
    assert env.spec.id == episode.env_id == LOCATE
    assert_same(stored.actions, episode.actions)
    assert_same(stored.observations, [one[0] for one in episode.replay(episode.make_env())])
    assert np.shape(stored.observations) == (4, *env.observation_space.shape)
    uavradio("fly --rollout rollouts.h5 --save one.png")
    assert "spiral" in uavradio(f"evaluate {task} --agents spiral random --episodes 1")


def test_a_recorded_agent_gets_the_observation_that_it_needs(uavradio, located, monkeypatch):
    class Mapper(RandomAgent):
        needs = {"observation": "map"}  # noqa: RUF012

        def __init__(self, env, seed):
            super().__init__(env, np.random.default_rng(seed))

    monkeypatch.setitem(sys.modules, "mapping", SimpleNamespace(Mapper=Mapper))
    line = f"collect --task {LOCATE} --maps {located} --samples 2 --episodes 1 --observations"
    uavradio(line, "--agent", "mapping:Mapper")
    assert "map" in Rollouts("rollouts.h5")[0].observations


def test_sac_goes_on_only_with_the_actions_that_it_learnt(uavradio, located, undrawn):
    line = f"train-policy {TINY} --maps {located} --task"
    uavradio(f"{line} {LOCATE} --algorithm sac --out p")
    assert "--actions waypoints" in uavradio(f"{line} locate --start-from p", status=1)


@pytest.mark.parametrize("name", ["sac", "dqn"])
def test_your_own_observation_goes_with_waypoints(name):
    algorithm = algorithm_for(name, Task(task=LOCATE, observation="mine:look"))
    assert (algorithm.observation, algorithm.actions == "legs") == (None, False)
    assert ARCHITECTURES[algorithm.architecture] == (name, algorithm)
