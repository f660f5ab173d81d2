"""The fixed episodes on which a policy is measured as it trains."""

import math
from typing import Any

import numpy as np
from stable_baselines3.common.policies import BasePolicy

from agents.learning.algorithms import Algorithm
from agents.learning.policy_agent import PolicyAgent
from agents.registry import make_agent
from agents.task import make_env
from agents.trials import fixed_trials
from rme_models.metrics import pooled_rmse
from uavradio_env.envs.view import UavView
from uavradio_env.maps.reuse import Layouts
from uavradio_env.maps.source import MapSource, Selection
from uavradio_env.rollouts import Episode, record_episode

LAYOUTS = 8


def validation_maps(maps: MapSource, count: int) -> MapSource:
    """Up to `count` maps from few layouts, so that the estimator can keep training's in memory."""
    layouts, rng = Layouts(maps), np.random.default_rng(0)
    each = math.ceil(count / min(LAYOUTS, len(layouts)))
    drawn = rng.choice(len(layouts), min(count, len(layouts)), replace=False)
    indices = [index for layout in drawn for index in layouts[layout][:each]]
    return Selection(maps, indices[:count], maps.split)


class Validation:
    """Flies a policy over the same episodes at every checkpoint, which SB3's `EvalCallback` cannot.

    Attributes:
        choice: The environment's estimator, or None.
        weights: The names and digests of the estimators that score these episodes.
    """

    def __init__(self, arguments: dict[str, Any], episodes: int) -> None:
        self._env = make_env(**arguments)
        core = self._env.unwrapped.core
        self._trials = fixed_trials(len(core.maps), episodes, seed=0)
        self._keys, self.choice = core.error_keys, core.beliefs and core.beliefs.choice
        scored = self._trials if self.choice else ()
        self.weights = sorted({self.choice.name_for(core.maps[index]) for index, _ in scored})

    def evaluate(
        self, policy: BasePolicy, algorithm: Algorithm
    ) -> tuple[list[Episode], dict[str, float]]:
        """The policy's flights, and their pooled RMSEs and mean error under the log's names."""

        def member(view: UavView, seed: int) -> PolicyAgent:
            return PolicyAgent(view, np.random.default_rng(seed), policy, algorithm=algorithm)

        episodes = [
            record_episode(self._env, make_agent(member, self._env, seed), seed, {"map": index})
            for index, seed in self._trials
        ]
        last = {key: [one.infos[key].flat[-1] for one in episodes] for key in self._keys}
        masks = [episode.radio_map.scored for episode in episodes]
        cells = {"rmse": [m.size for m in masks], "rmse_free": [m.sum() for m in masks]}
        errors = {f"eval/{key}": pooled_rmse(last[key], cells[key]) for key in self._keys[1:]}
        return episodes, errors | {"eval/error": float(np.mean(last["error"]))}
