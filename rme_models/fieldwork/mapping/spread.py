"""How far a reading may lie from the map, as the errors on held-out rows show it."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtr, stdtrit

DEGREES = 6  # fading and shadows have heavy tails
T_STD = (DEGREES / (DEGREES - 2)) ** 0.5
# Ten stretches leave the variance itself in doubt, as ten draws would: n − 1 over n − 3.
INFLATION = 9 / 7
LEAST_DB = 0.01


class Spread(NamedTuple):
    """A reading is Student-t round the map, with a variance of floor + gain × the estimator's.

    `shared` is the part of that variance which all cells are taken to have in common.
    """

    floor: float
    gain: float
    shared: float

    @classmethod
    def fit(
        cls, errors: np.ndarray, std: np.ndarray, weights: np.ndarray, folds: np.ndarray
    ) -> Self:
        """Fit to each row's held-out error, its estimator's own `std`, its weight and its fold."""
        error2, std2 = (np.average(one**2, weights=weights) for one in (errors, std))
        root = np.sqrt(weights)
        floor = nnls(np.column_stack([root, root * std**2]), root * errors**2)[0][0]
        # The flight cannot show how the error grows far from it, so growth is never fitted away.
        floor = min(floor, error2 / 2) if std2 > 1e-12 else error2
        spread = cls(floor, (error2 - floor) / max(std2, 1e-12), 0.0)
        sizes = np.bincount(folds, weights)
        biases = (
            np.bincount(folds, weights * errors / spread.std(std))[sizes > 0] / sizes[sizes > 0]
        )
        shared = biases.mean() ** 2 + biases.var() / max(len(biases) - 1, 1)
        return spread._replace(shared=min(float(shared), 1))

    def std(self, own: np.ndarray) -> np.ndarray:
        """Return the deviation of a reading in dB, from the estimator's own deviation."""
        return np.maximum(np.sqrt(INFLATION * (self.floor + self.gain * own**2)), LEAST_DB)


class Forecast(NamedTuple):
    """A single reading at each place, in two parts: whether it is heard, and if so, how well.

    Service may end abruptly, tens of dB above the floor. One smooth field through the readings
    and the floor would ring at that edge, and its error there would widen the spread everywhere.
    """

    mean: np.ndarray
    std: np.ndarray
    unheard: np.ndarray  # the chance of no service

    def at(self, rows: np.ndarray) -> "Forecast":
        """Return the forecast for some of the places."""
        return Forecast(self.mean[rows], self.std[rows], self.unheard[rows])

    def outage(self, threshold: float | np.ndarray) -> np.ndarray:
        """Return the chance of no service, or of a reading below the threshold."""
        weak = stdtr(DEGREES, (threshold - self.mean) / self.std * T_STD)
        return self.unheard + (1 - self.unheard) * weak


def quantile(chance: float | np.ndarray) -> np.ndarray:
    """Return the error, in standard deviations, below which a reading falls with this chance."""
    return stdtrit(DEGREES, np.clip(chance, 1e-9, 1 - 1e-9)) / T_STD


def half_width(share: float) -> float:
    """Return the half-width, in standard deviations, of the band with this share of readings."""
    return float(quantile((1 + share) / 2))
