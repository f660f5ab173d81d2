"""The way that a GPU goes. "cpu:0" takes it on torch's CPU device, so it needs no hardware."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch

from tests.helpers import assert_same, random_actions, run_python, small_map
from uavradio_env import ENV_ID

DEVICES = ["cpu:0", pytest.param("cuda", marks=pytest.mark.cuda)]


def as_numpy(given, device):
    if isinstance(given, dict):
        return {key: as_numpy(one, device) for key, one in given.items()}
    if isinstance(given, tuple):
        return tuple(as_numpy(one, device) for one in given)
    assert given.device.type == torch.device(device).type
    return given.numpy(force=True)


def assert_alike(found, expected):
    """Rounding may move a grey level, or swap the last of the drawn transmitters."""
    (seen, *others), (wanted, *rest) = found, expected
    assert_same(seen["map"][:, :3], wanted["map"][:, :3])
    assert np.abs(seen["map"][:, 3:] - wanted["map"][:, 3:].astype(int)).mean() < 0.1
    assert_same((seen | {"map": 0}, *others[1:]), (wanted | {"map": 0}, *rest[1:]), atol=2e-3)
    assert_same(others[0], rest[0], atol=0.2 if len(others) > 1 else 2e-3)


@pytest.mark.parametrize("device", ["cpu", *DEVICES])
@pytest.mark.parametrize("estimator", ["filter-net", "kriging"])
def test_tensors_on_a_device_are_the_hosts_arrays(device, estimator, urban_maps):
    maps = [urban_maps[0], small_map()] if estimator == "filter-net" else [small_map()]
    arguments = {"maps": maps, "samples": 4, "estimator": estimator}
    host = gym.make_vec(ENV_ID, 4, **arguments)
    own = gym.make_vec(ENV_ID, 4, device=device, arrays="torch", **arguments)
    assert_alike(as_numpy(own.reset(seed=0), device), host.reset(seed=0))
    ended = 0
    for actions in random_actions(0, 24, 4):
        found, expected = own.step(torch.tensor(actions, device=device)), host.step(actions)
        assert_alike(as_numpy(found, device), expected)
        ended += expected[2].sum()
        found[0]["map"].zero_()  # which must not reach the environment's own picture
    assert ended > 3


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("env_id", [ENV_ID, "UAVRadioLocate-v0"])
def test_a_device_gives_numpy_by_default_and_survives_a_copy(device, env_id, urban_maps):
    host, own = (gym.make_vec(env_id, 2, maps=urban_maps[:1], device=d) for d in ("cpu", device))
    assert_alike(own.reset(seed=0), host.reset(seed=0))
    for actions in random_actions(0, 6, 2):
        own = pickle.loads(pickle.dumps(own))
        assert_alike(own.step(actions), host.step(actions))
    assert_same(own.get_attr("estimate")[1].mean, host.get_attr("estimate")[1].mean, atol=0.02)


@pytest.mark.parametrize("device", DEVICES)
def test_a_final_observation_is_a_tensor(device, small_maps):
    arguments = {"maps": small_maps, "samples": 1, "estimator": None, "autoreset_mode": "SameStep"}
    host = gym.make_vec(ENV_ID, 3, **arguments)
    own = gym.make_vec(ENV_ID, 3, device=device, arrays="torch", **arguments)
    own.reset(seed=0), host.reset(seed=0)
    found, expected = (env.step(np.full(3, 4))[4]["final_obs"][0] for env in (own, host))
    assert_same(as_numpy(found, device), expected)


class Transfers(torch.overrides.TorchFunctionMode):
    """It counts what would cross between the host and a GPU, whoever asks for it."""

    FETCHING = ("numpy", "item", "tolist", "cpu", "nonzero", "__bool__", "__int__", "__index__")

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, arguments=(), options=None):
        name = function.__name__
        flat = [one for some in arguments for one in (some if type(some) is tuple else [some])]
        if name in self.FETCHING:
            self.counts.update(fetches=1, fetched_bytes=arguments[0].nbytes)
        elif name == "to":
            self.counts.update(sends=1, sent_bytes=arguments[0].nbytes)
        elif any(isinstance(one, np.ndarray) for one in flat):
            self.counts["hidden sends"] += 1
        return function(*arguments, **(options or {}))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("envs", [4, 16])
def test_a_step_fetches_three_small_arrays_whatever_the_batch(device, envs, urban_maps):
    """They are the actions, the drawn squares and the errors."""
    env = gym.make_vec(ENV_ID, envs, maps=urban_maps[:1], samples=3, device=device, arrays="torch")
    steps = [torch.tensor(actions, device=device) for actions in random_actions(0, 12, envs)]
    for _ in range(2):  # the first pass sends the tables' rows
        env.reset(seed=0)
        counted = []
        for actions in steps:
            with Transfers() as transfers:
                env.step(actions)
            counted.append(transfers.counts)
    assert max(one["fetches"] for one in counted) == 3
    assert max(one["fetched_bytes"] for one in counted) < 200 * envs
    assert max(one["sends"] for one in counted) < 60
    assert np.median([one["sent_bytes"] for one in counted]) < 8192 * envs  # a picture has 20,480
    assert not any(one["hidden sends"] for one in counted)


def test_the_default_environment_steps_without_torch(tmp_path):
    program = """
        import sys

        import gymnasium as gym

        env = gym.make("uavradio_env:UAVRadioMap-v0")
        env.reset(seed=0)
        print(env.step(13)[1] != 0, "torch" in sys.modules)
    """
    assert run_python(program, tmp_path) == "True False\n"


def test_an_unknown_kind_of_array_is_refused():
    with pytest.raises(ValueError, match="arrays"):
        gym.make_vec(ENV_ID, 2, arrays="jax")
