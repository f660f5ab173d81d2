"""What `accurate` learns from on volumes. The filter is the shipped `volume-net`'s, as it is."""

from typing import Any

import numpy as np
import torch

from rme_models.accurate.volumes.ensemble import Ensemble, shipped_filter
from rme_models.accurate.volumes.network import Kriger, Points
from rme_models.accurate.volumes.surveys import as_survey, points_at, survey_arrays
from rme_models.networks.loss import Loss
from rme_models.volume_net.loss import PROBES, of_errors
from uavradio_env import RadioMap

DRAWS = 12  # far fewer than an estimate takes, since each costs a run of the model
BY_DRAW = ("places_m", "shares", "log_chances", "powers", "excess", "probed_excess")
BY_READING = {"points_m": 0, "levels": 0, "counted": 0, "excess": 1}  # along which axis


class KrigerExamples:
    def __init__(self, volume: RadioMap) -> None:
        self._volume, self._free = volume, np.flatnonzero(~volume.blocked)
        self._ensemble = Ensemble(volume.site, shipped_filter().network.likelihood)

    def example(
        self, cells: np.ndarray, values: np.ndarray, length: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        ensemble, probes = self._ensemble, rng.choice(self._free, PROBES)
        draws, runs = ensemble.draws(ensemble.filtered(cells, values, both_ways=False), DRAWS)
        probed = np.transpose(np.unravel_index(probes, self._volume.shape))
        targets = points_at(ensemble, runs, ensemble.on_frame(probed))
        arrays = survey_arrays(ensemble, draws, runs, cells, values)
        arrays |= {f"probed_{key}": one for key, one in targets.items()}
        arrays |= {key: _padded(arrays[key], 0, DRAWS) for key in BY_DRAW}
        arrays |= {key: _padded(arrays[key], axis, length) for key, axis in BY_READING.items()}
        return arrays | {
            "truth": self._volume.signal.take(probes) * np.float32(ensemble.scene.span)
        }


class KrigerLoss(Loss):
    network: Kriger

    def examples_of(self, first_map: RadioMap) -> type[KrigerExamples]:
        return KrigerExamples

    def forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        with torch.autocast(self.network.one.device.type, enabled=False):
            targets = Points(batch["probed_points_m"], batch["probed_excess"])
            mean, std = self.network(as_survey(batch), targets)
            return of_errors(mean - batch["truth"], std) / len(mean)


def _padded(array: np.ndarray, axis: int, length: int) -> np.ndarray:
    return np.pad(array, [(0, (length - side) * (k == axis)) for k, side in enumerate(array.shape)])
