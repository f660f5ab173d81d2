"""Spatially buffered cross-validation on a survey, and the choice of estimator that follows."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from rme_models.fieldwork.mapping.candidates import BASELINE, Candidates
from rme_models.fieldwork.mapping.spread import Spread
from rme_models.fieldwork.survey import Survey
from uavradio_env import Estimate

MOST_ROWS = 20_000
STRETCHES = 10
SAME_GROUND_M = 10
TRACK_BELOW = 0.25  # a track's usual hop, as a share of the usual distance between its points


class Validation(NamedTuple):
    """What holding out stretches of a flight showed.

    Attributes:
        chosen: The estimator that is to map the survey.
        errors_db: Each estimator's RMS error.
        held_out: The chosen estimator's (rows,) estimate of each row while that was left out.
        spread: The chosen estimator's deviation, scaled to its errors.
    """

    chosen: str
    errors_db: dict[str, float]
    held_out: Estimate
    spread: Spread


def stretches(points: np.ndarray, layers: np.ndarray) -> np.ndarray:
    """Return each row's fold, from (rows, 2) metres. A fold has one stretch of each layer."""
    folds = np.zeros(len(points), int)
    for layer in np.flatnonzero(np.bincount(layers)):
        folds[layers == layer] = _stretches(points[layers == layer])
    return folds


def _stretches(points: np.ndarray) -> np.ndarray:
    """Cut one layer's track into stretches that are equal in length flown, not in time.

    If the rows are not in the order flown, a run of them would be as good as a random choice, so
    the stretches are then patches of ground.
    """
    hops = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if not hops.any():
        return np.zeros(len(points), int)
    rng = np.random.default_rng(0)
    places = points[np.append(True, hops > 0)]
    some = rng.choice(places, (2, 2000))
    usual_hop = np.median(hops[hops > 0])
    if usual_hop < TRACK_BELOW * np.median(np.linalg.norm(some[0] - some[1], axis=1)):
        flown = np.append(0, np.minimum(hops, 5 * usual_hop).cumsum())  # gaps were not sampled
        labels = np.minimum(flown / flown[-1] * STRETCHES, STRETCHES - 1).astype(int)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a patch came out empty
            most = min(STRETCHES, len(np.unique(some[0], axis=0)))
            labels = vq(points, kmeans2(some[0], most, minit="++", seed=0)[0])[0]
    return np.unique(labels, return_inverse=True)[1]


def thinned(survey: Survey) -> Survey:
    """Keep about MOST_ROWS rows. More would cost time, and tell no more of the error."""
    if len(survey) <= MOST_ROWS:
        return survey
    # Rows are drawn by weight, or a long wait would leave few of the flight.
    chances = np.minimum(survey.weights * MOST_ROWS / survey.weights.sum(), 1)
    return survey.only(np.random.default_rng(0).random(len(survey)) < chances)


def validate(candidates: Candidates, survey: Survey, folds: np.ndarray) -> Validation:
    """Hold out each fold in turn, choose an estimator, and scale its spread to its errors."""
    found = held_out(candidates, candidates.names, survey, folds, buffered=True)
    errors = {name: one.mean - survey.signal for name, one in found.items()}
    chosen = candidates.chosen or _best(errors, survey.weights, folds)
    spread = Spread.fit(errors[chosen], found[chosen].std, survey.weights, folds)
    errors_db = {name: survey.rms(one) for name, one in errors.items()}
    return Validation(chosen, errors_db, found[chosen], spread)


def held_out(
    candidates: Candidates, names: Iterable[str], survey: Survey, folds: np.ndarray, buffered: bool
) -> dict[str, Estimate]:
    """Estimate each fold from the others, and if `buffered`, only from `rows_apart`."""
    found = {name: np.empty((2, len(survey))) for name in names}
    for fold in np.flatnonzero(np.bincount(folds)):
        hidden = folds == fold
        targets, target_of = np.unique(survey.flat[hidden], return_inverse=True)
        shown = rows_apart(survey, hidden) if buffered else ~hidden
        for name, one in candidates.estimate(found, survey, targets, shown).items():
            found[name][:, hidden] = one.mean[target_of], one.std[target_of]
    return {name: Estimate(mean, std) for name, (mean, std) in found.items()}


def rows_apart(survey: Survey, hidden: np.ndarray) -> np.ndarray:
    """Mark the rows on other ground than the hidden ones, which a second lap would give away."""
    distances = survey.distances(survey.flat[hidden]).take(survey.flat % survey.area.size)
    cell_m, span_m = survey.grid.cell_m, np.ptp(survey.points, axis=0).max()
    is_apart = distances > min(max(SAME_GROUND_M / cell_m, 1.5), span_m / cell_m / 20)
    return is_apart if is_apart.any() else ~hidden


def _best(errors: dict[str, np.ndarray], weights: np.ndarray, folds: np.ndarray) -> str:
    """Name the estimator whose gain over kriging is largest, less that gain's standard error."""
    squared = {name: np.bincount(folds, weights * one**2) for name, one in errors.items()}
    gains = {name: squared[BASELINE] - one for name, one in squared.items()}
    return max(gains, key=lambda name: gains[name].mean() - gains[name].std() / folds.max() ** 0.5)
