"""An agent's own estimate, where the environment's estimator is not the one that it needs."""

from typing import Any

import numpy as np

from uavradio_env import Estimate
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.flight.survey import Survey

ONLY_ENV = np.zeros(1, np.int64)


class FlightBelief:
    """An estimator's belief about one flight at a time, which is told each reading once."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = EstimatorChoice(estimator)
        self._told: Survey | None = None
        self._latest: Estimate

    def estimate(self, survey: Survey) -> Estimate:
        """The estimate from a survey's readings. A survey of another flight begins anew."""
        if self._told and _continues(survey, self._told):
            known = len(self._told.cells)
            if known == len(survey.cells):
                return self._latest
        else:
            known = 0
            self._belief = self._estimator.for_map(survey.site).belief(1)
            self._belief.reset(ONLY_ENV, [survey.site])
        if new := len(survey.cells) - known:
            self._belief.update(ONLY_ENV.repeat(new), survey.cells[known:], survey.values[known:])
        self._told, self._latest = survey, self._belief.predict(ONLY_ENV)[0]
        return self._latest


def _continues(survey: Survey, earlier: Survey) -> bool:
    known = len(earlier.cells)
    return (
        survey.site is earlier.site
        and np.array_equal(survey.cells[:known], earlier.cells)
        and np.array_equal(survey.values[:known], earlier.values)
    )
