"""The fixed episodes on which a policy is measured as it trains."""

from typing import Any

import numpy as np
from stable_baselines3.common.policies import BasePolicy

from agents.learning.policy_agent import PolicyAgent
from agents.task import make_env
from agents.trials import fixed_trials
from rme_models.metrics import pooled_rmse
from uavradio_env.rollouts import Episode, record_episode


class Exam:
    """SB3's `EvalCallback` never reseeds, so its checkpoints would meet different maps."""

    def __init__(self, arguments: dict[str, Any], episodes: int) -> None:
        self._env = make_env(**arguments)
        core = self._env.get_wrapper_attr("core")
        self._trials = fixed_trials(len(core.maps), episodes, seed=0)
        self.choice = core.referee.choice
        self.weights = sorted({self.choice.name_for(core.maps[index]) for index, _ in self._trials})

    def sit(self, policy: BasePolicy) -> tuple[list[Episode], dict[str, float]]:
        episodes = []
        for index, seed in self._trials:
            agent = PolicyAgent(self._env, np.random.default_rng(seed), policy)
            episodes.append(record_episode(self._env, agent, seed, {"map": index}))
        masks = [episode.radio_map.blocked for episode in episodes]
        cells = {"rmse": [m.size for m in masks], "rmse_free": [(~m).sum() for m in masks]}
        return episodes, {
            f"eval/{key}": pooled_rmse([episode.infos[key][-1] for episode in episodes], counts)
            for key, counts in cells.items()
        }
