"""Fitting what follows the draws, by the map's error at cells that were not sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from rme_models.accurate.calibrated import Calibrated
from rme_models.accurate.correction import Kriging
from rme_models.accurate.ensemble import BLUR_REACH, Averaged, averaged, weighed_again
from rme_models.accurate.fitting.flights import Flight, heard_cells, weights_of
from rme_models.accurate.fitting.optimiser import fit_groups
from rme_models.accurate.likelihood import Pairs
from rme_models.accurate.posterior import DRAWS, judging_survey
from rme_models.physics.constants import Constants
from rme_models.physics.scene import GREY, SURFACE

PROBES, ROUNDS = 128, 3
WALL_ERROR = 0.015  # what the walls add to every flight's RMSE
# The losses' scales, against the optimiser's ridge. Only a few flights bear on the rescoring.
LOSS_SCALE, RESCORING_SCALE = 10.0, 2.0
BAND, BAND_STDS = 0.9, 1.645


class Mapping(NamedTuple):
    """`ways` (draws, 3, cells, 7, 7) surround the `cells`: the samples, and then the probes."""

    flight: Flight
    judging: tuple[Pairs, np.ndarray, np.ndarray, np.ndarray]  # as `weighed_again` takes them
    places: np.ndarray
    cells: np.ndarray
    ways: np.ndarray

    @property
    def signal(self) -> np.ndarray:
        return self.flight.truth.signal[tuple(self.cells[-PROBES:].T)]


def mapping_example(flight: Flight, constants: Constants, rng: np.random.Generator) -> Mapping:
    scene, survey = flight.scene, judging_survey(flight.scene, flight.cells, flight.values)
    places, shares, old = Calibrated(survey, constants).drawn(DRAWS)
    ways, (rows, cols) = scene.fields(places, surface=True), survey.cells.T
    pairs = Pairs.of(scene, ways[:, :, rows, cols].T, survey.cells, places)
    cells = np.concatenate([flight.cells, heard_cells(flight, PROBES, rng)])
    return Mapping(flight, (pairs, survey.values, shares, old), places, cells, _round(ways, cells))


def fit_rescoring(constants: Constants, examples: Sequence[Mapping]) -> Constants:
    def errors(tried: Constants, example: Mapping) -> np.ndarray:
        _, weights, shares = weighed_again(tried, *example.judging)
        ways = example.ways[:, :, -PROBES:, BLUR_REACH, BLUR_REACH] * GREY
        fields = ways[:, :SURFACE].max(1)
        return weights @ (fields + shares[:, None] * (ways[:, SURFACE] - fields)) - example.signal

    return fit_groups(
        constants,
        ("rescoring",),
        lambda tried: np.array([errors(tried, one) for one in examples]),
        lambda found: RESCORING_SCALE * _map_loss(found, examples),
        ROUNDS,
    )


def fit_correction(constants: Constants, examples: Sequence[Mapping]) -> Constants:
    """And then the spread."""
    ensembles, signal = (
        [_ensemble(constants, one) for one in examples],
        [e.signal for e in examples],
    )

    def predicted(tried: Constants) -> tuple[np.ndarray, np.ndarray]:
        found = [
            Kriging(tried, *ensemble).predict(np.arange(len(one.flight.cells)), one.flight.values)
            for ensemble, one in zip(ensembles, examples, strict=True)
        ]
        means, parts = ([one[k][..., -PROBES:] for one in found] for k in range(2))
        return np.subtract(means, signal), np.array(parts)

    groups = "correction", "correction_errors"
    constants = fit_groups(
        constants,
        groups,
        lambda c: predicted(c)[0],
        lambda e: LOSS_SCALE * _map_loss(e, examples),
        ROUNDS,
    )
    return _fit_spread(constants, *predicted(constants), _weights(examples))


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


def _ensemble(constants: Constants, example: Mapping) -> tuple[Averaged, np.ndarray, np.ndarray]:
    """As `Kriging` takes it."""
    scene, places, cells = example.flight.scene, example.places, example.cells
    drawn = weighed_again(constants, *example.judging)
    in_sight = np.array([_round(scene.unshadowed(place), cells) for place in places])
    grids, weights = averaged(example.ways, in_sight, drawn), drawn.weights
    mean = Averaged._make(grid[:, BLUR_REACH, BLUR_REACH] for grid in grids)
    walled = scene.walled[tuple(cells.T)] + weights @ scene.walled[tuple(places.T)]
    return mean, (cells - weights @ places).T.astype(np.float32), walled


def _round(grids: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """All that the blur reads round each cell."""
    padded = np.pad(grids, [(0, 0)] * (grids.ndim - 2) + [(BLUR_REACH,) * 2] * 2, "symmetric")
    windows = sliding_window_view(padded, (2 * BLUR_REACH + 1,) * 2, (-2, -1))
    return windows[..., cells[:, 0], cells[:, 1], :, :]


def _map_loss(errors: torch.Tensor, examples: Sequence[Mapping]) -> torch.Tensor:
    return (_weights(examples) @ _with_walls(errors.square()).sqrt()).log()


def _with_walls(squares: torch.Tensor) -> torch.Tensor:
    return squares.mean(1) + WALL_ERROR**2


def _weights(examples: Sequence[Mapping]) -> torch.Tensor:
    return torch.from_numpy(weights_of([one.flight for one in examples]))
