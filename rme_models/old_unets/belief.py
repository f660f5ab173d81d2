"""The fast network as a belief, which works on the buildings once an episode."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from rme_models.networks.precision import float32_inference
from rme_models.old_unets.features import GRID
from rme_models.old_unets.inference import predict_fields
from rme_models.old_unets.network import WIDTHS, occupancy
from uavradio_env import Site
from uavradio_env.estimation.belief import ReadingsBelief
from uavradio_env.estimation.fields import Walls

if TYPE_CHECKING:
    from rme_models.old_unets.estimator import FastEstimator

SURVEYS_AT_ONCE = 1024
SURVEYS_AT_ONCE_ON_CPU = 16  # more would spill out of its caches


class FastBelief(ReadingsBelief):
    def __init__(self, estimator: "FastEstimator", num_envs: int) -> None:
        super().__init__(num_envs, estimator.estimate)
        self._estimator = estimator
        self._network, self._device = estimator.network, estimator.network.head.weight.device
        with torch.inference_mode(False):  # or it could never be written outside that mode
            self._buildings = torch.empty(
                num_envs, GRID, GRID, WIDTHS[0], device=self._device
            ).float()

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env, site in zip(envs.tolist(), sites, strict=True):
            self._estimator.for_site(site)
            blocked = site.blocked.copy()
            buildings = self._network.encode_buildings(occupancy(blocked)[None].to(self._device))
            self._buildings[env] = buildings[0].permute(1, 2, 0)
            self.estimates.walls[env] = Walls.of(
                blocked, self._network.openness(blocked).cpu().numpy()
            )

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        at_once = SURVEYS_AT_ONCE_ON_CPU if self._buildings.is_cpu else SURVEYS_AT_ONCE
        for some in np.split(envs, range(at_once, len(envs), at_once)):
            index = torch.as_tensor(some, device=self._device)
            buildings = self._buildings.index_select(0, index).permute(0, 3, 1, 2)
            surveys = [
                (site.blocked, cells, values) for site, cells, values in map(self.survey, some)
            ]
            fields = predict_fields(self._network, buildings, surveys)
            self.estimates.write(some, fields[:, 0], fields[:, 1])
            self.estimates.shapes[some] = 1, *fields.shape[2:]
