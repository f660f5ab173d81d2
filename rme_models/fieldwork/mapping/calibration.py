"""Whether the chances hold on stretches that took no part in choosing or scaling the estimator."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rme_models.fieldwork.mapping.candidates import AUTO, BASELINE, Candidates
from rme_models.fieldwork.mapping.coverage import CONFIDENCE, ErrorFields, surplus
from rme_models.fieldwork.mapping.reconstruction import check_enough, unheard_chances
from rme_models.fieldwork.mapping.spread import Forecast, half_width
from rme_models.fieldwork.mapping.validation import rows_apart, stretches, thinned, validate
from rme_models.fieldwork.survey import Survey

ROUNDS = 5
THRESHOLDS = 9
BIN_EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


class Bin(NamedTuple):
    """The forecasts whose chance of outage lay from `low` to `high`."""

    low: float
    high: float
    weight: float  # their share of all forecasts
    stated: float  # their mean chance
    observed: float  # the share of them that were outages


class Calibration(NamedTuple):
    """How the errors, the band, the chances and the shares held on stretches set aside."""

    error_db: float
    baseline_error_db: float  # kriging's
    in_band: float  # the share of readings within the 90% band
    bins: list[Bin]
    shares_held: int  # how often a stretch's covered share lay in its 90% interval
    shares_tried: int

    @property
    def gap(self) -> float:
        """The expected calibration error: the mean distance between stated and observed."""
        return sum(one.weight * abs(one.stated - one.observed) for one in self.bins)


def check_calibration(survey: Survey, estimator: Any = AUTO) -> Calibration:
    """Five times, set two stretches aside, and do everything again without them.

    They are then judged at nine thresholds, from the readings' 10th percentile to their 90th.
    """
    check_enough(survey)
    survey = thinned(survey)
    candidates, folds = Candidates(survey, estimator), stretches(survey.points, survey.layers)
    heard, is_heard = survey.only_heard(), ~survey.is_unheard
    ends = np.quantile(heard.signal, (0.1, 0.9), weights=heard.weights, method="inverted_cdf")
    # Off the ends, which are readings: a receiver that rounds makes a tie likely there.
    thresholds = (ends[0] + np.ptp(ends) * (np.arange(THRESHOLDS) + 0.5) / THRESHOLDS).tolist()
    held, baseline = np.empty((3, len(survey))), np.empty(len(survey))
    are_held = list[bool]()
    for first in np.unique(folds % ROUNDS):
        hidden = folds % ROUNDS == first
        rest = survey.only(shown := rows_apart(survey, hidden))
        if not rest.is_enough:
            raise ValueError("The log covers too little ground to set stretches aside for a check.")
        known = rest.only_heard()
        name, _, _, spread = validate(candidates, known, stretches(known.points, known.layers))
        found = candidates.estimate({name, BASELINE}, known, survey.flat)
        unheard = unheard_chances(rest, survey.flat)
        forecast = Forecast(found[name].mean, spread.std(found[name].std), unheard)
        held[:, hidden], baseline[hidden] = forecast.at(hidden), found[BASELINE].mean[hidden]
        shifts = {one: surplus(rest, forecast.at(shown), one) for one in thresholds}
        fields = ErrorFields(rest, spread)
        for fold in np.unique(folds[hidden]):
            rows = folds == fold
            are_held += _shares_held(fields, survey.only(rows), forecast.at(rows), shifts)
    mean, std, _ = held[:, is_heard]
    is_in_band = np.abs(mean - heard.signal) <= half_width(CONFIDENCE) * std
    return Calibration(
        heard.rms(mean - heard.signal),
        heard.rms(baseline[is_heard] - heard.signal),
        float(np.average(is_in_band, weights=heard.weights)),
        reliability(Forecast(*held), survey.signal, survey.weights, thresholds),
        sum(are_held),
        len(are_held),
    )


def reliability(
    forecast: Forecast, signal: np.ndarray, weights: np.ndarray, thresholds: Sequence[float]
) -> list[Bin]:
    """Bin the chance of outage of each reading at each threshold. Empty bins are left out."""
    levels = np.array(thresholds)[:, None]
    chances, is_out = forecast.outage(levels).ravel(), (signal < levels).ravel()
    weights, bins = np.tile(weights, len(levels)), np.digitize(chances, BIN_EDGES[1:-1])
    totals, stated, observed = (np.bincount(bins, weights * one) for one in (1, chances, is_out))
    return [
        Bin(low, high, total / weights.sum(), stated[k] / total, observed[k] / total)
        for k, (total, low, high) in enumerate(zip(totals, BIN_EDGES, BIN_EDGES[1:], strict=False))
        if total
    ]


def _shares_held(
    fields: ErrorFields, stretch: Survey, forecast: Forecast, shifts: dict[float, float]
) -> list[bool]:
    """Say at which thresholds the covered share lay in its interval, where it was in doubt."""
    flat, rows = np.unique(stretch.flat, return_index=True)
    shares = fields.shares(flat, forecast.at(rows), shifts)
    observed = [np.mean(stretch.signal[rows] >= one) for one in shifts]
    slack = 0.5 / len(flat)  # a share of so few cells moves in steps
    return [
        bool(share.low - slack <= seen <= share.high + slack)
        for share, seen in zip(shares, observed, strict=True)
        if 0.05 < share.expected < 0.95
    ]
