import csv
import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from uavradio_cli.benchmarks import policy_training

from agents.learning.algorithms import ALGORITHMS
from agents.learning.centring import centred
from agents.learning.extractor import QUARTER_TURNS, SurveyExtractor
from agents.learning.trainer import _make_envs
from agents.learning.validation import validation_maps
from tests.helpers import MeanEstimator, bare_env, small_map
from uavradio_env import open_maps


def test_validation_keeps_to_few_layouts():
    maps = open_maps([replace(small_map(), layout=str(index % 30)) for index in range(300)])
    chosen = validation_maps(maps, 32)
    assert list(Counter(map(chosen.layout, range(len(chosen)))).values()) == [4] * 8
    assert len(validation_maps(maps[:30], 20)) == 20


@pytest.mark.parametrize("name", ["feature-ppo", "leg-ppo", "waypoint-ppo"])
def test_each_seed_trains_on_a_few_layouts_of_its_own(name):
    task = {"maps": "urban,size=64", "samples": 1, "estimator": MeanEstimator()}
    task["observation"] = ALGORITHMS[name].observation

    def layouts(seed):
        envs = _make_envs(ALGORITHMS[name], task, 32, seed, range(32))
        envs.reset()
        return {one.layout for one in envs.get_attr("radio_map")}

    assert len(layouts(1)) <= 17
    assert not layouts(1) & layouts(1000)


def test_a_run_keeps_the_defaults_that_it_began_with(policy_folder, packed, uavradio):
    shutil.copytree(policy_folder, "ppo")
    uavradio("train-policy --out ppo --steps 96 --samples 4 --evaluation-episodes 2 --maps", packed)
    assert json.loads(Path("ppo/config.json").read_text())["settings"]["envs"] == 2
    for row in csv.DictReader(Path("ppo/log.csv").read_text().splitlines()):
        shares = [float(row[key]) for key in row if key.startswith("share/")]
        assert (len(shares), sum(shares), min(shares) > 0) == (3, pytest.approx(1, 1e-4), True)


def test_the_benchmark_gives_the_shares(packed, monkeypatch, undrawn):
    usual = policy_training.PolicyTraining
    small = {"envs": 2, "steps_per_update": 128, "evaluation_episodes": 1}
    small["task"] = replace(usual().task, maps=str(packed), samples=2, estimator="kriging")
    monkeypatch.setattr(policy_training, "PolicyTraining", lambda *a, **k: usual(*a, **k, **small))
    rows = list(policy_training.policy_rows(0.005, "cpu"))
    assert rows[0][2].endswith("× CartPole")
    assert sum(int(row[1].rstrip("%")) for row in rows[2:]) == pytest.approx(100, abs=2)


def test_the_views_and_their_network_are_those_that_stored_policies_learnt(small_maps):
    env = bare_env(small_maps, estimator="kriging")
    env.reset(seed=0)
    seen = env.step(12)[0]
    grids = seen["map"] / 255 * np.array([1, 0, 0, 3, 3])[:, None, None]
    grids[1], grids[2] = 16 * (seen["map"][1] > 0), 1
    expected = []
    for pixels in (2, 8):
        centres = 64 * seen["state"][:2, None, None] + pixels * np.arange(-5.5, 6)[:, None]
        rows, cols = ((pixels + 1) / 2 - abs(centres - np.arange(0.5, 64))).clip(0, 1) / pixels
        expected += [*(rows @ grids @ cols.T).clip(max=3)]
    views = torch.from_numpy(centred(seen)["views"])[None]
    np.testing.assert_allclose(views[0], expected, atol=1e-5)

    network = SurveyExtractor(env.observation_space)
    turned = torch.cat([views.rot90(turns, (2, 3)) for turns in QUARTER_TURNS])
    torch.testing.assert_close(network._cnn_of_turned(views), network.cnn(turned))
