"""The fixed list of episodes on which agents are recorded and compared."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agents.registry import make_agent, member_seed, needs_of
from agents.seeding import seeded_globals
from agents.task import make_env
from uavradio_env.agent import Agent
from uavradio_env.arguments import checks
from uavradio_env.envs.view import UavView
from uavradio_env.rollouts import Episode, record_episode

TRIALS_VERSION = 1  # raise it with any change to the maps or starts that a seed gives

# Whatever `make_agent` takes, or a function of (env, seed) that makes the user's own agent.
AgentLike = str | os.PathLike[str] | Callable[[UavView, int], Agent]


class Trial(NamedTuple):
    """With the environment's settings, this fixes the map, start, range and noise of an episode."""

    map_index: int | None  # if None, the seed draws it
    seed: int


def fixed_trials(maps: int, episodes: int, seed: int) -> list[Trial]:
    """Every map is flown once before any is flown again, and a longer list extends a shorter."""
    checks.whole_number("episodes", episodes, 1, 1_000_000)
    checks.whole_number("seed", seed, 0, 2**31)
    order = np.random.default_rng(seed).permutation(maps)
    return [Trial(int(order[number % maps]), (seed << 32) + number) for number in range(episodes)]


def in_groups(trials: Sequence[Trial], size: int) -> list[Sequence[Trial]]:
    return [trials[start : start + size] for start in range(0, len(trials), size)]


class AgentSpec:
    """An agent with the environment that it flies in, which is made anew in each process."""

    def __init__(
        self, agent_like: AgentLike, arguments: dict[str, Any], observations: bool = False
    ) -> None:
        self._agent_like, self._arguments, self._observations = agent_like, arguments, observations
        self.decide_s = 0.0  # what the agent spent on its latest episode

    @cached_property
    def env(self) -> Any:
        return make_env(**self._arguments | {"reuse_cities": False})  # a trial names its map

    def fly(self, trial: Trial) -> Episode:
        """One episode by a new agent, with every source of randomness seeded by the trial."""
        who, env, seed = self._agent_like, self.env, trial.seed
        settings = env.unwrapped.core.settings
        needs_of(who, settings.observation, settings.task)  # a user's module may set a seed
        with seeded_globals(seed):
            team = getattr(env, "action_spaces", None) or {"": env.action_space}
            for uav, space in enumerate(team.values()):
                space.seed(member_seed(seed, uav))
            agent, self.decide_s = make_agent(who, env, seed), 0.0
            name = type(agent).__name__ if callable(who) else os.fspath(who)
            timed = SimpleNamespace(reset=self._timed(agent.reset), act=self._timed(agent.act))
            options = {"map": trial.map_index}
            return record_episode(env, timed, seed, options, name, self._observations)

    def _timed(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.perf_counter()
            answer = method(*arguments)
            self.decide_s += time.perf_counter() - began
            return answer

        return call

    def __call__(self, trials: Sequence[Trial]) -> list[Episode]:
        return list(map(self.fly, trials))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "env"}
