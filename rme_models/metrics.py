"""Pooling errors over maps, with intervals that respect which maps share a layout."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2000


def pooled_rmse(rmse: Sequence[float] | np.ndarray, cells: Sequence[int] | np.ndarray) -> float:
    """The root of the squared error summed over maps and divided by their cells."""
    return float(np.sqrt(np.average(np.square(rmse), weights=cells)))


def resampled_rmse(rmse: np.ndarray, cells: np.ndarray, layouts: Sequence[str]) -> np.ndarray:
    """The pooled RMSE of bootstrap resamples of the layouts.

    The resamples depend on `layouts` alone, so those of two methods on the same maps are paired.
    """
    names, member_of = np.unique(layouts, return_inverse=True)
    squared, counted = np.bincount(member_of, rmse**2 * cells), np.bincount(member_of, cells)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(names), size=len(names)) for _ in range(RESAMPLES))
    return np.sqrt([squared[draw].sum() / counted[draw].sum() for draw in draws])


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)
