import csv
import itertools
import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from uavradio_cli.benchmarks import policy_training

from agents.learning import pool
from agents.learning.algorithms import ALGORITHMS
from agents.learning.centring import centred
from agents.learning.extractor import QUARTER_TURNS, SurveyExtractor
from agents.learning.trainer import _make_envs
from tests.helpers import MeanEstimator, bare_env, small_map
from uavradio_env import open_maps
from uavradio_env.maps.opening import open_training
from uavradio_env.maps.splits import split_of


def drawn(maps, steps, seed=0, envs=range(64)):
    return np.array(list(itertools.islice(pool.renewing_pool(maps, 64, 512, seed, envs), steps)))


def test_layouts_come_slowly_and_maps_go_soon():
    maps = open_training(pool.open_for_pool("urban,placement=anywhere"))
    indices = drawn(maps, 32_000)[::32]  # two million steps
    layouts = indices // 80
    assert {split_of(maps.layout(index)) for index in np.unique(indices).tolist()} == {"train"}
    assert [len(set(row)) for row in layouts[[0, -1]]] == [4, 24]
    assert 8 <= len(np.unique(layouts[:100])) <= 10
    assert 50 <= len(np.unique(layouts)) <= 56
    assert 32 * max(Counter(indices[500:].flat).values()) <= 3 * 192
    assert not {*layouts[:, :32].flat} & {*layouts[:, 32:].flat}  # two workers share none


def test_the_seed_alone_decides():
    maps = pool.open_for_pool("urban")
    whole = drawn(maps, 400)
    assert (whole[:, 20:30] == drawn(maps, 400, envs=range(20, 30))).all()
    assert not {*whole.flat} & {*drawn(maps, 400, seed=1).flat}


@pytest.mark.parametrize(("options", "count"), [("layouts=3", 3), ("maps_per_layout=1", 500_000)])
def test_a_pool_that_the_user_sized_stays_so(options, count):
    assert len(open_training(pool.open_for_pool(f"urban,{options}"))) == count


def test_a_layouts_maps_need_not_lie_together():
    maps = open_maps([replace(small_map(), layout=str(index % 30)) for index in range(300)])
    slot = drawn(maps, 192 * 40)[::192, 0]
    runs = [len(list(run)) for _, run in itertools.groupby(slot % 30)]
    assert {length % 10 for length in runs[1:-1]} == {0}
    chosen = pool.validation_maps(maps, 32)
    assert list(Counter(map(chosen.layout, range(len(chosen)))).values()) == [4] * 8
    assert len(pool.validation_maps(maps[:30], 20)) == 20


@pytest.mark.parametrize("name", ["ppo", "waypoint-ppo"])
def test_episodes_begin_on_the_pools_maps(name, packed):
    maps, algorithm = open_maps(packed), replace(ALGORITHMS[name], steps_per_map=3)
    task = {"maps": maps, "split": "all", "samples": 1, "range_m": 1, "estimator": MeanEstimator()}
    envs = _make_envs(algorithm, task, 2, 5, range(2))
    envs.reset()
    for expected in itertools.islice(pool.renewing_pool(maps, 2, 3, 5, range(2)), 10):
        assert [envs.unwrapped.core.info(env)["map_index"] for env in range(2)] == expected
        envs.step(np.zeros(2, int))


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
