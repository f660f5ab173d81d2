"""Agents by name. Each is imported when it is asked for, so scripted ones need no torch."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from uavradio_env import checks
from uavradio_env.agent import Agent

if TYPE_CHECKING:
    from agents.learning.vec_env import SurveyVecEnv

# Each is called as factory(env, rng, **options).
AGENTS = {
    "random": "agents.scripted.random_actions:RandomAgent",
    "st-tbs": "agents.scripted.walker:st_tbs",
    "l-tbs": "agents.scripted.walker:l_tbs",
    "lawnmower": "agents.scripted.lawnmower:Lawnmower",
    "spiral": "agents.scripted.spiral:Spiral",
}
AGENT_STREAM = 0xA6E27  # keeps an agent's random numbers apart from an env's of the same seed


def make_agent(
    name: str | os.PathLike[str],
    env: gymnasium.Env[Any, Any],
    seed: int | None = None,
    **options: Any,
) -> Agent:
    """An agent for this environment: a name, or a folder that `uavradio train-policy` wrote.

    The names are "random", "st-tbs" (options `persistence`, `trigger`), "l-tbs" (`persistence`,
    `interval`), "lawnmower" and "spiral". A policy samples its actions unless `deterministic=True`.
    """
    entropy = None if seed is None else [checks.whole_number("seed", seed, 0), AGENT_STREAM]
    rng = np.random.default_rng(entropy)
    if folder := _policy_folder(name):
        factory = resolve_name("agents.learning.policy_agent:PolicyAgent")
        return checks.call("policy", factory, env, rng, folder, **options)
    return checks.call(str(name), resolve_name(AGENTS[str(name)]), env, rng, **options)


def needs_of(name: str | os.PathLike[str]) -> dict[str, Any]:
    """The environment arguments that give an agent the observation it reads, if it reads any."""
    if folder := _policy_folder(name):
        from agents.learning.saved import read_policy_config

        return read_policy_config(folder)["observes"]
    return {}


def make_vec_env(num_envs: int = 16, seed: int | None = None, **arguments: Any) -> "SurveyVecEnv":
    """The batched environment as a Stable-Baselines3 `VecEnv`. It takes `gym.make`'s arguments.

    `continuous=True` gives `UAVRadioMapContinuous-v0`.
    """
    from agents.learning.vec_env import SurveyVecEnv

    env = SurveyVecEnv(num_envs, **arguments)
    if seed is not None:
        env.seed(seed)
    return env


def _policy_folder(name: str | os.PathLike[str]) -> Path | None:
    if name not in AGENTS and Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    checks.one_of("agent or folder", os.fspath(name), AGENTS)
    return None
