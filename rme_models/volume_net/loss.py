"""What `volume-net` learns from: where the transmitter was, and the volume at random free cells.

Each flight is scored after several of its readings. The filter runs over all candidates without
gradients, and then with them over the few that matter.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rme_models.networks.loss import (
    SCORED_AT,
    Batch,
    Loss,
    ScoredFlight,
    locating_loss,
    priority_noise,
    sample_rivals,
    strongest_cell,
)
from rme_models.volume_net.correction import at_places
from rme_models.volume_net.draws import chances_of
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT
from rme_models.volume_net.network import VolumeNetwork, alike_chunks
from rme_models.volume_net.readings import SPAN, USUAL_POWER, WIDTH
from rme_models.volume_net.scene import kept_scene
from rme_models.volume_net.skyline import COARSE, Skyline
from uavradio_env import RadioMap

PROBES, RIVALS, MOST_TRANSMITTERS = 1024, 192, 4
AT_ONCE = 16  # slabs of layers, which go through the correction together
MASK_ONLY_SHARE = 0.04  # of flights, which are not told the buildings' heights
NEAR_CELLS, NEAR_M = 1.5, 3.0  # how far a candidate may be from a transmitter, along and upwards
LOCATING_WEIGHT, FIELD_WEIGHT = 0.5, 10.0
LEAST_SQUARED_ERROR = 0.1  # in bels², under a root, so that no flight outweighs the rest


class VolumeExamples:
    def __init__(self, volume: RadioMap) -> None:
        self._volume, self._free = volume, np.flatnonzero(~volume.blocked)
        known = volume.transmitters
        if known is None or not len(known):
            known = np.array([[*strongest_cell(volume), np.nan]])
        places = np.column_stack([self._on_frame(known[:, :2]), known[:, 2]])
        self._transmitters = np.resize(places, (MOST_TRANSMITTERS, 3))

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        site, probes = self._volume.site, rng.choice(self._free, PROBES)
        layers, *rest = np.unravel_index(probes, site.shape)
        if rng.random() < MASK_ONLY_SHARE:
            site = replace(site, heights_m=None)
        return {
            "flight": ScoredFlight(site, cells, values, rng),
            "noise": priority_noise(COARSE.candidates, rng),
            "transmitters": self._transmitters,
            "probes": np.column_stack([self._on_frame(np.transpose(rest)), layers]).astype("f4"),
            "signal": self._volume.signal.take(probes),
        }

    def _on_frame(self, cells: np.ndarray) -> np.ndarray:
        return (cells + 0.5) * np.divide(FRAME, self._volume.shape[1:]) - 0.5


class VolumeLoss(Loss):
    """The log loss of the transmitter's place, and `of_errors` for the volume."""

    network: VolumeNetwork
    needs_float32 = True

    def examples_of(self, first_map: RadioMap) -> type[VolumeExamples]:
        return VolumeExamples

    def forward(self, batch: Batch) -> torch.Tensor:
        flights, device = batch["flight"], batch["signal"].device
        scored_at = np.array([flight.scored_at for flight in flights])
        running, states = Filter(self.network.likelihood, len(flights)), []
        rows = np.zeros((scored_at.max(), len(flights), WIDTH), np.float32)
        paths = np.zeros((*rows.shape[:2], 2, RIVALS), np.float32)
        near, log_weights = np.empty((2, len(flights), 1, RIVALS), np.float32)
        for index, flight in enumerate(flights):
            scored, rows[: len(flight.cells), index], all_paths = _flown(running, index, flight)
            states += scored
            skyline = running.readings.scenes[index].skyline
            nearness = _nearness(skyline, batch["transmitters"][index].cpu().numpy())
            chances = [chances_of(state[LOG_JOINT]) for state in scored]
            likely = np.sum([one / one.sum() for one in chances], 0)
            noise = batch["noise"][index].cpu().numpy()
            rivals, log_weights[index] = sample_rivals(likely, nearness, RIVALS, noise)
            near[index] = nearness[rivals]
            for turn, one in enumerate(all_paths):
                paths[turn, index] = one.take(rivals, 1)

        arrays = running.readings.facts, rows, paths, near, log_weights
        facts, *turns, targets, weights = (torch.as_tensor(one, device=device) for one in arrays)
        log_joint = self._filtered(facts[:, USUAL_POWER], *turns)
        log_joint = log_joint[np.arange(len(flights))[:, None], scored_at]
        loss = LOCATING_WEIGHT * locating_loss(log_joint + weights, targets)

        surveys, counts = np.arange(len(flights)).repeat(SCORED_AT), scored_at.ravel()
        for chunk in alike_chunks(running.readings, surveys, counts, AT_ONCE):
            whose, scored = surveys[chunk], [states[one] for one in chunk]
            grids = self.network(running.readings, whose, counts[chunk], scored)
            probes, span = batch["probes"][whose], facts[whose, SPAN : SPAN + 1]
            mean, std = at_places(torch.stack(grids, 1), *probes.split([2, 1], 2)).unbind(2)
            errors = (mean - batch["signal"][whose]) * span
            loss = loss + of_errors(errors, std * span) / len(surveys)
        return loss

    def _filtered(
        self, usual_powers: torch.Tensor, rows: torch.Tensor, paths: torch.Tensor
    ) -> torch.Tensor:
        """The (flights, 1 + turns, RIVALS) log joint. `rows` and `paths` go by turn first."""
        likelihood = self.network.likelihood
        variances = likelihood.power_std.square().expand_as(usual_powers)
        prior = torch.stack([0 * usual_powers, usual_powers, variances], 1)
        states = [prior.unsqueeze(2).expand(-1, -1, RIVALS)]
        given = likelihood.coefficients(rows.flatten(0, 1)).unflatten(0, rows.shape[:2])
        for coefficients, to_reading in zip(given, paths, strict=True):
            states.append(likelihood.forward(states[-1], coefficients, to_reading))
        return torch.stack([state[:, LOG_JOINT] for state in states], 1)


def _flown(
    running: Filter, survey: int, flight: ScoredFlight
) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
    """Run the filter. It gives the states that are scored, and each reading's row and paths."""
    running.reset(survey, kept_scene(flight.site))
    running.readings.add(np.full(len(flight.cells), survey), flight.cells, flight.values)
    rows, paths = np.empty((len(flight.cells), WIDTH), np.float32), []
    states = {0: running.state[survey].copy()}
    for count in range(1, len(rows) + 1):
        rows[count - 1], to_reading = running.hear(survey, count)
        paths.append(to_reading)
        if count in flight.scored_at.tolist():
            states[count] = running.state[survey].copy()
    return [states[count] for count in flight.scored_at], rows, paths


def _nearness(skyline: Skyline, transmitters: np.ndarray) -> np.ndarray:
    """How near each candidate is to any transmitter, as a share of the nearest candidate's.

    A transmitter's height may be NaN, and is then ignored.
    """
    along = np.arange(0, FRAME, FRAME // COARSE.points, dtype=np.float32)
    logs = np.full(skyline.masts_m.shape, -np.inf, np.float32)
    for row, col, height_m in np.unique(transmitters, axis=0).tolist():
        squared = np.add.outer((along - row) ** 2, (along - col) ** 2) / NEAR_CELLS**2
        rise = 0 if np.isnan(height_m) else (skyline.masts_m - height_m) / NEAR_M
        logs = np.maximum(logs, -(squared + np.square(rise)) / 2)
    return np.exp(np.maximum(logs - logs.max(), -60), dtype=np.float32).ravel()


def of_errors(errors: torch.Tensor, std: torch.Tensor) -> torch.Tensor:
    """The field's loss, summed over flights, from the (B, probes) errors in bels.

    It is their root mean square, plus their Gaussian negative log likelihood under `std`.
    """
    surprise = (errors.detach() / std).square().div(2) + std.log()
    roots = (errors.square().mean(1) + LEAST_SQUARED_ERROR).sqrt()
    return (FIELD_WEIGHT * roots + surprise.mean(1)).sum()
