"""The estimators that may map a survey, behind one call that answers in the logs' unit."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from rme_models.classical.grid import CellByCell
from rme_models.default import default_estimator
from rme_models.fieldwork.survey import Rows, Survey
from rme_models.registry import ESTIMATORS
from uavradio_env import Estimate
from uavradio_env.arguments import checks
from uavradio_env.estimation.choice import EstimatorChoice
from uavradio_env.estimation.estimate import check_on_scale
from uavradio_env.estimation.estimator import estimate_once

AUTO, BLEND = "auto", "blend"
BASELINE, FALLBACK = "kriging", "gp"  # the second lends its deviation to any that has none
OVER_ROOFS = "accurate-volumes"
ONLY_VOLUMES = (OVER_ROOFS, "volume-net")


class Candidates:
    """The estimators that a survey's cross-validation compares.

    Args:
        choice: "auto", "blend", a name or folder, or an estimator or belief of the user's.

    Attributes:
        names: The estimators that are compared. "blend" is the mean of the others.
        chosen: The name that was asked for, or None if the errors are to decide.
    """

    def __init__(self, survey: Survey, choice: Any = AUTO) -> None:
        site, is_name = survey.site, isinstance(choice, str | os.PathLike)
        choices: dict[str, Any] = {BASELINE: BASELINE, FALLBACK: FALLBACK}
        is_one_layer = len(survey.heights_m) == 1 and survey.heights_m[0] > 0
        self._as_volume = ONLY_VOLUMES if is_one_layer else ()
        if choice in (AUTO, BLEND):
            choices |= {name: name for name in (default_estimator(site), "accurate")}
            if is_one_layer and site.heights_m is not None:
                choices[OVER_ROOFS] = OVER_ROOFS
            self.names = [*choices, BLEND]
            self.chosen = None if choice == AUTO else BLEND
        else:
            if is_name and not checks.path(choice).is_dir():
                checks.one_of("estimator or folder", str(choice), (AUTO, BLEND, *ESTIMATORS))
            self.chosen = str(choice) if is_name else EstimatorChoice(choice).name_for(site)
            if not is_name and self.chosen in (*choices, BLEND):  # a subclass keeps its base's
                self.chosen = f"your {self.chosen}"
            choices[self.chosen] = choice
            self.names = list(choices)
        self._choices = {name: EstimatorChoice(one) for name, one in choices.items()}

    def estimate(
        self, names: Iterable[str], survey: Survey, flat: np.ndarray, rows: Rows = slice(None)
    ) -> dict[str, Estimate]:
        """Return each estimator's (m,) mean and std at the cells `flat`, from these rows."""
        samples, (low, high) = survey.samples(rows), survey.site.dbm_range

        @cache
        def by(name: str) -> Estimate:
            if name == BLEND:
                mean = np.mean([by(other).mean for other in self._choices], 0)
                return Estimate(mean, by(FALLBACK).std)
            found = self._estimate(name, survey, *samples, flat)
            std = by(FALLBACK).std if found.std is None else (high - low) * found.std
            return Estimate(low + (high - low) * found.mean, std)

        return {name: by(name) for name in names}

    def _estimate(
        self, name: str, survey: Survey, cells: np.ndarray, values: np.ndarray, flat: np.ndarray
    ) -> Estimate:
        site = survey.site
        if name in self._as_volume:
            site, cells = survey.as_volume().site, np.pad(cells, ((0, 0), (1, 0)))
        estimator = self._choices[name].for_map(site)
        if name in (BASELINE, FALLBACK):
            assert isinstance(estimator, CellByCell)
            return estimator.estimate_at(site, cells, values, flat)
        whole = estimate_once(estimator, site, cells, values.astype(np.float32))
        check_on_scale(whole.mean)
        return Estimate(whole.mean.take(flat), None if whole.std is None else whole.std.take(flat))
