"""Each environment's errors, and the rewards that their drops earn."""

import math
from collections.abc import Sequence

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.estimation.belief import Estimates
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.locate import Locate, miss_m
from uavradio_env.objectives.objective import Objective, error_of
from uavradio_env.objectives.outlook import Outlook
from uavradio_env.objectives.rmse import BatchRmse, FreeCellRmse

ERROR_KEYS = ("error", "rmse", "rmse_free")
NOT_SCORED = -1  # in place of a count of samples
# Over the reward's scale, this is an error of 0.01 on a map, or of 10 m on Locate.
NEGLIGIBLE = 1.0
EXPECTED_SHARE = 0.8


class Scoreboard:
    """It pays the drop in each environment's worth since the last payment.

    The worth is the error times the objective's scale, or with `is_log`, log(1 + error / e0) for a
    negligible error e0. Between the first and the last step, the logarithm of the error that the
    `outlook` expects then takes a share, since one reading's luck moves the true error far more
    than its place does.
    """

    def __init__(
        self,
        objective: Objective,
        num_envs: int,
        samples: int,
        is_log: bool,
        outlook: Outlook | None,
    ) -> None:
        self._objective, self._rmse = objective, BatchRmse(num_envs)
        self._is_log, self._outlook = is_log, outlook
        knows_risk = type(objective) is FreeCellRmse or objective.has_own_risk
        self._expected = outlook.expected if outlook and knows_risk else np.full(num_envs, np.nan)
        self._truths = np.full(num_envs, None)
        self.errors = np.zeros((num_envs, len(ERROR_KEYS)))  # the latest
        self.scored_at = np.zeros(num_envs, np.int64)  # after how many samples
        self.history = np.zeros((num_envs, samples + 1), np.float32)  # the error, or NaN
        self.returns = np.zeros(num_envs)
        self._paid_at = np.zeros(num_envs)  # the error, or with `is_log` one of the same worth

    def begin(self, envs: np.ndarray, truths: Sequence[RadioMap]) -> None:
        self._truths[envs], self.history[envs], self.returns[envs] = truths, np.nan, 0
        self.scored_at[envs] = NOT_SCORED
        self._rmse.forget(envs)

    def score(self, envs: np.ndarray, estimates: Estimates, flights: np.ndarray) -> None:
        """Note the errors of these environments, whose estimates have heard all their samples."""
        rmses, kind = self._rmse(envs, estimates, self._truths), type(self._objective)
        found = estimates.locations(envs) if self._outlook or kind is Locate else None
        errors = rmses[:, 1].copy()
        if kind is Locate and found is not None:
            errors[:] = list(map(miss_m, found.cells.tolist(), self._truths[envs]))
        elif kind is not FreeCellRmse:  # or its error has just been worked out
            errors[:] = [
                error_of(self._objective, estimates[env], self._truths[env]) for env in envs
            ]
        if self._outlook:
            self._outlook.update(envs, estimates, found)
        known = self.errors, self.history, self.scored_at, self._paid_at
        _note(*known, envs, flights, errors, rmses)

    def pay(self, is_due: np.ndarray, flights: np.ndarray, step_limit: int) -> np.ndarray:
        scale, kept = float(self._objective.reward_scale), (self._paid_at, self.returns)
        if self._is_log:
            return _pay_log(self.errors, self._expected, *kept, flights, step_limit, scale)
        return _pay(self.errors, *kept, is_due, scale)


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


@kernel
def _pay_log(
    errors: np.ndarray,
    expected: np.ndarray,
    paid_at: np.ndarray,
    returns: np.ndarray,
    flights: np.ndarray,
    step_limit: int,
    scale: float,
) -> np.ndarray:
    rewards, unit = np.zeros(len(errors)), NEGLIGIBLE / (abs(scale) or 1.0)
    for env, flight in enumerate(flights):
        worth = _signed_log(errors[env, 0] / unit)
        is_under_way = flight.taken and not flight.over and flight.steps < step_limit
        if is_under_way and math.isfinite(expected[env]):
            worth += EXPECTED_SHARE * (_signed_log(expected[env] / unit) - worth)
        if flight.taken:
            rewards[env] = np.sign(scale) * (_signed_log(paid_at[env] / unit) - worth)
            paid_at[env] = math.copysign(math.expm1(abs(worth)), worth) * unit
            returns[env] += rewards[env]
    return rewards


@inlined
def _signed_log(value: float) -> float:
    """A user's error may be negative."""
    return math.copysign(math.log1p(abs(value)), value)
