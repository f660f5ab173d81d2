"""Each environment's errors, and the rewards that their drops earn.

- With `reward="improvement"`, each step earns the error's drop times the objective's
  `reward_scale`. That is 100 for "map" and "outage", and 0.1 for "locate" and "hunt".
- `reward="final"` pays the same sum on the last step, also when `max_episode_steps` or a
  `TimeLimit` cuts the episode off.
- With `reward="log"`, an episode's rewards add up to the drop in log(1 + error × `reward_scale`),
  so an easy map counts about as much as a hard one.

One reading's luck moves the true error far more than its place does. Between the first step and the
last, four fifths of the log reward therefore follow the error that the estimate expects of itself.
That changes when a reward comes, and never the sum. The true error pays alone if the objective has
no `risk`, or if the estimator lacks what the risk needs.

The estimator runs only when its readings have changed and its answer is needed. With
`estimator=None` the reward is 0, unless the objective is "hunt".
"""

import math
from collections.abc import Sequence

import numpy as np

from uavradio_env.compiled.jit import in_place, inlined, kernel
from uavradio_env.estimation.belief import Estimates
from uavradio_env.flight.state import State
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.hunt import Hunt, batch_gaps_m, targets_of
from uavradio_env.objectives.locate import Locate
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
        self._targets = np.empty((num_envs, 0, 2))  # Hunt's transmitters, padded with NaN
        self.errors = np.zeros((num_envs, len(ERROR_KEYS)))  # the latest
        self.scored_at = np.zeros(num_envs, np.int64)  # after how many samples
        self.history = np.zeros((num_envs, samples + 1), np.float32)  # the error, or NaN
        self.returns = np.zeros(num_envs)
        self._paid_at = np.zeros(num_envs)  # the error, or with `is_log` one of the same worth

    def begin(self, envs: np.ndarray, truths: Sequence[RadioMap]) -> None:
        self._truths[envs], self.history[envs], self.returns[envs] = truths, np.nan, 0
        self.scored_at[envs] = NOT_SCORED
        self._rmse.forget(envs)
        for env in envs.tolist() if type(self._objective) is Hunt else ():
            targets = targets_of(self._truths[env])
            if (more := len(targets) - self._targets.shape[1]) > 0:
                self._targets = np.pad(
                    self._targets, ((0, 0), (0, more), (0, 0)), constant_values=np.nan
                )
            self._targets[env, : len(targets)], self._targets[env, len(targets) :] = targets, np.nan

    def score(self, envs: np.ndarray, estimates: Estimates | None, state: State) -> None:
        """Note the errors of these environments, whose estimates have heard all their samples.

        Only an objective with a `flight_error` is scored without estimates.
        """
        objective, found, rmses = self._objective, None, np.zeros((len(envs), 2))
        if estimates is not None:
            rmses = self._rmse(envs, estimates, self._truths)
            if self._outlook or type(objective) is Locate:
                found = estimates.locations(envs)
        if type(objective) is FreeCellRmse:
            errors = rmses[:, 1].copy()
        elif type(objective) is Hunt:
            cap_m = float(objective.cap_m)
            errors = batch_gaps_m(envs, state.flights, state.cells, self._targets, cap_m)
        elif type(objective) is Locate and found is not None:
            guesses = found.cells.tolist(), self._truths[envs]
            errors = np.array(list(map(objective.error_of_guess, *guesses)), float)
        else:
            errors = np.array([self._error(env, estimates, state) for env in envs], float)
        if self._outlook and estimates is not None:
            self._outlook.update(envs, estimates, found)
        known = self.errors, self.history, self.scored_at, self._paid_at
        _note(*known, envs, state.flights, errors, rmses)

    def _error(self, env: int, estimates: Estimates | None, state: State) -> float:
        estimate = None if estimates is None else estimates[env]
        cells = state.cells[env, : state.flights["taken"][env]]
        return error_of(self._objective, estimate, cells, self._truths[env])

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
