"""What an objective is, and the wrapper for a user's own."""

import math
from typing import Any

import numpy as np

from uavradio_env.arguments import checks
from uavradio_env.estimation.estimate import Draws, Estimate
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site


class Objective:
    """What a survey is for. A subclass gives `error`, and the rest suits a map's squared error.

    An objective that scores where the readings were taken gives `flight_error` instead, and then
    needs no estimator. Only those two see the truth. Planners, policies and pictures use the rest.

    Attributes:
        reward_scale: The reward is the error's drop times this.
        label: What pictures call the error.
        unit: The unit of `in_unit`, in which the suite reports the error.
        scores_transmitter: Whether the error is in the transmitter's place, and not in the field.
    """

    reward_scale = 100.0  # SB3's default PPO learns little from rewards a tenth this size
    label = "The objective's error"
    unit = ""
    scores_transmitter = False

    def error(self, estimate: Estimate, truth: RadioMap) -> float:
        """Lower is better."""
        raise NotImplementedError

    def __call__(self, estimate: Estimate, truth: RadioMap) -> float:
        return self.error(estimate, truth)

    def flight_error(self, cells: np.ndarray, truth: RadioMap) -> float:
        """The error of having taken readings at these (n, 2) or (n, 3) cells. n may be 0."""
        raise NotImplementedError

    @property
    def has_flight_error(self) -> bool:
        """Whether `flight_error` scores, in place of `error`."""
        return getattr(self.flight_error, "__func__", None) is not Objective.flight_error

    def risk(self, estimate: Estimate) -> np.ndarray:
        """Each square's part in the error that the estimate expects of itself.

        The grid may have any size, and spans the site. By default it holds the variance times the
        square's share of the free area.
        """
        free = estimate.free_shares
        return np.square(estimate.field_std) * free / free.sum()  # type: ignore[arg-type]

    @property
    def has_own_risk(self) -> bool:
        """Whether `risk` was written for this objective, and is not merely the map's variance."""
        return getattr(self.risk, "__func__", None) is not Objective.risk

    def expected_error(self, risk: np.ndarray) -> float:
        """The whole of a `risk`, in the unit of `error`."""
        return math.sqrt(risk.sum())

    def target(self, draws: Draws) -> np.ndarray:
        """What a planner's readings should explain, for each of n likely transmitters.

        The target has the shape of `draws.fields`, or is (n, k) for something that is not a field.
        The planner lowers its variance, and takes its slope in the signal by finite differences.
        By default it is the field in dB above the scale's floor.
        """
        assert draws.site is not None
        return draws.fields.clip(0) * np.float32(np.ptp(draws.site.dbm_range))

    def threshold_on(self, site: Site | RadioMap) -> float | None:
        """The dBm that divides covered ground from outage, if the error goes by one."""
        return None

    def in_unit(self, error: float, truth: RadioMap) -> float:
        """An error in the `unit`."""
        return error

    def words(self, error: float, truth: RadioMap) -> str:
        """An error with its unit."""
        return f"{error:.4g}"


class UsersObjective(Objective):
    """A function of (estimate, truth), or an object whose own attributes prevail."""

    def __init__(self, given: Any) -> None:
        self._given = given
        for name in dir(Objective):
            if not name.startswith(("_", "has_")) and hasattr(given, name):
                setattr(self, name, getattr(given, name))

    def __call__(self, estimate: Estimate, truth: RadioMap) -> float:
        return (self._given if callable(self._given) else self.error)(estimate, truth)


def error_of(objective: Objective, estimate: Any, cells: np.ndarray, truth: RadioMap) -> float:
    """The error of a flight that read these cells. A `flight_error` needs no estimate."""
    if objective.has_flight_error:
        error = objective.flight_error(cells.astype(np.int64), truth)
    else:
        error = objective(estimate, truth)
    return checks.number("An objective's error", error, -math.inf)
