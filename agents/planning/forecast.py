"""What readings would say, and how much of an objective's target they would explain.

A reading is the field of one of the estimator's `Draws`, plus a residual: the error of the
propagation model, which is a Gaussian process. Levels are in dB above the scale's floor.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from rme_models.conditioning import conditional_covariance
from uavradio_env import Draws, Site
from uavradio_env.objectives.objective import Objective

TEMPERING = 0.5  # the exponent of the draws' weights, so that even a sure transmitter has rivals
SLOPE_STEP_DB = 8.0  # about the residual's size in shadow
FLAT_STAKE = 0.2  # of a place where the target does not vary, against 1 more where it varies most

SIGHT_DB, SHADOW_DB = 2.0, 9.0  # the residual's standard deviation
FULL_SHADE = 0.3  # the shade beyond which the residual grows no further
FLOOR_WIDTH_DB = 4.0  # over which the residual fades out below the floor
BROAD_SHARE = 0.45  # of the correlation, which lasts four times as far as the rest
HEIGHT_STRETCH = 10.0  # a metre of height counts as this many of level distance
SPECKLE_SHARE = 0.5  # the variance that a reading shares with no other, over the residual's
LEAST_NOISE_DB = 0.5
RAY_RAD, RAY_M, NEAREST_M = 0.125, 500.0, 10.0  # correlation lengths across and along rays

CENTRAL_LENGTH, CENTRAL_WIDTH = 0.4, 0.4  # as shares of the map's side
CENTRAL_SPECKLE_SHARE = 0.1


class Forecast(NamedTuple):
    """The joint Gaussian of readings at n places and of k targets.

    Attributes:
        covariance: (n, n), between the readings.
        nugget: (n,), the variance that each reading shares with no other.
        cross: (n, k), between the readings and the targets.
        variance: The sum of the targets' variances.
    """

    covariance: np.ndarray
    nugget: np.ndarray
    cross: np.ndarray
    variance: float

    @classmethod
    def of_field(cls, covariance: np.ndarray, nugget: np.ndarray, stakes: np.ndarray) -> "Forecast":
        """The targets are the signal at the places, whose squared errors weigh (n,) `stakes`."""
        cross = (covariance * np.sqrt(stakes)).astype(np.float32)
        return cls(covariance, nugget, cross, covariance.diagonal() @ stakes)


@dataclass(frozen=True)
class ShadowResidual:
    """A volume's residual, whose covariance is a(x) a(x') ((1 - b) exp(-d / l) + b exp(-d / 4l)).

    The deviation a is small in sight of the transmitter, large in shadow, and 0 below the floor.

    Attributes:
        length_m: The correlation length l.
        along_rays: The share of the correlation that follows the transmitter's rays instead. A
            misjudged roof spoils the whole shadow behind it, so dense readings should cross rays.
    """

    length_m: float = 50.0
    along_rays: float = 0.0

    def prior(
        self, cells: np.ndarray, truths: Draws, noise_db: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (n, n) covariance at (n, 3) cells, and the (n,) noise variance of their readings."""
        site = site_of(truths)
        assert site.altitudes_m is not None
        shades = np.full_like(truths.fields, FULL_SHADE) if truths.shades is None else truths.shades
        std_db = np.interp(at_cells(shades, cells, site), (0, FULL_SHADE), (SIGHT_DB, SHADOW_DB))
        is_heard = special.expit(levels_db(truths, cells) / FLOOR_WIDTH_DB)
        variance = truths.weights @ (is_heard * std_db**2)

        points_m = np.column_stack([cells[:, 1:] * site.cell_m, site.altitudes_m[cells[:, 0]]])
        stretched_m = points_m * (1, 1, HEIGHT_STRETCH)
        broad = np.exp(cdist(stretched_m, stretched_m).astype(np.float32) / (-4 * self.length_m))
        correlation = (1 - BROAD_SHARE) * np.square(broad * broad) + BROAD_SHARE * broad
        if self.along_rays:
            offsets_m = points_m - truths.transmitter * (site.cell_m, site.cell_m, 1)
            away_m = np.linalg.norm(offsets_m, axis=1, keepdims=True) + NEAREST_M
            polar = np.column_stack([offsets_m / away_m / RAY_RAD, away_m / RAY_M])
            on_rays = np.exp(-cdist(polar, polar).astype(np.float32))
            correlation += self.along_rays * (on_rays - correlation)
        noise = SPECKLE_SHARE * variance + noise_db**2 + LEAST_NOISE_DB**2
        return correlation * np.outer(np.sqrt(variance), np.sqrt(variance)), noise


@dataclass(frozen=True)
class CentralResidual:
    """A map's residual: a `central_field` whose variance at its centre is least² + (v / 1 dB)².

    v is the mean variance between the draws. A few draws differ even in faint, far corners, where
    readings would not tell them apart, and without the second term the UAV would linger there.
    """

    least_db: float = 4.0

    def prior(
        self, cells: np.ndarray, truths: Draws, noise_db: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (n, n) covariance at (n, 2) cells, and the (n,) noise variance of their readings."""
        site, levels = site_of(truths), levels_db(truths, cells).clip(0)
        variance = truths.weights @ np.square(levels - truths.weights @ levels).mean(1)
        size = self.least_db**2 + variance**2
        covariance, nugget = central_field(cells, site)
        return size * covariance, size * nugget + noise_db**2


def central_field(cells: np.ndarray, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """s(x) s(x') exp(-d / l) at (n, 2) cells, and its nugget. s is a Gaussian bump, 1 mid-map."""
    points = (cells + 0.5 - np.divide(site.shape, 2)) / max(site.shape)
    std = np.exp(np.square(points).sum(1) / (-2 * CENTRAL_WIDTH**2))
    correlation = np.exp(cdist(points, points) / -CENTRAL_LENGTH)
    return correlation * np.outer(std, std), CENTRAL_SPECKLE_SHARE * std**2


def forecast(
    draws: Draws,
    truths: Draws,
    objective: Objective,
    residual: ShadowResidual | CentralResidual,
    noise_db: float,
    read: np.ndarray,
    places: np.ndarray,
    areas: np.ndarray,
) -> Forecast:
    """Readings vary by the residual, and as the draws disagree with the truths' mean.

    Args:
        draws: The likely transmitters.
        truths: The transmitters that are taken for the true one. Only an oracle's are not `draws`.
        objective: Its `target` is what the readings should explain.
        residual: The model of what the draws' fields miss.
        noise_db: The sensor's standard deviation.
        read: The cells that have been read.
        places: The n cells that could be read.
        areas: (n,), how much of the site each place stands for.
    """
    prior, noise = residual.prior(np.concatenate([read, places]), truths, noise_db)
    roots = np.sqrt(draws.weights[:, None])
    expected = truths.weights @ levels_db(truths, places).clip(0)
    spread = roots * (levels_db(draws, places).clip(0) - expected)
    covariance = conditional_covariance(prior, noise[: len(read)]) + spread.T @ spread
    # A few readings tell a few draws apart, but not the many transmitters that they stand for.
    nugget = noise[len(read) :] + np.square(spread).sum(0)

    if (target := checked_target(objective, draws)).ndim == 2:
        misses = roots * (target - truths.weights @ objective.target(truths))
        return Forecast(covariance, nugget, spread.T @ misses, float(np.square(misses).sum()))
    site = site_of(truths)
    slopes = np.abs(at_cells(target_slopes(objective, truths, SLOPE_STEP_DB), places, site))
    # A target that is nearly flat everywhere must not have its faint slopes magnified.
    steepness = slopes / max(slopes.max(), np.abs(target).max() / np.ptp(site.dbm_range), 1e-30)
    return Forecast.of_field(covariance, nugget, areas * (truths.weights @ steepness + FLAT_STAKE))


def checked_target(objective: Objective, draws: Draws) -> np.ndarray:
    """The objective's `target`: a field for each draw, or a row of numbers."""
    target = np.asarray(objective.target(draws))
    is_rows = target.ndim == 2 and len(target) == len(draws.fields)
    if not (is_rows or target.shape == draws.fields.shape) or not np.isfinite(target).all():
        raise ValueError(
            f"An objective's target must be finite, with the shape of the draws' fields, "
            f"{draws.fields.shape}, or ({len(draws.fields)}, k). Its shape is {target.shape}."
        )
    return target


def target_slopes(objective: Objective, draws: Draws, step_db: float) -> np.ndarray:
    """A field target's change for each dB of signal above the floor, by central differences."""
    step = float(step_db / np.ptp(site_of(draws).dbm_range))
    middle = draws.fields.clip(step)
    above = objective.target(replace(draws, fields=middle + step))
    below = objective.target(replace(draws, fields=middle - step))
    return np.subtract(above, below, dtype=middle.dtype) / (2 * step_db)


def tempered(draws: Draws, exponent: float = TEMPERING) -> Draws:
    """The same draws, with their weights raised to a power."""
    weights = draws.weights**exponent
    return replace(draws, weights=weights / weights.sum())


def levels_db(draws: Draws, cells: np.ndarray) -> np.ndarray:
    """(draws, cells): each field in dB above the floor, and negative below it."""
    site = site_of(draws)
    return at_cells(draws.fields, cells, site) * float(np.ptp(site.dbm_range))


def at_cells(grids: np.ndarray, cells: np.ndarray, site: Site) -> np.ndarray:
    """(n, m): n grids that span the site, at m of its cells. Beyond the site, the edge serves."""
    squares = ((cells + 0.5) * grids.shape[1:] / site.shape).astype(int)
    flat = np.ravel_multi_index(squares.T, grids.shape[1:], mode="clip")
    return grids.reshape(len(grids), -1).take(flat, 1)


def site_of(draws: Draws) -> Site:
    """`Estimate.draw` has filled it in."""
    assert draws.site is not None
    return draws.site
