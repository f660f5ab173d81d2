from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from agents import make_vec_env
from tests.helpers import MeanEstimator, assert_same, maps_for, random_actions, run_python
from uavradio_env import ENV_ID, VOLUME_ENV_ID

CASES = [
    {"estimator": None, "noise_db": 2, "range_m": (40, 120), "turn_cost_m": 1},
    {"estimator": "kriging", "reward": "final", "observation": "vector"},
    {"estimator": "default"},
    {"task": VOLUME_ENV_ID, "estimator": MeanEstimator(), "noise_db": 2},
    {"task": VOLUME_ENV_ID, "estimator": None, "battery_j": (2e3, 6e3), "return_home": True},
]


def rounding(arguments):
    """Torch may add up in another order in a batch of another size."""
    return 1e-4 if arguments["estimator"] == "default" else 0


@pytest.mark.parametrize("arguments", [*CASES, {"estimator": None, "max_episode_steps": 5}])
def test_make_vec_matches_sync_vector_env(small_maps, urban_maps, arguments):
    env_id = arguments.get("task", ENV_ID)
    arguments = {"maps": maps_for(env_id, [*small_maps, urban_maps[0]]), "samples": 4, **arguments}
    native, sync = (gym.make_vec(env_id, 3, mode, **arguments) for mode in (None, "sync"))
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert native.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert_same(native.reset(seed=5), sync.reset(seed=5), rounding(arguments))
    ends = 0
    for actions in random_actions(0, 40, 3, count=sync.single_action_space.n):
        result = native.step(actions)
        assert_same(result, sync.step(actions), rounding(arguments))
        assert_same(native.action_masks(), np.stack(sync.call("action_masks")))
        assert_same(*([one.path for one in env.call("survey")] for env in (native, sync)))
        ends += (result[2] | result[3]).sum()
    assert ends > 6
    mask = np.array([False, True, False])
    seen = (env.reset(options={"reset_mask": mask})[0] for env in (native, sync))
    assert_same(*seen, rounding(arguments))


@pytest.mark.parametrize("arguments", CASES)
def test_make_vec_env_matches_dummy_vec_env(small_maps, arguments):
    arguments = {"maps": maps_for(arguments.get("task", ""), small_maps), "samples": 4, **arguments}
    native = make_vec_env(3, seed=5, **arguments)
    dummy = DummyVecEnv([partial(gym.make, ENV_ID, **arguments)] * 3)
    dummy.seed(5)
    assert_same(native.reset(), dummy.reset(), rounding(arguments))
    summaries = []
    for actions in random_actions(0, 40, 3, count=dummy.action_space.n):
        result = native.step(actions)
        summaries += [info.pop("episode") for info in result[3] if "terminal_observation" in info]
        assert_same(result, dummy.step(actions), rounding(arguments))
        assert_same(native.reset_infos, dummy.reset_infos, rounding(arguments))
    assert len(summaries) > 6
    assert sum(summary["l"] for summary in summaries) <= 120


@pytest.mark.parametrize("kind", ["dummy", "subproc", "batched"])
def test_maskable_ppo_learns_and_never_flies_into_a_wall(packed, kind):
    arguments = {"maps": str(packed), "samples": 4, "estimator": "kriging", "observation": "vector"}
    makers = [partial(gym.make, f"uavradio_env:{ENV_ID}", **arguments)] * 2
    env = {
        "dummy": lambda: DummyVecEnv(makers),
        "subproc": lambda: SubprocVecEnv(makers, "spawn"),
        "batched": lambda: make_vec_env(2, **arguments),
    }[kind]()
    model = MaskablePPO("MultiInputPolicy", env, n_steps=64, batch_size=32, n_epochs=1, seed=0)
    model.learn(128)
    assert get_action_masks(env).shape == (2, 48)
    assert not model.rollout_buffer.action_masks.all()
    runs = model.rollout_buffer.observations["state"][:, 8:]
    assert (runs[np.arange(128), model.rollout_buffer.actions.ravel().astype(int) % 4] > 0).all()
    assert np.isfinite(evaluate_policy(model, env, 2, deterministic=False, warn=False)[0])
    env.close()


def test_plain_ppo_learns_on_the_default_environment():
    model = PPO("MultiInputPolicy", gym.make(ENV_ID), n_steps=64, n_epochs=2, seed=0)
    before = model.policy.parameters_to_vector()
    after = model.learn(128).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()


def test_workers_use_one_thread_on_the_cpu_even_when_forked(tmp_path):
    program = """
        import gymnasium as gym
        import torch

        class Asked(gym.Wrapper):
            def threads_and_device(self):
                env = self.unwrapped
                network = env.core.beliefs.choice.for_map(env.radio_map).network
                return torch.get_num_threads(), str(next(network.parameters()).device)

        def make():
            return Asked(gym.make("uavradio_env:UAVRadioMap-v0", maps="aerial"))

        if __name__ == "__main__":
            torch.set_num_threads(2)
            make().reset()
            for context in ("spawn", "fork"):
                envs = gym.vector.AsyncVectorEnv([make], context=context)
                envs.reset(seed=0)
                print(envs.call("threads_and_device"), torch.get_num_threads())
                envs.close()
    """
    assert run_python(program, tmp_path, OMP_NUM_THREADS="2") == "((1, 'cpu'),) 2\n" * 2


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.DISABLED])
def test_the_other_autoreset_modes_match_sync_vector_env(small_maps, mode):
    arguments = {"maps": small_maps, "samples": 3, "estimator": "kriging", "max_episode_steps": 6}
    native = gym.make_vec(ENV_ID, 3, autoreset_mode=mode, **arguments)
    sync = gym.make_vec(ENV_ID, 3, "sync", {"autoreset_mode": mode}, **arguments)
    assert native.metadata["autoreset_mode"] is mode
    assert_same(native.reset(seed=5), sync.reset(seed=5), rounding(arguments))
    for actions in random_actions(0, 20, 3):
        ours, theirs = native.step(actions), sync.step(actions)
        assert_same(*(list(result[4].pop("final_obs", [])) for result in (ours, theirs)))
        assert_same(ours, theirs)
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            assert_same(*(env.reset(options={"reset_mask": ended})[0] for env in (native, sync)))


def test_each_environment_may_be_given_its_map_and_start(small_maps):
    envs = gym.make_vec(ENV_ID, 3, maps=small_maps, estimator=None)
    starts = [np.argwhere(~small_maps[index].blocked)[index] for index in (2, 0, 1)]
    _, info = envs.reset(options={"map": [2, 0, 1], "start": starts})
    assert_same((list(info["map_index"]), list(info["position"])), ([2, 0, 1], starts))
    _, info = envs.reset(options={"map": np.array([0, 1, 2]), "reset_mask": [False, True, False]})
    assert info["map_index"].tolist() == [2, 1, 1]
    with pytest.raises(ValueError, match="one for each of 3"):
        envs.reset(options={"map": [0, 1]})
