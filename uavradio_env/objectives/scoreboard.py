"""Each environment's errors, and the rewards that their drops earn."""

from collections.abc import Sequence

import numpy as np

from uavradio_env.estimation.belief import Estimates
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective, error_of
from uavradio_env.objectives.rmse import BatchRmse, FreeCellRmse

ERROR_KEYS = ("error", "rmse", "rmse_free")


class Scoreboard:
    def __init__(self, objective: Objective, num_envs: int, samples: int) -> None:
        self._objective, self._rmse = objective, BatchRmse(num_envs)
        self._truths = np.full(num_envs, None)
        self.errors = np.zeros((num_envs, len(ERROR_KEYS)))  # the latest
        self.scored_at = np.zeros(num_envs, np.int64)  # after how many samples
        self.history = np.zeros((num_envs, samples + 1), np.float32)  # the error, or NaN
        self.returns = np.zeros(num_envs)
        self._paid_at = np.zeros(num_envs)  # the error

    def begin(self, envs: np.ndarray, truths: Sequence[RadioMap]) -> None:
        self._truths[envs], self.history[envs], self.returns[envs] = truths, np.nan, 0

    def score(self, envs: np.ndarray, estimates: Estimates, samples: np.ndarray) -> None:
        """Note the errors of these environments, whose estimates have so many `samples`."""
        self.errors[envs, 1:] = both = self._rmse(envs, estimates, self._truths)
        errors = both[:, 1]
        if type(self._objective) is not FreeCellRmse:  # or its error has just been worked out
            pairs = ((estimates[env], self._truths[env]) for env in envs.tolist())
            errors = np.array([error_of(self._objective, *pair) for pair in pairs])
        self.errors[envs, 0] = self.history[envs, samples] = errors
        self.scored_at[envs] = samples
        if not samples.all():  # an episode's first error is paid nothing
            self._paid_at[envs[samples == 0]] = errors[samples == 0]

    def pay(self, due: np.ndarray | bool) -> np.ndarray:
        """The scale times the error's drop since each was last paid, where a payment is `due`."""
        paid_at = (
            self.errors[:, 0].copy()
            if due is True
            else np.where(due, self.errors[:, 0], self._paid_at)
        )
        rewards, self._paid_at = self._objective.reward_scale * (self._paid_at - paid_at), paid_at
        self.returns += rewards
        return rewards
