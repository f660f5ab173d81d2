"""Trained policies as folders of safetensors and JSON. SB3's own format is a pickle."""

from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces

from agents.learning.policy import SurveyPolicy
from rme_models import stored
from uavradio_env import ENV_ID
from uavradio_env.flight.actions import ACTIONS

FORMAT, FORMAT_VERSION = "uavradio-policy", 1


def save_policy(folder: Path, policy: torch.nn.Module, estimator: str, **provenance: Any) -> None:
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "env_id": ENV_ID,
        "architecture": "four-views",
        "observes": {"observation": "map", "estimator": estimator},
    }
    stored.save_weights(folder, policy, header | provenance)


def read_policy_config(folder: Path) -> dict[str, Any]:
    return stored.read_config(folder, FORMAT, FORMAT_VERSION)


def load_policy(folder: Path, observation_space: spaces.Space[Any]) -> SurveyPolicy:
    observes = read_policy_config(folder)["observes"]
    seen = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}
    if "velocity" in seen:
        raise ValueError(f"The policy in {folder} flies the discrete environment only.")
    if "map" not in seen or seen["map"].shape != (5, 64, 64):
        wanted = ", ".join(f"{key}={value!r}" for key, value in observes.items())
        raise ValueError(f"The policy in {folder} needs an environment with {wanted}.")
    with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's seed
        policy = SurveyPolicy(
            spaces.Dict(seen), spaces.Discrete(ACTIONS), lambda _: 0.0, ortho_init=False
        )
    stored.load_weights(folder, policy)
    return policy.eval()
