"""Running the estimator on each UAV's samples, and measuring its answer against the truth."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uavradio_env.envs.observation import VIEW
from uavradio_env.estimation import (
    Estimator,
    EstimatorChoice,
    Scorer,
    Scores,
    estimate_errors,
    run_estimator,
)
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.resize import shrink


class Referee:
    def __init__(self, choice: EstimatorChoice, uavs: int, samples: int) -> None:
        self.choice = choice
        self.errors = np.zeros((uavs, 2))  # the latest rmse and rmse_free
        self.history = np.full((uavs, samples + 1), np.nan, np.float32)  # rmse_free, by samples
        self._scorers: dict[int, Scorer] = {}  # by the estimator's id
        self._scorer_of: dict[int, Scorer] = {}  # by slot, once it has been told the slot's map

    def begin(self, slots: np.ndarray) -> None:
        self.history[slots] = np.nan
        for slot in slots.tolist():
            self._scorer_of.pop(slot, None)

    def score(
        self,
        slots: np.ndarray,
        flight_of: Callable[[int], tuple[RadioMap, np.ndarray, np.ndarray]],
        pictures: bool,
    ) -> np.ndarray:
        """Update `errors` for these slots, and return their estimates' pictures if asked to."""
        flights = [flight_of(slot) for slot in slots.tolist()]
        places_of: dict[Scorer, list[int]] = defaultdict(list)
        for place, slot in enumerate(slots.tolist()):
            if slot not in self._scorer_of:
                scorer = self._scorer_for(flights[place][0])
                scorer.begin(slot, flights[place][0])
                self._scorer_of[slot] = scorer
            places_of[self._scorer_of[slot]].append(place)

        seen = np.empty((len(slots) * pictures, 2, VIEW, VIEW), np.uint8)
        for scorer, places in places_of.items():
            surveys = [(flights[place][0].blocked, *flights[place][1:]) for place in places]
            scores = scorer.score(slots[places], surveys, pictures)
            self.errors[slots[places]] = scores.errors
            if scores.pictures is not None:
                seen[places] = scores.pictures
        self.history[slots, [len(cells) for _, cells, _ in flights]] = self.errors[slots, 1]
        return seen

    def _scorer_for(self, radio_map: RadioMap) -> Scorer:
        estimator = self.choice.for_map(radio_map)
        if id(estimator) not in self._scorers:
            self._scorers[id(estimator)] = _make_scorer(estimator, len(self.errors))
        return self._scorers[id(estimator)]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_scorers": {}, "_scorer_of": {}}


def _make_scorer(estimator: Any, slots: int) -> Scorer:
    """A subclass or wrapper with its own `estimate` must not be scored as its base class."""
    for kind in type(estimator).__mro__:
        if "scorer" in vars(kind):
            return estimator.scorer(slots)
        if "estimate" in vars(kind):
            break
    return PlainScorer(estimator)


class PlainScorer:
    """Scores any estimator, one full-size estimate at a time."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._truths: dict[int, RadioMap] = {}

    def begin(self, slot: int, truth: RadioMap) -> None:
        self._truths[slot] = truth

    def score(
        self,
        slots: np.ndarray,
        surveys: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
        pictures: bool,
    ) -> Scores:
        errors = np.empty((len(slots), 2))
        seen = np.zeros((len(slots), 2, VIEW, VIEW), np.uint8) if pictures else None
        for place, survey in enumerate(surveys):
            estimate = run_estimator(self._estimator, *survey)
            errors[place] = estimate_errors(estimate.mean, self._truths[slots[place]])
            if seen is not None:
                seen[place, 0] = shrink(estimate.mean, VIEW)
                if estimate.std is not None:
                    seen[place, 1] = shrink(estimate.std * Scores.STD_GAIN, VIEW)
        return Scores(errors, seen)
