"""The paper's metrics, pooled over maps, with intervals that respect which maps share a layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np

RESAMPLES = 2000
DRAWS_AT_ONCE = 2**21
PSNR_BATCH = 128
SSIM_WINDOW = 11

Numbers = Sequence[float] | np.ndarray


def pooled_rmse(rmse: Numbers, cells: Numbers) -> float:
    """√(Σ cells × rmse² / Σ cells), from each map's RMSE and its number of cells."""
    if np.shape(rmse) != np.shape(cells) or not np.sum(cells):
        raise ValueError("Pooling needs an RMSE and a count of cells for each of one or more maps.")
    return float(np.sqrt(np.average(np.square(rmse), weights=cells)))


def psnr(rmse: Numbers, cells: Numbers) -> float:
    """The peak signal-to-noise ratio in dB, −10 log₁₀(mean squared error), on the [0, 1] scale.

    It takes each map's RMSE and number of cells, and averages over batches of 128 maps.
    """
    batch = np.arange(len(rmse)) // PSNR_BATCH
    squared = np.bincount(batch, np.square(rmse) * cells) / np.bincount(batch, cells)
    with np.errstate(divide="ignore"):
        return float(np.average(-10 * np.log10(squared), weights=np.bincount(batch)))


def ssim(estimate: np.ndarray, truth: np.ndarray) -> float:
    """The structural similarity of two (H, W) maps on the [0, 1] scale.

    The window is Gaussian and 11 cells wide, and a border of 5 cells is left out.
    """
    from skimage.metrics import structural_similarity

    if np.shape(estimate) != np.shape(truth) or min(np.shape(truth)) < SSIM_WINDOW:
        raise ValueError(f"SSIM needs two maps of one shape, at least {SSIM_WINDOW} cells a side.")
    window: dict[str, Any] = {"gaussian_weights": True, "use_sample_covariance": False}
    return float(structural_similarity(estimate, truth, data_range=1, **window))


def robustness_gain(rmse: Any, shifted_rmse: Any) -> Any:
    """G_rob = 1 − rmse / shifted_rmse, where the second is the RMSE of Random → ST-TBS."""
    return 1 - rmse / shifted_rmse


def bootstrapped_mean(
    values: Numbers, layouts: Sequence[str], weights: Numbers | None = None
) -> np.ndarray:
    """The weighted mean of a value for each flight, and then that of each resample of the layouts.

    The resamples depend on `layouts` alone, so arithmetic on two methods' results for the same maps
    is paired. A single layout cannot be resampled, and its resamples are NaN.
    """
    weights = np.ones(len(values)) if weights is None else weights
    names, member_of = np.unique(layouts, return_inverse=True)
    summed, counted = (np.bincount(member_of, w) for w in (np.multiply(values, weights), weights))
    rng, at_once = np.random.default_rng(0), max(DRAWS_AT_ONCE // len(names), 1)
    means = np.full(1 + RESAMPLES, np.average(values, weights=weights))
    for first in range(1, len(means), at_once):
        draws = rng.integers(len(names), size=(min(at_once, len(means) - first), len(names)))
        means[first : first + at_once] = summed[draws].sum(1) / counted[draws].sum(1)
    if len(names) == 1:
        means[1:] = np.nan
    return means


def resampled_runs(scores: np.ndarray, seed: int) -> np.ndarray:
    """The stratified bootstrap of Agarwal et al. 2021: one task's runs, drawn by its own `seed`.

    `scores` and the result are indexed [resample, run]. `scores` may have a single resample.
    """
    runs = scores.shape[1]
    draws = np.random.default_rng([1, seed]).integers(runs, size=(RESAMPLES, runs))
    return np.take_along_axis(scores, draws, 1)


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """The mean of the middle half of all runs on all tasks, which are the last two axes."""
    from scipy import stats

    return stats.trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1)


def performance_profile(scores: np.ndarray, thresholds: Numbers) -> np.ndarray:
    """The share of all runs on all tasks that score below each threshold, on a new last axis."""
    return np.stack([(scores < threshold).mean((-2, -1)) for threshold in thresholds], -1)


def interval(resampled: np.ndarray) -> tuple[Any, Any]:
    """The ends of the central 95% of the resamples, which lie along the first axis."""
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0).tolist()
    return low, high
