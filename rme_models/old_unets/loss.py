"""What the fast network learns from. Its loss is taken at cells drawn at random from the map, which
costs little and lets maps of any size share a batch.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.networks.loss import Loss
from rme_models.old_unets import walls
from rme_models.old_unets.network import FastNetwork, occupancy
from rme_models.old_unets.samples import sample_table
from uavradio_env import RadioMap

FIELD_PROBES = 2048
WALL_PROBES = 192
TYPICAL_SQUARED_ERROR = 0.005
STD_WEIGHT = 0.3
STD_PER_MEAN_ERROR = math.sqrt(math.pi / 2)  # of a normal distribution


class FastExamples:
    """One map, prepared so that many examples can be made from it."""

    def __init__(self, radio_map: RadioMap, scale_free: bool) -> None:
        self._blocked, self._signal = radio_map.blocked, radio_map.signal.ravel()
        self._scale_free = scale_free
        self._occupancy = occupancy(radio_map.blocked)
        outline = walls.outline(radio_map.blocked).ravel()
        self._outline = np.flatnonzero(outline)
        self._outside_walls = np.where(outline, self._signal > 0, ~radio_map.blocked.ravel())
        # Without a fixed scale, a flat map must count for as much as a steep one.
        variance = radio_map.signal[~radio_map.blocked].var()
        self._weight = 1 / (variance + 2e-3 if scale_free else TYPICAL_SQUARED_ERROR)

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray | torch.Tensor]:
        rows, cols = self._blocked.shape
        probes = rng.integers(rows * cols, size=FIELD_PROBES)
        places = np.stack([(probes % cols + 0.5) / cols, (probes // cols + 0.5) / rows], 1)
        wall_cells = rng.choice(self._outline if len(self._outline) else probes, WALL_PROBES)
        samples = sample_table(self._blocked, cells, values.astype(float), length, self._scale_free)
        built, samples, places = _mirrored(self._occupancy, samples, places, rng)
        return {
            "occupancy": built,
            "samples": samples,
            "places": (2 * places - 1).astype(np.float32),
            "signal": self._signal[probes],
            "counted": self._outside_walls[probes],
            "weight": np.array([self._weight], np.float32),
            "patches": walls.patches(self._blocked, wall_cells),
            "open": self._outside_walls[wall_cells],
        }


def _mirrored(
    built: torch.Tensor, samples: np.ndarray, places: np.ndarray, rng: np.random.Generator
) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
    """One of the map's eight mirror images, or the network learns to recall a map by its buildings.

    The walls' patches are never mirrored, because their offset from the mask has a direction.
    """
    for axis in (0, 1):
        if rng.random() < 0.5:
            built = built.flip(1 + axis)
            samples[axis, 1:] = samples[axis, 0] - samples[axis, 1:]
            places[:, 1 - axis] = 1 - places[:, 1 - axis]
    if rng.random() < 0.5:
        samples[[0, 1]] = samples[[1, 0]]
        return built.mT, samples, places[:, ::-1]
    return built, samples, places


class FastLoss(Loss):
    """Squared error for the field, Laplace likelihood for its spread, log loss for the walls."""

    network: FastNetwork

    def examples_of(self, first_map: RadioMap) -> Any:
        return partial(FastExamples, scale_free=self.network.scale_free)

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        buildings = self.network.encode_buildings(batch["occupancy"])
        fields = torch.stack(self.network(buildings, batch["samples"]), 1)
        # Reflection equals border padding within half a square of the edge, and MPS supports it.
        mean, std = functional.grid_sample(
            fields, batch["places"][:, None], padding_mode="reflection", align_corners=False
        )[:, :, 0].unbind(1)
        error = mean - batch["signal"]
        expected_error = std / STD_PER_MEAN_ERROR + 1e-3
        surprise = error.detach().abs() / expected_error + expected_error.log()
        each = batch["weight"] * error.square() + STD_WEIGHT * surprise
        loss = (each * batch["counted"]).mean()
        if self.network.walls is not None:
            logits = self.network.walls(batch["patches"].float())[..., 0].float()
            loss = loss + functional.binary_cross_entropy_with_logits(logits, batch["open"].float())
        return loss
