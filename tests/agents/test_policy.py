import json
import pickle

import numpy as np
import pytest
import torch

from agents import make_agent
from agents.learning.algorithms import ALGORITHMS
from agents.learning.policy import SurveyPolicy
from agents.learning.saved import save_policy
from tests.helpers import bare_env
from uavradio_env import RadioMap
from uavradio_env.flight.actions import DOWN, LEFT, RIGHT, UP, encode_action


def logits(policy, observation):
    return policy.get_distribution(policy.obs_to_tensor(observation)[0]).distribution.logits[0]


def test_a_policy_round_trips_with_unpickling_broken(small_maps, tmp_path, monkeypatch):
    env = bare_env(small_maps, estimator="default")
    policy = SurveyPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    save_policy(tmp_path, policy, ALGORITHMS["leg-ppo"], "default", weights=[])
    observation, _ = env.reset(seed=0)
    expected = logits(policy, observation)  # numba unpickles its own cache of kernels
    for module, name in [
        (pickle, "load"),
        (pickle, "loads"),
        (pickle, "Unpickler"),
        (torch, "load"),
    ]:
        monkeypatch.setattr(module, name, None)
    loaded = make_agent(tmp_path, env).policy
    torch.testing.assert_close(logits(loaded, observation), expected)


def test_a_policys_files_name_its_weights_and_no_python_module(policy_folder):
    text = (policy_folder / "config.json").read_text()
    assert json.loads(text)["weights"][0].startswith("family-net@")
    assert json.loads(text)["env_id"] == "UAVRadioMap-v0"
    assert "agents." not in text
    assert "uavradio_cli" not in text


def test_a_policy_says_what_it_needs_to_observe(policy_folder, small_maps):
    with pytest.raises(ValueError, match="observation='features', estimator='default'"):
        make_agent(policy_folder, bare_env(small_maps))
    env = bare_env(small_maps, estimator="gp")
    env.reset()
    with pytest.warns(UserWarning, match="learnt from family-net@.* shown gp"):
        make_agent(policy_folder, env).reset()


def test_turning_the_world_turns_the_policys_choices():
    blocked = np.random.default_rng(0).random((64, 64)) < 0.1
    blocked[20, 10:20] = False
    seen = []
    for mask, start, way in [(blocked, (20, 12), RIGHT), (np.rot90(blocked), (51, 20), UP)]:
        env = bare_env(RadioMap(np.full((64, 64), 0.5), mask), estimator="kriging")
        env.reset(options={"start": start})
        seen.append(env.step(encode_action(way, True, 2))[0])
    policy = SurveyPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    policy.init_weights(policy.action_net.legs)
    plain, turned = (logits(policy, observation).view(12, 4) for observation in seen)
    torch.testing.assert_close(turned[:, [LEFT, RIGHT, DOWN, UP]], plain, atol=1e-4, rtol=0)
    assert not torch.allclose(turned, plain, atol=1e-2)
