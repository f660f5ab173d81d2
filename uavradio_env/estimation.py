"""What an estimator is. The estimators themselves live in `rme_models`, which needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from uavradio_env.maps.radio_map import RadioMap


@dataclass(frozen=True)
class Estimate:
    """A rebuilt map: float32 (H, W) arrays on the samples' scale. `std` is None if unknown."""

    mean: np.ndarray
    std: np.ndarray | None = None


@runtime_checkable
class Estimator(Protocol):
    def estimate(self, blocked: np.ndarray, cells: np.ndarray, values: np.ndarray) -> Estimate:
        """Rebuild the map from the buildings and the `values` read at (n, 2) `cells`; n may be 0."""
        ...


@dataclass(frozen=True)
class Scores:
    """How good the estimates of several surveys are, and what a policy is shown of them."""

    STD_GAIN: ClassVar[float] = 4.0

    errors: np.ndarray  # (n, 2): rmse and rmse_free
    pictures: np.ndarray | None  # uint8 (n, 2, 64, 64): 255 * mean, and 255 * STD_GAIN * std


class Scorer(Protocol):
    """An estimator's own, faster way to score a batch of flights, made by its `scorer` method."""

    def begin(self, slot: int, truth: RadioMap) -> None:
        """A new episode starts in this slot. `truth` is for scoring, never for estimating."""
        ...

    def score(
        self,
        slots: np.ndarray,
        surveys: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
        pictures: bool,
    ) -> Scores:
        """Score the (blocked, cells, values) of each slot."""
        ...


def estimate_errors(mean: np.ndarray, truth: RadioMap) -> tuple[float, float]:
    """The RMSE over all cells, and over free cells."""
    squared = np.square(mean - truth.signal, dtype=np.float64)
    return float(np.sqrt(squared.mean())), float(np.sqrt(squared.mean(where=~truth.blocked)))


def default_estimator(radio_map: RadioMap) -> str:
    """What "default" stands for on this map."""
    is_urban = radio_map.family == "urban" and radio_map.shape == (256, 256)
    return "urban-net" if is_urban else "general-net"
