"""`filter-net` as a belief. Each reading adds its likelihood once."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rme_models.filter_net.estimate import FilterEstimate
from rme_models.filter_net.likelihood import HYPOTHESES
from rme_models.filter_net.readings import Readings
from rme_models.filter_net.scene import OFFSET_LOG_ODDS, Scene
from rme_models.filter_net.squares import GRID, SQUARES
from rme_models.filter_net.tables import Table, tables_on
from rme_models.networks.precision import float32_inference
from uavradio_env import Site

if TYPE_CHECKING:
    from rme_models.filter_net.estimator import FilterEstimator

Grids = tuple[np.ndarray, np.ndarray, np.ndarray]  # the mean, its deviation and the log joint
AT_ONCE_ON_CPU, AT_ONCE = 48, 1024  # what fits its caches, and what fits the smallest store


class FilterBelief:
    def __init__(self, estimator: "FilterEstimator", num_envs: int) -> None:
        self._estimator, self._network = estimator, estimator.network
        self._likelihood, self._device = self._network.likelihood, self._network.luck.device
        self._at_once = AT_ONCE_ON_CPU if self._device.type == "cpu" else AT_ONCE
        self._scenes: list[Any] = [None] * num_envs
        self._readings, self._offset_log_odds = Readings(num_envs), [0.0] * num_envs
        with torch.inference_mode():
            self._log_joint = torch.empty(
                num_envs, HYPOTHESES, SQUARES, device=self._device
            ).float()

    @float32_inference
    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        for env, site in zip(envs.tolist(), sites, strict=True):
            scene = self._scenes[env] = self._estimator.scene(site)
            self._readings.reset(env, scene.table, scene.shape)
            self._log_joint[env] = torch.from_numpy(scene.table.log_prior)
            self._offset_log_odds[env] = OFFSET_LOG_ODDS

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
    def predict(self, envs: np.ndarray) -> list[FilterEstimate]:
        counts, scenes = self._readings.counts, self._scenes
        asked = [env for env in envs.tolist() if counts[env] or not scenes[env].prior]
        found: dict[int, Grids] = {}
        for start in range(0, len(asked), self._at_once):
            some = asked[start : start + self._at_once]
            found.update(zip(some, self._grids(some), strict=True))
        return [self._estimate(env, found.get(env)) for env in envs.tolist()]

    def _grids(self, envs: list[int]) -> Iterator[Grids]:
        index = np.array(envs)
        log_joint = self._log_joint.index_select(0, torch.as_tensor(index, device=self._device))
        counts = self._readings.counts[index]
        points = self._readings.points[index, : max(1, *counts.tolist())]
        mean, std = self._network.forward(log_joint, self._tables(envs), points, counts)
        joint = log_joint.cpu().numpy().reshape(-1, HYPOTHESES, GRID, GRID)
        return zip(mean.cpu().numpy(), std.cpu().numpy(), joint, strict=True)

    def _estimate(self, env: int, grids: Any) -> FilterEstimate:
        scene: Scene = self._scenes[env]
        if not self._readings.counts[env]:
            scene.prior = scene.prior or _cut_out(grids, scene.table.shape)
            grids = _cut_out(scene.prior, scene.table.shape)
        elif scene.table.shape != (GRID, GRID):
            grids = _cut_out(grids, scene.table.shape)
        walls = scene.walls[self._offset_log_odds[env] > 0]
        return FilterEstimate(grids, scene.table.free_shares, walls)

    def _tables(self, envs: list[int]) -> list[Table]:
        return [self._scenes[env].table for env in envs]


def _cut_out(grids: Any, shape: tuple[int, ...]) -> Any:
    return tuple(grid[..., : shape[0], : shape[1]].copy() for grid in grids)
