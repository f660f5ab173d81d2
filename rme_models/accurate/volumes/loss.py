"""What `accurate` learns from on volumes. The filter is the shipped `volume-net`'s, as it is."""

from typing import Any

import numpy as np
import torch

from rme_models.accurate.volumes.ensemble import VolumeEnsemble, shipped_filter
from rme_models.accurate.volumes.network import Kriger
from rme_models.networks.loss import Loss
from rme_models.volume_net.loss import PROBES, of_errors
from uavradio_env import RadioMap

DRAWS = 12  # far fewer than an estimate takes, since each costs a run of the model
BY_DRAW = ("places_m", "shares", "log_chances", "powers", "excess", "probed_excess")
BY_READING = {"points_m": 0, "levels": 0, "counted": 0, "excess": 1}  # along which axis


class KrigerExamples:
    """Flights through one volume, each with the true signal at some probed cells."""

    def __init__(self, volume: RadioMap) -> None:
        self._volume, self._free = volume, np.flatnonzero(~volume.blocked)
        self._ensemble = VolumeEnsemble(volume.site, shipped_filter().network.likelihood)

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        ensemble, probes = self._ensemble, rng.choice(self._free, PROBES)
        state = ensemble.filtered(cells, values, both_ways=False)
        arrays = ensemble.inputs(state, DRAWS, cells, values)
        probed = ensemble.on_frame(np.transpose(np.unravel_index(probes, self._volume.shape)))
        arrays["probed_points_m"], arrays["probed_excess"] = ensemble.points(probed)
        arrays["truth"] = self._volume.signal.take(probes) * np.float32(ensemble.scene.span)
        arrays |= {key: _padded(arrays[key], 0, DRAWS) for key in BY_DRAW}
        arrays |= {key: _padded(arrays[key], axis, length) for key, axis in BY_READING.items()}
        return arrays


class KrigerLoss(Loss):
    network: Kriger
    needs_float32 = True

    def examples_of(self, first_map: RadioMap) -> type[KrigerExamples]:
        return KrigerExamples

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        mean, std = self.network(batch, batch["probed_points_m"], batch["probed_excess"])
        return of_errors(mean - batch["truth"], std) / len(mean)


def _padded(array: np.ndarray, axis: int, length: int) -> np.ndarray:
    return np.pad(array, [(0, (length - side) * (k == axis)) for k, side in enumerate(array.shape)])
