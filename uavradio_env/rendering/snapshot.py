"""One moment of an episode, with everything that a picture of it shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from uavradio_env.envs.core import SurveyCore
from uavradio_env.estimation.estimate import Estimate
from uavradio_env.flight.survey import Survey
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.objectives.objective import Objective, error_of
from uavradio_env.objectives.registry import make_objective


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The truth, the flight and the estimate. Budgets and metres flown are the whole team's.

    Attributes:
        survey: The first UAV's, which has the site, the rules and the whole team's samples.
        paths: The cells that each UAV has flown through.
        takers: The UAV that took each sample.
        time_s: In a volume, the longest time that any UAV has flown.
        errors: The objective's error after 0, 1, 2, ... samples, or NaN where it was not computed.
    """

    truth: RadioMap
    survey: Survey
    paths: list[np.ndarray]
    takers: np.ndarray
    samples: int
    range_m: float
    range_left_m: float
    flown_m: float
    time_s: float
    estimate: Estimate | None
    estimator_name: str
    objective: Objective
    errors: np.ndarray

    @classmethod
    def of(cls, core: SurveyCore, env: int = 0) -> Self:
        """Take a snapshot of one environment of a batch."""
        team = [core.survey(env, uav) for uav in range(core.settings.uavs)]
        truth, estimate = core.radio_map(env), core.estimate(env)
        objective, errors = make_objective(core.settings.objective), np.empty(0)
        if core.error_keys:
            errors = core.scoreboard.history[env].copy()
            if np.isnan(errors[taken := len(team[0].cells)]):  # a final reward has not needed it
                errors[taken] = error_of(objective, estimate, team[0].cells, truth)
        return cls(
            truth=truth,
            survey=team[0],
            paths=[survey.path for survey in team],
            takers=core.state.takers[env, : len(team[0].cells)].copy(),
            samples=len(team) * core.settings.samples,
            range_m=len(team) * team[0].range_m,
            range_left_m=sum(survey.range_left_m for survey in team),
            flown_m=sum(survey.flown_m for survey in team),
            time_s=max(survey.time_s or 0 for survey in team),
            estimate=estimate,
            estimator_name=core.estimator_name(env).partition("@")[0],
            objective=objective,
            errors=errors,
        )

    @property
    def altitudes_m(self) -> np.ndarray:
        """The height of each layer. Only a volume has them."""
        assert self.survey.site.altitudes_m is not None
        return self.survey.site.altitudes_m

    @property
    def error_words(self) -> str:
        """The latest error with its unit, or nothing if the flight is not scored."""
        if not len(self.errors):
            return ""
        return self.objective.words(float(self.errors[len(self.survey.cells)]), self.truth)
