"""`filter-net` as an estimator, and as a belief to which each reading adds its likelihood once."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from rme_models.filter_net.likelihood import HYPOTHESES
from rme_models.filter_net.network import FilterNetwork
from rme_models.filter_net.posterior import FilterPosterior
from rme_models.filter_net.readings import Readings
from rme_models.filter_net.squares import GRID, SQUARES
from rme_models.filter_net.tables import Table, table_of, tables_on
from rme_models.filter_net.walls import WallHypotheses, screen_readings
from rme_models.networks.estimator import NetworkBelief, NetworkEstimator
from rme_models.networks.layers import device_of
from rme_models.networks.precision import float32_inference
from rme_models.scales import OnWorkingRange
from uavradio_env import Site

OFFSET_LOG_ODDS = math.log(30)  # before any reading, that walls which may be offset are so


class FilterScene:
    """A layout's table of fields, and where its walls may lie.

    Attributes:
        prior: The mean and standard deviation before any reading, once they have been asked for.
    """

    def __init__(
        self, network: FilterNetwork, blocked: np.ndarray, cell_m: float, offset_walls: bool
    ) -> None:
        walls = self.hypotheses = WallHypotheses(network.outline, blocked, offset_walls)
        self.table = table_of(walls.quarters, cell_m, device_of(network))
        walls.flush.own_shares = walls.offset.own_shares = self.table.free_shares
        self.prior: tuple[np.ndarray, np.ndarray] | None = None


class FilterEstimator(NetworkEstimator):
    make_scene = FilterScene

    def scene_facts(self, site: Site) -> tuple[float, bool]:
        return site.cell_m, site.offset_walls

    def belief(self, num_envs: int) -> OnWorkingRange:
        return OnWorkingRange(FilterBelief(self, num_envs))


class FilterBelief(NetworkBelief):
    """It keeps each environment's log prior plus log likelihood, by hypothesis and by square."""

    @float32_inference
    def __init__(self, estimator: FilterEstimator, num_envs: int) -> None:
        super().__init__(estimator, num_envs)
        self._readings, self._offset_log_odds = Readings(num_envs), np.zeros(num_envs)
        self._log_joint = torch.empty(num_envs, HYPOTHESES, SQUARES, device=self.device)
        self._walls = np.full((num_envs, 2), None)  # on the mask, and off it
        self._working_sites = np.full(num_envs, None)  # on whose scale the drawn fields are

    def begin(self, env: int, scene: FilterScene) -> None:
        site = self._working_sites[env] = self.estimates.sites[env]
        self._readings.reset(env, scene.table, site.shape)
        self._log_joint[env] = torch.from_numpy(scene.table.log_prior)
        self._walls[env] = scene.hypotheses.flush, scene.hypotheses.offset
        self._offset_log_odds[env] = OFFSET_LOG_ODDS
        self.estimates.shapes[env] = 1, *scene.table.shape

    @float32_inference
    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        envs, *readings = screen_readings(self.scenes, self._offset_log_odds, envs, cells, values)
        squares, described = self._readings.add(envs, *readings)
        for chunk, sources, rows in zip(*map(self.chunks, (envs, squares, described)), strict=True):
            fields = tables_on(self.device).fields(self._tables(chunk), sources)
            inputs = torch.as_tensor(rows, device=self.device)
            logs = self.network.likelihood.forward(inputs, fields)
            self._log_joint.index_add_(0, torch.tensor(chunk.tolist(), device=self.device), logs)

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        is_offset, has_readings = self._offset_log_odds[envs] > 0, self._readings.counts[envs] > 0
        self.estimates.walls[envs] = self._walls[envs, is_offset.astype(int)]
        for env in envs[~has_readings, None]:
            scene = self.scenes[env.item()]
            scene.prior = scene.prior or self.fields(env)
            self.estimates.write(env, *scene.prior)
        for chunk in self.chunks(envs[has_readings]):
            self.estimates.write(chunk, *self.fields(chunk))

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_joint = self._log_joint.index_select(0, torch.as_tensor(envs, device=self.device))
        counts = self._readings.counts[envs]
        points = self._readings.points[envs, : max(1, *counts.tolist())]
        mean, std = self.network.forward(log_joint, self._tables(envs), points, counts)
        return mean.cpu().numpy(), std.cpu().numpy()

    def posterior(self, env: int) -> FilterPosterior:
        table = self.scenes[env].table
        log_joint = self._log_joint[env].cpu().numpy().reshape(HYPOTHESES, GRID, GRID)
        on_map = log_joint[:, *map(slice, table.shape)].copy()
        return FilterPosterior(on_map, table, self._working_sites[env], self.device)

    def _tables(self, envs: np.ndarray) -> Sequence[Table]:
        return [self.scenes[env].table for env in envs.tolist()]
