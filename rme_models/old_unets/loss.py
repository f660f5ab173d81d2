"""What the small U-Net learns from. Its loss is taken at cells drawn at random from the map, which
costs little and lets maps of any size share a batch.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from rme_models.networks.layers import at_places
from rme_models.networks.loss import Batch, Loss, laplace_loss
from rme_models.networks.mirroring import Mirror
from rme_models.networks.walls import outline, outside_walls, patches
from rme_models.old_unets.network import MARGINS, OCCUPANCY, SmallUNet
from rme_models.old_unets.samples import sample_table
from uavradio_env import RadioMap
from uavradio_env.maps.resize import shrink

FIELD_PROBES, WALL_PROBES = 2048, 192
TYPICAL_SQUARED_ERROR, STD_WEIGHT = 0.005, 0.3


class SmallUNetExamples:
    """One map. Each example is a mirror image, or the network would recall a map by its buildings.

    The walls' patches are never mirrored, because their offset from the mask has a direction.
    """

    def __init__(self, radio_map: RadioMap, scale_free: bool) -> None:
        self._map, self._scale_free, unsure = radio_map, scale_free, outline(radio_map.blocked)
        self._occupancy = shrink(radio_map.blocked, OCCUPANCY)
        self._outside = outside_walls(radio_map)
        self._outline, self._near_wall = np.flatnonzero(unsure), radio_map.blocked | unsure
        # Without a fixed scale, a flat map must count for as much as a steep one.
        variance = radio_map.signal[~radio_map.blocked].var()
        self._weight = 1 / (variance + 2e-3 if scale_free else TYPICAL_SQUARED_ERROR)

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        rows, cols = self._map.shape
        probes = rng.integers(rows * cols, size=FIELD_PROBES)
        wall_cells = rng.choice(self._outline if len(self._outline) else probes, WALL_PROBES)
        places = (np.column_stack(np.divmod(probes, cols)) + 0.5) / (rows, cols)
        mirror = Mirror(rng)
        moved = mirror.grid(self._near_wall), mirror.places(cells, (rows - 1, cols - 1))
        return {
            "occupancy": mirror.grid(self._occupancy),
            "samples": sample_table(*moved, values, length, self._scale_free),
            "places": mirror.places(places).astype(np.float32),
            "signal": self._map.signal.take(probes),
            "counted": self._outside.take(probes),
            "weight": np.array([self._weight], np.float32),
            "patches": patches(self._map.blocked, wall_cells, MARGINS),
            "open": self._outside.take(wall_cells),
        }


class SmallUNetLoss(Loss):
    """Squared error for the field, Laplace likelihood for its spread, log loss for the walls."""

    network: SmallUNet

    def examples_of(self, first_map: RadioMap) -> Any:
        return partial(SmallUNetExamples, scale_free=self.network.scale_free)

    def forward(self, batch: Batch) -> torch.Tensor:
        buildings = self.network.encode_buildings(batch["occupancy"])
        fields = torch.stack(self.network(buildings, batch["samples"]), 1)
        mean, std = at_places(fields, batch["places"]).unbind(2)
        errors = mean - batch["signal"]
        each = batch["weight"] * errors.square() + STD_WEIGHT * laplace_loss(errors, std, 1e-3)
        loss = (each * batch["counted"]).mean()
        if self.network.walls is not None:
            logits = self.network.walls(batch["patches"].float())[..., 0].float()
            loss = loss + functional.binary_cross_entropy_with_logits(logits, batch["open"].float())
        return loss
