"""Each environment's errors, and the rewards that their drops earn."""

import numpy as np

from uavradio_env.estimation import Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.registry import REWARD_SCALE, Objective, error_of
from uavradio_env.objectives.rmse import FreeCellRmse

ERROR_KEYS = ("error", "rmse", "rmse_free")


class Scoreboard:
    def __init__(self, objective: Objective, num_envs: int, samples: int) -> None:
        self._objective, self._scale = objective, getattr(objective, "reward_scale", REWARD_SCALE)
        self._rmse = FreeCellRmse()
        self.errors = np.zeros((num_envs, len(ERROR_KEYS)))  # the latest
        self.scored_at = np.zeros(num_envs, np.int64)  # after how many samples
        self.history = np.zeros((num_envs, samples + 1), np.float32)  # the error, or NaN
        self.returns = np.zeros(num_envs)
        self._paid_at = np.zeros(num_envs)  # the error

    def score(self, env: int, estimate: Estimate, truth: RadioMap, samples: int) -> None:
        """With no samples, an episode begins."""
        rmse, rmse_free = self._rmse.both(estimate, truth)
        error = rmse_free
        if type(self._objective) is not FreeCellRmse:
            error = error_of(self._objective, estimate, truth)
        if not samples:
            self.history[env], self.returns[env], self._paid_at[env] = np.nan, 0, error
        self.errors[env] = error, rmse, rmse_free
        self.scored_at[env], self.history[env, samples] = samples, error

    def pay(self, due: np.ndarray | bool) -> np.ndarray:
        """The scale times the error's drop since each was last paid, where a payment is `due`."""
        paid_at = (
            self.errors[:, 0].copy()
            if due is True
            else np.where(due, self.errors[:, 0], self._paid_at)
        )
        rewards, self._paid_at = self._scale * (self._paid_at - paid_at), paid_at
        self.returns += rewards
        return rewards
