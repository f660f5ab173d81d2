import copy
import itertools
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from stable_baselines3.common.torch_layers import CombinedExtractor, NatureCNN

from agents import make_vec_env
from tests.helpers import (
    MAP_ESTIMATORS,
    MeanEstimator,
    assert_same,
    bare_env,
    fly_randomly,
    maps_for,
    random_actions,
    run_python,
)
from uavradio_env import ENV_ID, VOLUME_ENV_ID, RadioMap
from uavradio_env.presets import TASK_OF_ID

both_ids = pytest.mark.parametrize("env_id", [ENV_ID, VOLUME_ENV_ID])


@pytest.mark.parametrize(
    "arguments",
    [{}, {"observation": "vector", "reward": "final"}, {"estimator": None, "maps": "aerial"}],
)
def test_both_checkers_pass_with_no_warning(arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(ENV_ID, **arguments).unwrapped)
        sb3_check_env(gym.make(ENV_ID, **arguments))


@pytest.mark.parametrize("env_id", [one for one, task in TASK_OF_ID.items() if task != "paper"])
def test_every_other_task_passes_them_too(env_id, urban_maps):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*-v0 is out of date")  # as is any id that has a -v1
        check_env(gym.make(env_id, split="test").unwrapped, skip_render_check=True)
        sb3_check_env(gym.make(env_id, maps=maps_for(env_id, urban_maps)))


@both_ids
def test_sb3_reads_the_map_with_a_small_cnn(env_id):
    extractor = CombinedExtractor(gym.make(env_id).observation_space)
    assert isinstance(extractor.extractors["map"], NatureCNN)
    assert sum(weight.numel() for weight in extractor.parameters()) < 1e6


def test_a_drained_battery_terminates_and_is_seen_coming(small_maps):
    env = bare_env(small_maps)
    env.reset(seed=0)
    steps = [env.step(0) for _ in range(1500)]
    assert [step[2] for step in steps] == [False] * 1499 + [True]
    assert not any(step[3] for step in steps)
    np.testing.assert_allclose(
        [step[0]["state"][7] for step in steps], np.arange(1500)[::-1] / 1000
    )
    assert env.spec.max_episode_steps is None


def arrays_in(result):
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [array for part in parts for array in arrays_in(part)]
    return [result] if isinstance(result, np.ndarray) else []


@pytest.mark.parametrize("observation", ["map", "vector"])
@both_ids
def test_no_two_calls_share_memory(env_id, small_maps, observation):
    arguments = {
        "task": env_id,
        "maps": maps_for(env_id, small_maps),
        "samples": 1,
        "estimator": MeanEstimator(),
        "observation": observation,
    }
    batched, sb3 = gym.make_vec(ENV_ID, 2, **arguments), make_vec_env(2, 0, **arguments)
    results = [*fly_randomly(gym.make(ENV_ID, **arguments)), batched.reset(seed=0), sb3.reset()]
    results += [env.step(actions) for env in (batched, sb3) for actions in random_actions(0, 5, 2)]
    for one, other in itertools.combinations(map(arrays_in, results), 2):
        assert not any(np.shares_memory(a, b) for a in one for b in other)


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (ENV_ID, {"estimator": "cubic", "reward": "final"}),
        (ENV_ID, {"range_m": 200}),
        (VOLUME_ENV_ID, {"estimator": MeanEstimator(), "battery_j": 2000}),
    ],
)
def test_info_keeps_its_keys_types_and_shapes(env_id, small_maps, arguments):
    env = bare_env(maps_for(env_id, small_maps), env_id, samples=6, **arguments)
    infos = [result[-1] for result in fly_randomly(env)]
    kinds = [{key: (type(value), np.shape(value)) for key, value in info.items()} for info in infos]
    assert all(kind == kinds[0] for kind in kinds)
    assert kinds[0]["range_left_m"] == kinds[0]["rss_dbm"] == (float, ())


@pytest.mark.parametrize("estimator", MAP_ESTIMATORS)
@pytest.mark.usefixtures("quick_accurate")
def test_silent_and_flat_maps_give_finite_rewards(estimator):
    holes = np.random.default_rng(0).choice([-70.0, -90.0, -np.inf, np.nan], (20, 20))
    flat = [RadioMap.from_dbm(np.full((20, 20), -80.0)), RadioMap(np.full((20, 20), 0.3))]
    for radio_map in (RadioMap.from_dbm(holes), *flat):
        _, *steps = fly_randomly(bare_env(radio_map, estimator=estimator, samples=6))
        assert np.isfinite([(step[1], step[4]["rmse"], step[4]["rss_dbm"]) for step in steps]).all()


def test_a_seed_gives_the_same_episodes_in_another_process(tmp_path):
    program = """
        import gymnasium as gym

        env = gym.make("uavradio_env:UAVRadioMap-v0", estimator=None, noise_db=2, range_m=(9, 99))
        env.reset(seed=2**64 - 1)
        env.reset()
        infos = [env.step(action)[4] for action in range(20, 32)]
        print(infos)
    """
    assert run_python(program, tmp_path, PYTHONHASHSEED="1") == run_python(program, tmp_path)


def test_global_random_state_is_neither_read_nor_changed(small_maps):
    def global_states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002

    episodes = []
    for seed in (1, 2):
        np.random.seed(seed)  # noqa: NPY002
        torch.manual_seed(seed)
        before = global_states()
        episodes.append(
            fly_randomly(bare_env(small_maps, estimator="default", samples=3, noise_db=1))
        )
        assert_same(global_states(), before)
    assert_same(*episodes)


@pytest.mark.parametrize("clone", [lambda env: pickle.loads(pickle.dumps(env)), copy.deepcopy])
@both_ids
def test_a_copy_made_mid_episode_continues_alike(env_id, packed, clone):
    env = gym.make(
        env_id, maps=maps_for(env_id, str(packed)), samples=8, noise_db=1, render_mode="rgb_array"
    )
    env.reset(seed=0)
    for action in (12, 13, 30):
        env.step(action)
    env.render()

    def continued(env):
        steps = [env.step(action) for action in (15, 28, 14)]
        return env.render(), steps, fly_randomly(env, seed=None)

    # A copy's belief is told the readings at once, so a filter rounds them in another order.
    (frame, *rest), (own_frame, *own) = continued(clone(env)), continued(env)
    rounding = 1e-3 * (env_id == VOLUME_ENV_ID)
    assert_same(rest, own, rounding)
    assert np.mean(frame != own_frame) <= rounding  # the share of the picture
