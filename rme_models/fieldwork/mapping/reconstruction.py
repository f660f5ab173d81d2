"""From a survey to a map or volume of the signal, its uncertainty, and the errors to expect."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rme_models.fieldwork.mapping.candidates import AUTO, FALLBACK, Candidates
from rme_models.fieldwork.mapping.spread import Forecast, Spread
from rme_models.fieldwork.mapping.validation import (
    STRETCHES,
    held_out,
    rows_apart,
    stretches,
    thinned,
    validate,
)
from rme_models.fieldwork.survey import FEWEST_CELLS, Survey


@dataclass(frozen=True, eq=False)
class SiteMap:
    """A survey's map. Its grids have the site's shape, and errors are RMS over what was heard.

    Attributes:
        forecast: A reading in each cell of the flattened site.
        estimator: The name of the estimator that made the map.
        spread: The scaling of that estimator's deviation to its errors on held-out rows.
        stretch_errors_db: Each estimator's error with stretches of the flight held out.
        random_error_db: The error with random rows held out.
        height_errors_db: The error at each height with all of it held out, if two were flown.
        tested_m: The distance from the remaining rows within which 95% of the held-out rows lay.
    """

    survey: Survey
    forecast: Forecast
    estimator: str
    spread: Spread
    stretch_errors_db: dict[str, float]
    random_error_db: float
    height_errors_db: dict[float, float]
    tested_m: float

    @cached_property
    def rss_dbm(self) -> np.ndarray:
        """The signal, which is below the survey's floor where no service is likelier than not."""
        mean, _, unheard = self.forecast
        signal = np.where(unheard > 0.5, self.survey.signal.min(), mean)
        return signal.reshape(self.survey.site.shape).astype(np.float32)

    @cached_property
    def std_db(self) -> np.ndarray:
        """The deviation of a single reading. It is wide where service may or may not be lost."""
        mean, std, unheard = self.forecast
        variance = std**2 + unheard * (1 - unheard) * (mean - self.survey.signal.min()) ** 2
        return np.sqrt(variance).reshape(self.survey.site.shape).astype(np.float32)

    @property
    def error_db(self) -> float:
        """The error to expect near the flight."""
        return self.stretch_errors_db[self.estimator]

    @property
    def random_rows_are_optimistic(self) -> bool:
        """Whether random rows gave a smaller error by more than chance and rounding would."""
        return self.error_db - self.random_error_db > max(0.05 * self.error_db, 0.1)

    @cached_property
    def is_untested(self) -> np.ndarray:
        """Bool (L, H, W): beyond `tested_m` from the layer's readings, or else from any."""
        survey = self.survey
        owns = (survey.flat[survey.layers == layer] for layer in range(len(survey.free_area)))
        distances = [survey.distances(own if len(own) else survey.flat) for own in owns]
        return np.array(distances) * survey.grid.cell_m > self.tested_m


def reconstruct(survey: Survey, estimator: Any = AUTO) -> SiteMap:
    """Map a survey. `estimator` is "auto", "blend", a name or folder, or your own object."""
    check_enough(survey)
    heard = survey.only_heard()
    candidates, fewer = Candidates(heard, estimator), thinned(heard)
    folds = stretches(fewer.points, fewer.layers)
    name, errors_db, _, spread = validate(candidates, fewer, folds)
    random_folds = np.random.default_rng(0).permutation(len(fewer)) % STRETCHES
    near = held_out(candidates, [name], fewer, random_folds, buffered=False)[name]

    flown = np.flatnonzero(np.bincount(fewer.layers))
    everywhere = np.arange(survey.site.blocked.size)
    whole = candidates.estimate([name], heard, everywhere)[name]
    std_db, height_errors_db = spread.std(whole.std), {}
    if len(flown) > 1:
        above = held_out(candidates, [name], fewer, fewer.layers, buffered=False)[name]
        errors = above.mean - fewer.signal
        height_errors_db = {
            survey.heights_m[layer]: fewer.rms(errors, fewer.layers == layer) for layer in flown
        }
        unflown = ~np.isin(everywhere // survey.area.size, flown)
        between = Spread.fit(errors, above.std, fewer.weights, fewer.layers)
        std_db[unflown] = np.maximum(std_db, between.std(whole.std))[unflown]
    forecast = Forecast(whole.mean, std_db, unheard_chances(survey, everywhere))
    random_db, tested_m = fewer.rms(near.mean - fewer.signal), _tested_m(fewer, folds)
    return SiteMap(survey, forecast, name, spread, errors_db, random_db, height_errors_db, tested_m)


def unheard_chances(survey: Survey, flat: np.ndarray) -> np.ndarray:
    """Return the chance of no service at the cells `flat`, by indicator kriging."""
    if not survey.is_unheard.any():
        return np.zeros(len(flat))
    site = replace(survey.site, dbm_range=(-1.0, 2.0))
    indicator = replace(survey, site=site, signal=survey.is_unheard.astype(float))
    found = Candidates(indicator, FALLBACK).estimate([FALLBACK], indicator, flat)
    return found[FALLBACK].mean.clip(0, 1)


def check_enough(survey: Survey) -> None:
    """Refuse a survey that cannot give a map and its error, and say why."""
    if np.ptp(survey.signal) == 0 and not survey.is_unheard.any():
        raise ValueError(f"Every reading is {survey.signal[0]:g}, so the log was probably frozen.")
    if not survey.is_enough:
        raise ValueError(
            f"The log has readings in fewer than {FEWEST_CELLS} cells of {survey.grid.cell_m:g} m, "
            "which is too few to make a map and measure its error."
            + f" It has no service at {survey.is_unheard.mean():.0%} of its fixes."
            * bool(survey.is_unheard.any())
        )
    if len(survey.heights_m) > 1 and np.ptp(survey.layers) == 0:
        raise ValueError(
            f"Only {survey.heights_m[survey.layers[0]]:g} m has readings of this transmitter, so "
            "nothing says how the signal changes with height. Map that one with --height-m."
        )


def _tested_m(survey: Survey, folds: np.ndarray) -> float:
    distances, ground = np.empty(len(survey)), survey.flat % survey.area.size
    for fold in range(folds.max() + 1):
        shown = ground[rows_apart(survey, hidden := folds == fold)]
        distances[hidden] = survey.distances(shown).take(ground[hidden])
    farthest = np.quantile(distances, 0.95, weights=survey.weights, method="inverted_cdf")
    return float(farthest * survey.grid.cell_m)
