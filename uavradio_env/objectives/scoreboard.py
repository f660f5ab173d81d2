"""Each environment's errors, and the rewards that their drops earn."""

from collections.abc import Sequence

import numpy as np

from uavradio_env.compiled.jit import in_place, kernel
from uavradio_env.estimation.belief import Estimates
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective, error_of
from uavradio_env.objectives.rmse import BatchRmse, FreeCellRmse

ERROR_KEYS = ("error", "rmse", "rmse_free")
NOT_SCORED = -1  # in place of a count of samples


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
        self.scored_at[envs] = NOT_SCORED
        self._rmse.forget(envs)

    def score(self, envs: np.ndarray, estimates: Estimates, flights: np.ndarray) -> None:
        """Note the errors of these environments, whose estimates have heard all their samples."""
        rmses = self._rmse(envs, estimates, self._truths)
        errors = rmses[:, 1].copy()
        if type(self._objective) is not FreeCellRmse:  # or its error has just been worked out
            errors[:] = [
                error_of(self._objective, estimates[env], self._truths[env]) for env in envs
            ]
        known = self.errors, self.history, self.scored_at, self._paid_at
        _note(*known, envs, flights, errors, rmses)

    def pay(self, is_due: np.ndarray) -> np.ndarray:
        """The scale times the error's drop since each was last paid, where a payment is due."""
        scale = float(self._objective.reward_scale)
        return _pay(self.errors, self._paid_at, self.returns, is_due, scale)


@in_place
def _note(
    latest: np.ndarray,
    history: np.ndarray,
    scored_at: np.ndarray,
    paid_at: np.ndarray,
    envs: np.ndarray,
    flights: np.ndarray,
    errors: np.ndarray,
    rmses: np.ndarray,
) -> None:
    for index in range(len(envs)):
        env, error = envs[index], errors[index]
        latest[env, 0], latest[env, 1], latest[env, 2] = error, rmses[index, 0], rmses[index, 1]
        if scored_at[env] == NOT_SCORED:  # an episode's first error is paid nothing
            paid_at[env] = error
        scored_at[env] = flights[env].taken
        history[env, scored_at[env]] = error


@kernel
def _pay(
    errors: np.ndarray, paid_at: np.ndarray, returns: np.ndarray, is_due: np.ndarray, scale: float
) -> np.ndarray:
    rewards = np.zeros(len(errors))
    for env in range(len(errors)):
        if is_due[env]:
            rewards[env], paid_at[env] = scale * (paid_at[env] - errors[env, 0]), errors[env, 0]
            returns[env] += rewards[env]
    return rewards
