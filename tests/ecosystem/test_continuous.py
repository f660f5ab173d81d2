import pickle
import warnings
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import SAC
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from agents import make_vec_env
from tests.helpers import assert_same
from uavradio_env import CONTINUOUS_ENV_ID, ENV_ID
from uavradio_env.rollouts import Rollouts, export_minari


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (CONTINUOUS_ENV_ID, {}),
        (CONTINUOUS_ENV_ID, {"observation": "vector", "sensor_hz": 3, "return_home": True}),
        (ENV_ID, {"return_home": True}),
    ],
)
def test_both_checkers_pass_with_no_warning(env_id, arguments, small_maps):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, maps=small_maps, **arguments).unwrapped)
        sb3_check_env(gym.make(env_id, maps=small_maps, **arguments))


@pytest.mark.parametrize("env_id", [ENV_ID, CONTINUOUS_ENV_ID])
def test_a_batch_and_its_copy_give_the_single_environments_episodes(env_id, small_maps):
    arguments = {"maps": small_maps, "samples": 4, "noise_db": 1, "estimator": "kriging"}
    native, synced = (
        gym.make_vec(env_id, 3, mode, return_home=True, range_m=(20, 90), **arguments)
        for mode in ("vector_entry_point", "sync")
    )
    assert_same(native.reset(seed=5), synced.reset(seed=5))
    synced.action_space.seed(0)
    for step in range(40):
        native = pickle.loads(pickle.dumps(native)) if step == 20 else native
        actions = synced.action_space.sample()
        assert_same(native.step(actions), synced.step(actions))


def test_sac_trains_on_the_batch(small_maps):
    env = make_vec_env(2, 0, continuous=True, maps=small_maps, samples=3, observation="vector")
    model = SAC("MultiInputPolicy", env, buffer_size=64, learning_starts=16, batch_size=8).learn(48)
    assert model.ep_info_buffer
    assert np.isfinite(model.logger.name_to_value["train/critic_loss"])


@pytest.mark.parametrize("action", [[0, np.nan, 1], [0, 1], "up"])
def test_a_bad_action_is_refused(action, small_maps):
    env = gym.make(CONTINUOUS_ENV_ID, maps=small_maps, estimator=None)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="three finite numbers"):
        env.step(action)


@pytest.mark.parametrize("options", ["--observations", "--continuous --return-home"])
def test_rollouts_replay_and_come_back_from_minari_exactly(uavradio, packed, monkeypatch, options):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").absolute()))
    line = f"collect --agent random --episodes 3 --samples 4 --noise-db 1 {options}"
    uavradio(line, "--minari", "uav/walks-v0", "--maps", packed)
    dataset = minari.load_dataset("uav/walks-v0")
    for episode, stored in zip(Rollouts("rollouts.h5"), dataset, strict=True):
        results = list(episode.replay(episode.make_env()))
        seen = {key: np.array([one[0][key] for one in results]) for key in results[0][0]}
        assert_same(stored.observations, seen)
        assert_same((stored.actions, stored.infos), (episode.actions, episode.infos))
        assert stored.rewards.tolist() == [step[1] for step in results[1:]]
        assert stored.terminations.tolist() == [step[2] for step in results[1:]]
    assert dataset.recover_environment().observation_space == dataset.observation_space
    with pytest.raises(FileExistsError):
        export_minari(Rollouts("rollouts.h5"), "uav/walks-v0")
    assert "Saved" in uavradio("fly --rollout rollouts.h5 --save last.png")
