import dataclasses
import shutil
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from gymnasium.wrappers import NormalizeReward, TransformAction

from agents import make_agent
from tests.helpers import MeanEstimator, assert_same, bare_env, maps_for
from uavradio_env import VOLUME_ENV_ID, pack_maps, parallel_env
from uavradio_env.rollouts import Rollouts, export_minari, record_episode, write_rollouts


@pytest.fixture
def episodes(small_maps):
    env = bare_env(
        small_maps[:2], estimator="general-net", samples=5, noise_db=2, range_m=(99, 300)
    )
    agent = make_agent("random", env, seed=0)
    return [
        record_episode(env, agent, seed, options, "random", observations=True)
        for seed, options in [
            (0, {"map": 0}),
            (2**64 - 1, {"map": 1}),
            (7, {"map": 0, "start": (1, 1)}),
        ]
    ]


def fields(episode):
    return vars(episode) | {"radio_map": vars(episode.radio_map)}


def test_episodes_read_back_exactly_and_share_their_maps(episodes, tmp_path):
    write_rollouts(episodes, tmp_path / "r.h5")
    assert_same(list(map(fields, Rollouts(tmp_path / "r.h5"))), list(map(fields, episodes)))
    assert episodes[0].weights.startswith("general-net@")
    with h5py.File(tmp_path / "r.h5") as file:
        assert file["episodes/0/map"] == file["episodes/2/map"] != file["episodes/1/map"]


@pytest.mark.parametrize(
    "change", [{"offset_walls": True}, {"family": "aerial"}, {"transmitters": [[1, 2]]}]
)
def test_maps_that_differ_in_one_attribute_are_stored_apart(small_maps, tmp_path, change):
    env = bare_env([small_maps[0], dataclasses.replace(small_maps[0], **change)], samples=2)
    agent = make_agent("random", env, seed=0)
    flown = [record_episode(env, agent, 0, {"map": index}) for index in range(2)]
    write_rollouts(flown, tmp_path / "r.h5")
    plain, changed = (one.radio_map for one in Rollouts(tmp_path / "r.h5"))
    assert_same(vars(plain), vars(small_maps[0]))
    assert_same({key: getattr(changed, key) for key in change}, change)


def test_a_replay_gives_the_recorded_episode(episodes, tmp_path):
    write_rollouts(episodes, tmp_path / "r.h5")
    for episode in Rollouts(tmp_path / "r.h5"):
        env = episode.make_env()
        results = list(episode.replay(env))
        assert_same([result[1] for result in results[1:]], list(episode.rewards))
        assert_same(np.stack([result[0]["map"] for result in results]), episode.observations["map"])
        assert_same(env.unwrapped.survey.values, episode.values)
        assert results[-1][2]


def test_foreign_cut_off_and_newer_files_are_refused(episodes, tmp_path, packed):
    with pytest.raises(ValueError, match="not a uavradio-rollouts file, but uavradio-maps"):
        Rollouts(packed)
    write_rollouts(episodes, tmp_path / "r.h5")
    (tmp_path / "cut.h5").write_bytes((tmp_path / "r.h5").read_bytes()[:5000])
    with pytest.raises(ValueError, match="cut off"):
        Rollouts(tmp_path / "cut.h5")
    with h5py.File(tmp_path / "r.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ValueError, match="Upgrade"):
        Rollouts(tmp_path / "r.h5")


def test_an_episode_under_a_wrapper_and_an_own_estimator_replays(small_maps):
    env = bare_env(small_maps, estimator=MeanEstimator(), samples=4)
    env = TransformAction(env, lambda action: action % 8, None)
    episode = record_episode(env, make_agent("random", env, seed=0), seed=0)
    with pytest.raises(ValueError, match="Pass estimator="):
        episode.make_env()
    _, *steps = episode.replay(episode.make_env(estimator=MeanEstimator()))
    assert [step[1] for step in steps] == episode.rewards.tolist()


def test_a_replay_has_the_environments_own_rewards_and_refuses_another_task(small_maps):
    env = NormalizeReward(bare_env(small_maps, samples=3, estimator="kriging"))
    episode = record_episode(env, make_agent("random", env, 0), 0)
    _, *steps = episode.replay(episode.make_env())
    assert [step[1] for step in steps] == episode.rewards.tolist()
    for other, cause in ((env, "maps"), (episode.make_env(samples=4), "samples")):
        with pytest.raises(ValueError, match=f"differs .*{cause}"):
            next(episode.replay(other))


def test_a_teams_flights_through_volumes_read_back_and_replay(tmp_path):
    rules = {"uavs": 2, "samples": 4, "battery_j": (3e3, 9e3), "return_home": True, "noise_db": 1}
    volumes = maps_for(VOLUME_ENV_ID, None)
    volumes.append(dataclasses.replace(volumes[0], altitudes_m=[10, 18, 41]))  # and nothing else
    env = parallel_env(VOLUME_ENV_ID, maps=volumes, estimator="gp", **rules)
    for uav, space in enumerate(env.action_spaces.values()):
        space.seed(uav)
    agent = SimpleNamespace(
        reset=lambda: None, act=lambda seen: {uav: env.action_space(uav).sample() for uav in seen}
    )
    episodes = [record_episode(env, agent, index, {"map": index}, "", True) for index in range(4)]
    write_rollouts(episodes, tmp_path / "r.h5")
    assert_same(list(map(fields, Rollouts(tmp_path / "r.h5"))), list(map(fields, episodes)))
    assert any(one.cells[:, 0].any() for one in episodes)
    for episode in Rollouts(tmp_path / "r.h5"):
        _, *steps = episode.replay(episode.make_env())
        assert [step[1]["uav_0"] for step in steps] == episode.rewards.tolist()
        assert_same(steps[-1][0]["uav_1"]["map"], episode.observations["map"][-1, 1])


@pytest.mark.parametrize(("split", "task"), [("auto", "paper"), ("test", "paper"), ("all", "3d")])
def test_a_minari_episode_replays_from_any_folder(uavradio, packed, monkeypatch, split, task):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").absolute()))
    if task == "3d":
        pack_maps(maps_for(VOLUME_ENV_ID, None), "maps.h5")
    else:
        shutil.copy(packed, "maps.h5")
    line = f"collect --task {task} --agent random --episodes 3 --samples 3 --noise-db 1"
    line += " --estimator kriging"
    uavradio(line, "--maps", "maps.h5", "--split", split, "--minari", "uav/walks-v0")
    with pytest.raises(ValueError, match="would replay on other maps"):
        export_minari(Rollouts("rollouts.h5"), "uav/other-v0", "aerial")
    monkeypatch.chdir("datasets")
    dataset = minari.load_dataset("uav/walks-v0")
    env = dataset.recover_environment()
    for episode, reset in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        env.reset(seed=reset["seed"], options=reset["options"])
        assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()
