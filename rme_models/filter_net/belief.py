"""`filter-net` as a belief. Each reading adds its likelihood once."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from rme_models.filter_net.likelihood import HYPOTHESES
from rme_models.filter_net.posterior import FilterPosterior
from rme_models.filter_net.readings import Readings
from rme_models.filter_net.scene import OFFSET_LOG_ODDS
from rme_models.filter_net.squares import GRID, SQUARES
from rme_models.filter_net.tables import Table, tables_on
from rme_models.networks.precision import float32_inference
from uavradio_env import Site
from uavradio_env.estimation.belief import BatchBelief

if TYPE_CHECKING:
    from rme_models.filter_net.estimator import FilterEstimator

AT_ONCE_ON_CPU, AT_ONCE = 48, 1024  # what fits its caches, and what fits the smallest store


class FilterBelief(BatchBelief):
    def __init__(self, estimator: "FilterEstimator", num_envs: int) -> None:
        super().__init__(num_envs)
        self._estimator, self._network = estimator, estimator.network
        self._likelihood, self._device = self._network.likelihood, self._network.luck.device
        self._at_once = AT_ONCE_ON_CPU if self._device.type == "cpu" else AT_ONCE
        self._scenes, self._sites = np.full((2, num_envs), None)
        self._readings, self._offset_log_odds = Readings(num_envs), np.zeros(num_envs)
        self._walls = np.full((num_envs, 2), None)  # on the mask, and off it
        with torch.inference_mode():
            self._log_joint = torch.empty(
                num_envs, HYPOTHESES, SQUARES, device=self._device
            ).float()

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        self._sites[envs], self._offset_log_odds[envs] = sites, OFFSET_LOG_ODDS
        for env, site in zip(envs.tolist(), sites, strict=True):
            scene = self._scenes[env] = self._estimator.scene(site)
            self._readings.reset(env, scene.table, scene.shape)
            self._log_joint[env] = torch.from_numpy(scene.table.log_prior)
            self._walls[env], self.estimates.shapes[env] = scene.walls, (1, *scene.table.shape)

    @float32_inference
    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        device, telling = self._device, []
        for env, cell, value in zip(envs.tolist(), cells.tolist(), values.tolist(), strict=True):
            is_telling, log_odds = self._scenes[env].judge(*cell, value)
            telling.append(is_telling)
            self._offset_log_odds[env] += log_odds
        if not all(telling):
            envs, cells, values = envs[telling], cells[telling], values[telling]
        squares, described = self._readings.add(envs, cells, values)
        for start in range(0, len(envs), self._at_once):
            part = slice(start, start + self._at_once)
            fields = tables_on(device).fields(self._tables(envs[part].tolist()), squares[part])
            each = self._likelihood.forward(torch.as_tensor(described[part], device=device), fields)
            self._log_joint.index_add_(0, torch.tensor(envs[part].tolist(), device=device), each)

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        estimates, has_readings = self.estimates, self._readings.counts[envs] > 0
        estimates.walls[envs] = self._walls[envs, (self._offset_log_odds[envs] > 0).astype(int)]
        for env in envs[~has_readings, None]:
            scene = self._scenes[env.item()]
            scene.prior = scene.prior or self._fields(env)
            estimates.write(env, *scene.prior)
        asked = envs[has_readings]
        for start in range(0, len(asked), self._at_once):
            some = asked[start : start + self._at_once]
            estimates.write(some, *self._fields(some))

    def posterior(self, env: int) -> FilterPosterior:
        table = self._scenes[env].table
        log_joint = self._log_joint[env].cpu().numpy().reshape(HYPOTHESES, GRID, GRID)
        own = log_joint[:, *map(slice, table.shape)].copy()
        return FilterPosterior(own, table, self._sites[env], self._device)

    def _fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_joint = self._log_joint.index_select(0, torch.as_tensor(envs, device=self._device))
        counts = self._readings.counts[envs]
        points = self._readings.points[envs, : max(1, *counts.tolist())]
        mean, std = self._network.forward(log_joint, self._tables(envs.tolist()), points, counts)
        return mean.cpu().numpy(), std.cpu().numpy()

    def _tables(self, envs: list[int]) -> list[Table]:
        return [self._scenes[env].table for env in envs]
