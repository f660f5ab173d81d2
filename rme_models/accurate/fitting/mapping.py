"""Fitting what follows the draws, by the map's error at cells that were not sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from rme_models.accurate.calibrated import Calibrated
from rme_models.accurate.correction import ErrorKriging
from rme_models.accurate.ensemble import (
    BLUR_REACH,
    DrawnTransmitters,
    EnsembleMean,
    ensemble_mean,
    importance_weights,
)
from rme_models.accurate.fitting.flights import Flight, heard_cells, weights_of
from rme_models.accurate.fitting.optimiser import fit_groups
from rme_models.accurate.posterior import DRAWS, locating_samples
from rme_models.physics.constants import Constants
from rme_models.physics.scene import GREY, SURFACE

PROBES, ROUNDS = 128, 3
WALL_ERROR = 0.015  # what the walls add to every flight's RMSE
# The losses' scales, against the optimiser's ridge. Only a few flights bear on the rescoring.
LOSS_SCALE, RESCORING_SCALE = 10.0, 2.0
BAND, BAND_STDS = 0.9, 1.645


class MappingExample(NamedTuple):
    """A flight, its drawn transmitters, and their fields round its samples and PROBES probes."""

    flight: Flight
    drawn: DrawnTransmitters
    cells: np.ndarray  # the samples, and then the probes
    ways: np.ndarray  # (draws, 3, cells, 7, 7)
    signal: np.ndarray  # the truth at the probes


def mapping_example(
    flight: Flight, constants: Constants, rng: np.random.Generator
) -> MappingExample:
    samples = locating_samples(flight.scene, flight.cells, flight.values)
    drawn, ways = Calibrated(samples, constants).draw(DRAWS)
    probes = heard_cells(flight, PROBES, rng)
    cells, signal = np.concatenate([flight.cells, probes]), flight.truth.signal[tuple(probes.T)]
    return MappingExample(flight, drawn, cells, _windows(ways, cells), signal)


def fit_rescoring(constants: Constants, examples: Sequence[MappingExample]) -> Constants:
    """Fit the constants of the draws' importance weights."""
    flight_weights = weights_of(examples)

    def errors(tried: Constants, example: MappingExample) -> np.ndarray:
        weights, shares = importance_weights(tried, example.drawn)
        ways = example.ways[:, :, -PROBES:, BLUR_REACH, BLUR_REACH] * GREY
        fields = ways[:, :SURFACE].max(1)
        return weights @ (fields + shares[:, None] * (ways[:, SURFACE] - fields)) - example.signal

    return fit_groups(
        constants,
        ("rescoring",),
        lambda tried: np.array([errors(tried, one) for one in examples]),
        lambda found: RESCORING_SCALE * _map_loss(found, flight_weights),
        ROUNDS,
    )


def fit_correction(constants: Constants, examples: Sequence[MappingExample]) -> Constants:
    """Fit the kriging constants, then calibrate the predictive standard deviation."""
    ensembles, weights = [_ensemble(constants, one) for one in examples], weights_of(examples)

    def errors_and_parts(tried: Constants) -> tuple[np.ndarray, np.ndarray]:
        errors, parts = [], []
        for (flight, _, cells, _, signal), ensemble in zip(examples, ensembles, strict=True):
            kriging = ErrorKriging(tried, flight.scene, cells, *ensemble)
            mean, variances = kriging.predict(np.arange(len(flight.cells)), flight.values)
            errors.append(mean[-PROBES:] - signal)
            parts.append(variances[:, -PROBES:])
        return np.array(errors), np.array(parts)

    constants = fit_groups(
        constants,
        ("correction", "correction_errors"),
        lambda tried: errors_and_parts(tried)[0],
        lambda errors: LOSS_SCALE * _map_loss(errors, weights),
        ROUNDS,
    )
    return _fit_spread(constants, *errors_and_parts(constants), weights)


def _fit_spread(
    constants: Constants, errors: np.ndarray, parts: np.ndarray, weights: torch.Tensor
) -> Constants:
    """The band should hold BAND of the errors, as tightly as it can: that is the pinball loss. A
    flight's stated error should also match its whole error: that is a normal's likelihood.
    """
    sizes = torch.tensor(abs(errors), dtype=torch.float32)

    def loss(log_variance: torch.Tensor) -> torch.Tensor:
        beyond = sizes - BAND_STDS * (log_variance / 2).exp()
        pinball = weights @ torch.maximum(BAND * beyond, (BAND - 1) * beyond).mean(1)
        ratios = _with_walls(sizes.square()) / _with_walls(log_variance.exp())
        return LOSS_SCALE * (pinball.log() + weights @ (ratios - ratios.log()))

    return fit_groups(constants, ("spread",), lambda c: np.log(c.spread @ parts), loss, 2 * ROUNDS)


def _ensemble(
    constants: Constants, example: MappingExample
) -> tuple[EnsembleMean, np.ndarray, np.ndarray]:
    """What `Calibrated.ensemble` gives, at the example's cells alone."""
    flight, drawn, cells, ways, _ = example
    weights, surface_shares = importance_weights(constants, drawn)
    in_sight = _windows(flight.scene.in_sight(drawn.places), cells)
    grids = ensemble_mean(ways, in_sight, drawn.shares, weights, surface_shares)
    mean = EnsembleMean._make(grid[:, BLUR_REACH, BLUR_REACH] for grid in grids)
    return mean, drawn.places, weights


def _windows(grids: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The (..., cells, 7, 7) parts of (..., H, W) grids that the blur reads round each cell."""
    padded = np.pad(grids, [(0, 0)] * (grids.ndim - 2) + [(BLUR_REACH,) * 2] * 2, "symmetric")
    windows = sliding_window_view(padded, (2 * BLUR_REACH + 1,) * 2, (-2, -1))
    return windows[..., cells[:, 0], cells[:, 1], :, :]


def _map_loss(errors: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The logarithm of the flights' mean RMSE."""
    return (weights @ _with_walls(errors.square()).sqrt()).log()


def _with_walls(squares: torch.Tensor) -> torch.Tensor:
    return squares.mean(1) + WALL_ERROR**2
