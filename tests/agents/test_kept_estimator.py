"""What was stored with urban-net as "default" goes on with it, now that this means another."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import make_agent
from agents.learning import joint
from agents.registry import SHIPPED_FOLDER, needs_of
from agents.task import Task
from tests.helpers import assert_same, bare_env
from uavradio_env import ENV_ID, pack_maps
from uavradio_env.rollouts import Rollouts, record_episode

pytestmark = pytest.mark.filterwarnings("error:The policy learnt from")
TASK = {"samples": 5, "range_m": 300}


def as_if_old(policy, folder):
    shutil.copytree(policy, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"weights": ["urban-net@51e2eff7"]}))
    return folder


@pytest.fixture
def old_policy(policy_folder, tmp_path):
    return as_if_old(policy_folder, tmp_path / "old")


@pytest.fixture
def old_ppo(tmp_path):
    return as_if_old(SHIPPED_FOLDER / "ppo", tmp_path / "old-ppo")


@pytest.fixture
def city(urban_maps, tmp_path):
    pack_maps(urban_maps[:1], tmp_path / "city.h5")
    return tmp_path / "city.h5"


def pictures_read(name, env, monkeypatch):
    """Over two episodes, between which the agent is not reset."""
    agent, read = make_agent(name, env, 0), []
    as_learnt = agent._as_learnt
    monkeypatch.setattr(agent, "_as_learnt", lambda seen: read.append(as_learnt(seen)) or read[-1])
    record_episode(env, agent, 0)
    agent.act(env.reset(seed=1)[0])
    return np.array([seen["map"] if isinstance(seen, dict) else seen for seen in read])


@pytest.mark.parametrize("is_shipped", [True, False])
def test_a_policy_reads_the_estimate_that_it_learnt_from(
    is_shipped, old_ppo, old_policy, city, monkeypatch
):
    name = old_ppo if is_shipped else old_policy
    plain, named = (
        gym.make(ENV_ID, maps=city, estimator=e, **TASK) for e in ("default", "urban-net")
    )
    assert_same(pictures_read(name, plain, monkeypatch), pictures_read(name, named, monkeypatch))
    assert plain.unwrapped.estimator_name.startswith("filter-net@")


def test_an_estimator_that_is_named_or_alone_fits_is_shown(city, small_maps):
    for maps, estimator, shown in (city, "cubic", "cubic"), (small_maps, "default", "family-net"):
        env = bare_env(maps, estimator=estimator)
        env.reset(seed=0)
        with pytest.warns(UserWarning, match=f"is shown {shown}"):
            make_agent("ppo", env).reset()


def test_a_policy_of_your_own_observation_asks_for_its_estimator(old_policy):
    config = json.loads((old_policy / "config.json").read_text())
    config["observes"]["observation"] = None
    (old_policy / "config.json").write_text(json.dumps(config))
    assert needs_of(old_policy, observation=print)["estimator"] == "urban-net"


def test_the_commands_fly_a_policy_as_it_learnt(city, old_ppo, uavradio):
    task = f"--maps {city} --samples 5 --range-m 300"
    uavradio(f"collect --episodes 1 {task} --agent", old_ppo)
    uavradio(f"collect --episodes 1 {task} --estimator urban-net --out named.h5 --agent", old_ppo)
    (episode,), (named,) = Rollouts("rollouts.h5"), Rollouts("named.h5")
    assert_same(episode.cells, named.cells)
    printed = uavradio(f"evaluate --episodes 1 {task} --estimator urban-net --agents", old_ppo)
    assert f"{named.infos['rmse'][-1]:.4f}" in printed


def test_joint_training_starts_from_the_policys_own_estimator(city, old_ppo, tmp_path, monkeypatch):
    begun = []
    monkeypatch.setattr(joint, "_round", lambda *stage: begun.append(stage[-2:]) or stage[-2:])
    monkeypatch.setattr(joint, "_compare", lambda *_: [])
    joint.train_jointly(
        joint.JointTraining(tmp_path / "run", task=Task(str(city)), judges=(), policy=str(old_ppo))
    )
    assert begun[0] == (str(old_ppo), "urban-net")


def test_a_run_goes_on_with_its_estimator(city, uavradio, undrawn):
    line = f"train-policy --maps {city} --samples 2 --envs 1 --steps-per-update 4 --batch-size 4"
    line += " --evaluation-episodes 1 --out run"
    uavradio(line, "--steps", 4)
    stored = Path("run/config.json")
    config, old = json.loads(stored.read_text()), ["urban-net@51e2eff7"]
    stored.write_text(json.dumps(config | {"weights": [*old, "general-net@0"]}))
    assert "--start-from run" in uavradio(line, "--steps", 8, status=1)
    stored.write_text(json.dumps(config | {"weights": old}))
    uavradio(line, "--steps", 8)
    assert json.loads(stored.read_text())["weights"] == old
