import csv
import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agents import make_agent
from agents.learning import algorithms
from agents.learning.algorithms import ALGORITHMS
from agents.learning.settings import PolicyTraining
from agents.learning.trainer import _make_envs, train_policy
from agents.learning.workers import WorkersVecEnv
from agents.registry import needs_of
from agents.task import Task, make_env
from tests.helpers import MeanEstimator, assert_same
from uavradio_env import Estimate, RadioMap
from uavradio_env.maps.site import read_only
from uavradio_env.objectives.rmse import FreeCellRmse
from uavradio_env.rollouts import record_episode

TINY = "--envs 2 --steps-per-update 16 --batch-size 16 --evaluation-episodes 2 --samples 4"


class FarIsBetter:
    """Its error falls with the distance between the first sample and the last."""

    def estimate(self, blocked, cells, values):
        apart = np.abs(cells[-1:] - cells[:1]).sum()
        return Estimate(np.full(blocked.shape, 0.9 - 0.4 / (1 + apart), np.float32))


class FarIsBetterWithAPosterior(FarIsBetter):
    def estimate(self, blocked, cells, values):
        mean = super().estimate(blocked, cells, values).mean
        flat = read_only(np.full_like(mean, 1 / mean.size))
        return Estimate(mean, flat, SimpleNamespace(transmitter=(9, 9), square_chances=flat))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_each_algorithm_learns_a_small_task(name, monkeypatch):
    """Untrained, a policy measures in half of these one-step episodes, or flies at random."""
    monkeypatch.setattr(algorithms, "RANDOM_STEPS", 128)
    monkeypatch.setattr(algorithms, "REMEMBERED_STEPS", {"map": 512, "vector": 512})
    algorithm, by_waypoints = ALGORITHMS[name], ALGORITHMS[name].actions != "legs"
    if algorithm.design:
        algorithm = replace(algorithm, design=replace(algorithm.design, width=32, blocks=1))
    task = {"samples": 1, "range_m": 1, "estimator": MeanEstimator()}
    task |= {"samples": 4, "range_m": 12, "estimator": FarIsBetter()} if by_waypoints else {}
    if name == "posterior-ppo":  # under a user's objective, it is paid by the true error alone
        task |= {"estimator": FarIsBetterWithAPosterior(), "objective": partial(FreeCellRmse())}
    task |= {"observation": algorithm.observation, "continuous": algorithm.continuous}
    side = 64 if name == "posterior-ppo" else 40
    env = algorithm.make_envs(16, maps=RadioMap(np.full((side, side), 0.9)), **task)
    settings = PolicyTraining(steps_per_update=8, batch_size=64, epochs=8, entropy=0.001)
    model = algorithm.build(env, settings.completed(algorithm.usual), "cpu")
    model.lr_schedule = lambda _: 3e-3 if by_waypoints else 1e-3

    def mean_return():
        seen, returns = env.reset(), []
        while len(returns) < 128:
            seen, _, _, infos = env.step(model.predict(seen)[0])
            returns += [info["episode"]["r"] for info in infos if "episode" in info]
        return np.mean(returns)

    def error_after(paid):
        """Every episode begins with an error of 0.4."""
        return 0.41 * np.exp(-paid) - 0.01 if by_waypoints else 0.4 - paid / 100

    model.exploration_rate = 1
    untrained = mean_return()
    model.learn({"posterior-ppo": 1536}.get(name, 3072 if by_waypoints else 640))
    assert error_after(mean_return()) < 0.7 * error_after(untrained)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("name", [name for name in ALGORITHMS if name != "feature-ppo"])
def test_each_algorithm_resumes_and_leaves_a_policy_that_flies(
    name, device, packed, tmp_path, monkeypatch, undrawn
):
    monkeypatch.setattr(algorithms, "RANDOM_STEPS", 8)
    estimator = "filter-net" if name == "posterior-ppo" else "kriging"
    task = Task(str(packed), samples=3, range_m=(40,), estimator=estimator)
    sizes = {"envs": 2, "steps_per_update": 8, "batch_size": 8, "evaluation_episodes": 1}
    weights = []
    for steps in (16, 32):
        train_policy(PolicyTraining(tmp_path, name, task=task, steps=steps, device=device, **sizes))
        weights.append((tmp_path / "weights.safetensors").read_bytes())
    assert weights[0] != weights[1]
    env = make_env(name == "sac", maps=packed, range_m=40, **needs_of(tmp_path))
    one, again = (record_episode(env, make_agent(tmp_path, env, 0), 0) for _ in range(2))
    assert_same(one.actions, again.actions)


def test_training_resumes_from_its_checkpoint(policy_folder, packed, uavradio, undrawn):
    shutil.copytree(policy_folder, "ppo")
    printed = uavradio(f"train-policy {TINY} --out ppo --steps 90 --maps", packed)
    assert "step 96" in printed
    assert "--steps 64" in json.loads(Path("ppo/config.json").read_text())["earlier_commands"][0]
    with Path("ppo/log.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file)] == ["32", "64", "96"]
    assert "other settings (gamma)" in uavradio(
        f"train-policy {TINY} --out ppo --gamma 0.5 --maps", packed, status=1
    )


def test_a_waypoint_policy_flies_in_training_as_it_does_alone(urban_maps):
    task = {
        "maps": urban_maps,
        "samples": 6,
        "range_m": 200,
        "max_leg_m": 9,
        "estimator": "urban-net",
    }
    batch, env = ALGORITHMS["waypoint-ppo"].make_envs(3, **task), make_env(**task)
    agent = make_agent("ppo", env)
    batch.seed(7)
    seen = batch.reset()
    for _ in range(5):
        seen = batch.step(agent.policy.predict(seen, deterministic=True)[0])[0]
    for slot in range(3):
        assert_same(
            batch.venv.core.survey(slot).cells, record_episode(env, agent, 7 + slot).cells[:5]
        )


def test_workers_give_the_episodes_of_one_batch():
    task = {"maps": "urban,size=64", "samples": 2, "noise_db": 1, "estimator": "kriging"}
    make = partial(_make_envs, ALGORITHMS["leg-ppo"], task, 5, 0)
    alone, pooled = make(range(5)), WorkersVecEnv(make, 5, workers=2)
    assert alone.seed(3) == pooled.seed(3)
    assert_same(alone.reset(), pooled.reset())
    for actions in np.random.default_rng(0).integers(48, size=(12, 5)):
        assert_same(alone.step(actions)[:3], pooled.step(actions)[:3])
        assert_same(alone.env_method("action_masks"), pooled.env_method("action_masks"))
    pooled.close()


def test_joint_training_hands_each_stage_the_last_ones_weights(
    uavradio, packed, policy_folder, monkeypatch, undrawn
):
    small = partial(PolicyTraining, envs=2, steps_per_update=8, batch_size=16)
    monkeypatch.setattr("agents.learning.joint.PolicyTraining", small)
    line = "train-joint --episodes 3 --estimator-steps 1 --policy-steps 1 --test-episodes 2"
    line = f"{line} --samples 2 --judges kriging --rounds 1"
    printed = uavradio(line, "--policy", policy_folder, "--maps", packed)
    estimator, policy = (
        json.loads(Path("runs/joint/round-1", name, "config.json").read_text())
        for name in ("estimator", "policy")
    )
    assert estimator["started_from"]["weights"].startswith("family-net@")
    assert estimator["settings"]["rollouts"] == [str(Path("runs/joint/round-1/flights.h5"))]
    assert policy["started_from"]["weights"].startswith("ppo@")
    boards = json.loads(Path("runs/joint/report.json").read_text())["boards"]
    assert [board["scorer"] for board in boards] == ["family-net", "trained", "kriging"]
    assert boards[1]["weights"] == policy["weights"]
    assert f"{boards[2]['agents']['after']['rmse']:.4f}" in printed
    assert "other settings (seed" in uavradio(
        line, "--policy", policy_folder, "--maps", packed, "--seed", 1, status=1
    )
