"""What `volume-net` learns from: where the transmitter was, and the volume at random free cells.

Each flight is scored after several of its readings. The filter runs over all candidates without
gradients, and then with them over the few that matter.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rme_models.networks.loss import Loss
from rme_models.volume_net.correction import at_places
from rme_models.volume_net.draws import chances_of
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.horizons import FRAME
from rme_models.volume_net.likelihood import LOG_JOINT, Likelihood
from rme_models.volume_net.network import VolumeNetwork
from rme_models.volume_net.readings import SPAN, USUAL_POWER, WIDTH
from rme_models.volume_net.scene import Scene, check_volume, scale_of
from rme_models.volume_net.skyline import COARSE, Skyline, kept_skyline, roofs_of
from uavradio_env import RadioMap
from uavradio_env.arguments import checks

SCORED_AT, PROBES, RIVALS, MOST_TRANSMITTERS = 3, 1024, 192, 4
AT_ONCE = 16  # estimates, which are padded to the most readings among them
MASK_ONLY_SHARE = 0.04  # of flights, which are not told the buildings' heights
NEAR_CELLS, NEAR_M = 1.5, 3.0  # how far a candidate may be from a transmitter, along and upwards
LOCATING_WEIGHT, FIELD_WEIGHT = 0.5, 10.0
LEAST_SQUARED_ERROR = 0.1  # in bels², under a root, so that no flight outweighs the rest


class VolumeExamples:
    def __init__(self, volume: RadioMap) -> None:
        site = check_volume(volume.site, "volume-net")
        heights_m, altitudes_m, sides_m = roofs_of(site)
        self._volume, self._free = volume, np.flatnonzero(~volume.blocked)
        self._per_cell = np.divide(FRAME, volume.shape[1:])
        transmitters = volume.transmitters
        if transmitters is None or not len(transmitters):  # the strongest cell stands for them
            cell = np.unravel_index(volume.signal.argmax(), volume.shape)[1:]
            transmitters = np.array([[*cell, np.nan]])
        places = np.column_stack([self._on_frame(transmitters[:, :2]), transmitters[:, 2]])
        self._known = {
            "heights_m": heights_m,
            "altitudes_m": np.resize(altitudes_m, checks.MAX_LAYERS),
            "sides_m": sides_m,
            "shape": np.array(site.shape),
            "scale": np.array(scale_of(site)),
            "transmitters": np.resize(places, (MOST_TRANSMITTERS, 3)),
        }

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        count, probes = len(cells), rng.choice(self._free, PROBES)
        layers, *rest = np.unravel_index(probes, self._volume.shape)
        known = self._known
        if rng.random() < MASK_ONLY_SHARE:
            known = known | {"heights_m": roofs_of(replace(self._volume.site, heights_m=None))[0]}
        return known | {
            "cells": np.pad(cells, [(0, length - count), (0, 0)]),
            "values": np.pad(values, (0, length - count)),
            "scored_at": np.r_[rng.integers(count + 1, size=SCORED_AT - 1), count],
            "probes": np.column_stack([self._on_frame(np.transpose(rest)), layers]).astype("f4"),
            "signal": self._volume.signal.take(probes),
            "luck": 1 / (1 - rng.random(COARSE.candidates, np.float32)),
        }

    def _on_frame(self, cells: np.ndarray) -> np.ndarray:
        return (cells + 0.5) * self._per_cell - 0.5


class VolumeLoss(Loss):
    network: VolumeNetwork

    def examples_of(self, first_map: RadioMap) -> type[VolumeExamples]:
        return VolumeExamples

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        with torch.autocast(self.network.device.type, enabled=False):  # levels need more than bf16
            return self._of_flights(batch)

    def _of_flights(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        likelihood, device = self.network.likelihood, self.network.device
        arrays = {key: one.cpu().numpy() for key, one in batch.items()}
        scored_at, flights = arrays["scored_at"], len(batch["cells"])
        running = Filter(likelihood, flights)
        rows = np.zeros((scored_at.max(), flights, WIDTH), np.float32)
        paths = np.zeros((*rows.shape[:2], 2, RIVALS), np.float32)
        states, rivals = [], []
        for flight in range(flights):
            example = {key: one[flight] for key, one in arrays.items()}
            scene = _scene_of(example)
            own, described, all_paths = _flown(running, flight, scene, example)
            nearness = _nearness(scene.skyline, example["transmitters"])
            chosen, included = _rivals(own, nearness, example["luck"])
            rows[: len(described), flight] = described
            for turn, one in enumerate(all_paths):
                paths[turn, flight] = one.take(chosen, 1)
            states += own
            rivals.append([nearness[chosen], np.log(included)])

        readings = running.readings
        near, log_included, known, inputs, facts = (
            torch.as_tensor(one, device=device)
            for one in (*np.array(rivals).swapaxes(0, 1), paths, rows, readings.facts)
        )
        log_joint = _filtered(likelihood, facts[:, USUAL_POWER], inputs, known, scored_at)
        found = (log_joint - log_included.unsqueeze(1)).softmax(2).bmm(near.unsqueeze(2))
        loss = -LOCATING_WEIGHT * (found + 1e-6).log().mean()

        surveys, counts = np.arange(flights).repeat(SCORED_AT), scored_at.ravel()
        for layers in np.unique(arrays["shape"][:, 0]):
            alike = np.flatnonzero(arrays["shape"][surveys, 0] == layers)
            for some in np.array_split(alike[counts[alike].argsort()], -(-len(alike) // AT_ONCE)):
                whose, its = surveys[some], [states[one] for one in some]
                grids = self.network(readings, whose, counts[some], its)
                probes, span = batch["probes"][whose], facts[whose, SPAN : SPAN + 1]
                mean, std = at_places(torch.stack(grids, 1), *probes.split([2, 1], 2)).unbind(2)
                errors = (mean - batch["signal"][whose]) * span
                loss = loss + of_errors(errors, std * span) / len(surveys)
        return loss


def _scene_of(example: dict[str, np.ndarray]) -> Scene:
    shape = tuple(example["shape"].tolist())
    roofs = example["heights_m"], example["altitudes_m"][: shape[0]], example["sides_m"]
    return Scene(kept_skyline(*(one.copy() for one in roofs)), shape, *example["scale"].tolist())


def _flown(
    running: Filter, survey: int, scene: Scene, example: dict[str, np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
    """The states that are scored, and each reading's description and paths."""
    running.reset(survey, scene)
    scored_at, paths = example["scored_at"].tolist(), []
    taken = example["cells"][: scored_at[-1]], example["values"][: scored_at[-1]]
    points, rows = running.readings.add(np.full(scored_at[-1], survey), *taken)
    states = {0: running.states[survey]}
    for given, point in zip(running.given(rows), points, strict=True):
        paths.append(running.add(survey, given, point))
        if len(paths) in scored_at:
            states[len(paths)] = running.states[survey]
    return [states[count] for count in scored_at], rows, paths


def _rivals(
    states: list[np.ndarray], nearness: np.ndarray, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The candidates that stand for all by priority sampling, and their chances of being drawn."""
    chances = np.array([chances_of(state[LOG_JOINT]) for state in states])
    likely = (chances / chances.sum(1, keepdims=True)).sum(0) + nearness + np.float32(1e-20)
    priorities = likely * luck
    first_left_out, *chosen = priorities.argpartition(-RIVALS - 1)[-RIVALS - 1 :]
    return np.array(chosen), np.minimum(likely[chosen] / priorities[first_left_out], 1)


def _filtered(
    likelihood: Likelihood,
    usual_powers: torch.Tensor,
    rows: torch.Tensor,
    paths: torch.Tensor,
    scored_at: np.ndarray,
) -> torch.Tensor:
    """The (flights, SCORED_AT, RIVALS) log joint. `rows` and `paths` go by turn, then by flight."""
    prior = 0 * usual_powers, usual_powers, likelihood.power_std.square().expand_as(usual_powers)
    state = torch.stack(prior, 1).unsqueeze(2).expand(-1, -1, RIVALS)
    logs = [state[:, LOG_JOINT]]
    given = likelihood.coefficients(rows.flatten(0, 1)).unflatten(0, rows.shape[:2])
    for coefficients, own in zip(given, paths, strict=True):
        state = likelihood.forward(state, coefficients, own)
        logs.append(state[:, LOG_JOINT])
    return torch.stack(logs, 1)[np.arange(len(state))[:, None], scored_at]


def _nearness(skyline: Skyline, transmitters: np.ndarray) -> np.ndarray:
    """Of each candidate to any transmitter, as a share of the nearest's. A height may be NaN."""
    along = np.arange(0, FRAME, FRAME // COARSE.points, dtype=np.float32)
    logs = np.full(skyline.masts_m.shape, -np.inf, np.float32)
    for row, col, height_m in np.unique(transmitters, axis=0).tolist():
        squared = np.add.outer((along - row) ** 2, (along - col) ** 2) / NEAR_CELLS**2
        rise = 0 if np.isnan(height_m) else (skyline.masts_m - height_m) / NEAR_M
        logs = np.maximum(logs, -(squared + np.square(rise)) / 2)
    return np.exp(np.maximum(logs - logs.max(), -60), dtype=np.float32).ravel()


def of_errors(errors: torch.Tensor, std: torch.Tensor) -> torch.Tensor:
    """Summed over flights: the (B, probes) errors in bels, and their surprise under `std`."""
    surprise = (errors.detach() / std).square().div(2) + std.log()
    roots = (errors.square().mean(1) + LEAST_SQUARED_ERROR).sqrt()
    return (FIELD_WEIGHT * roots + surprise.mean(1)).sum()
