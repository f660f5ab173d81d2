"""The fast network as a belief, which works on the buildings once an episode."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from rme_models.inputs import check_flat
from rme_models.networks.precision import float32_inference
from rme_models.old_unets.features import GRID
from rme_models.old_unets.inference import predict_fields
from rme_models.old_unets.network import WIDTHS, occupancy
from uavradio_env import Site
from uavradio_env.beliefs.belief import EstimatorBelief
from uavradio_env.beliefs.coarse import CoarseEstimate, Walls

if TYPE_CHECKING:
    from rme_models.old_unets.estimator import FastEstimator

SURVEYS_AT_ONCE = 1024
SURVEYS_AT_ONCE_ON_CPU = 16  # more would spill out of its caches


class FastBelief(EstimatorBelief):
    def __init__(self, estimator: "FastEstimator", num_envs: int) -> None:
        super().__init__(estimator)
        self._network, self._device = estimator.network, estimator.network.head.weight.device
        with torch.inference_mode(False):  # or it could never be written outside that mode
            self._buildings = torch.empty(
                num_envs, GRID, GRID, WIDTHS[0], device=self._device
            ).float()
        self._walls: dict[int, Walls] = {}

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env in envs.tolist():
            check_flat(blocked := self._blocked[env])
            buildings = self._network.encode_buildings(occupancy(blocked)[None].to(self._device))
            self._buildings[env] = buildings[0].permute(1, 2, 0)
            self._walls[env] = Walls.of(blocked, self._network.openness(blocked).cpu().numpy())

    def predict(self, envs: np.ndarray) -> list[CoarseEstimate]:
        at_once = SURVEYS_AT_ONCE_ON_CPU if self._buildings.is_cpu else SURVEYS_AT_ONCE
        parts = (envs[start : start + at_once] for start in range(0, len(envs), at_once))
        return [estimate for some in parts for estimate in self._estimates(some)]

    @float32_inference
    def _estimates(self, envs: np.ndarray) -> list[CoarseEstimate]:
        index = torch.tensor(envs.tolist(), device=self._device)
        buildings = self._buildings.index_select(0, index).permute(0, 3, 1, 2)
        fields = predict_fields(self._network, buildings, list(map(self.inputs, envs)))
        return [
            CoarseEstimate(mean.copy(), std.copy(), self._walls[env])  # views would keep the batch
            for env, (mean, std) in zip(envs, fields, strict=True)
        ]
