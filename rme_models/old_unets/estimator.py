"""`urban-net` or `general-net` as an estimator, and as a belief."""

import numpy as np
import torch

from rme_models.networks.estimator import NetworkBelief, NetworkEstimator
from rme_models.networks.layers import device_of
from rme_models.networks.walls import outline, patches
from rme_models.old_unets.features import GRID
from rme_models.old_unets.network import FIELD, MARGINS, OCCUPANCY, SmallUNet
from rme_models.old_unets.samples import sample_table
from uavradio_env import Estimate, Site
from uavradio_env.estimation.belief import estimate_by
from uavradio_env.estimation.fields import Walls
from uavradio_env.estimation.samples import thinned
from uavradio_env.maps.resize import shrink

CELLS_AT_ONCE = 2**15


class SmallUNetScene:
    """The network's code for a map's `buildings`, its `walls`, and the cells in or beside them."""

    def __init__(self, network: SmallUNet, blocked: np.ndarray) -> None:
        occupancy = torch.from_numpy(shrink(blocked, OCCUPANCY))[None]
        self.buildings = network.encode_buildings(occupancy.to(device_of(network)))
        self.walls, unsure = Walls(blocked), outline(blocked)
        self.near_wall = blocked | unsure
        if network.walls is not None:
            cells = np.flatnonzero(unsure)
            probs = outside_probs(network.walls, blocked, cells)
            self.walls = Walls(blocked, cells, probs.cpu().numpy())


class SmallUNetEstimator(NetworkEstimator):
    make_scene = SmallUNetScene

    def from_samples(self, site: Site, cells: np.ndarray, values: np.ndarray) -> Estimate:
        if not self.network.scale_free:
            return super().from_samples(site, cells, values)
        belief = self.belief(1)
        belief.estimates.floors[:] = values.min(initial=0)
        return estimate_by(belief, site, cells, values)

    def belief(self, num_envs: int) -> "SmallUNetBelief":
        return SmallUNetBelief(self, num_envs)


class SmallUNetBelief(NetworkBelief):
    """It keeps the readings, and the network reads all of them anew for each estimate."""

    at_once_on_cpu = 16

    def __init__(self, estimator: SmallUNetEstimator, num_envs: int) -> None:
        super().__init__(estimator, num_envs)
        self._readings: dict[int, list[list[float]]] = {}

    def begin(self, env: int, scene: SmallUNetScene) -> None:
        self._readings[env] = []
        self.estimates.walls[env], self.estimates.shapes[env] = scene.walls, (1, FIELD, FIELD)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        for env, cell, value in zip(envs.tolist(), cells.tolist(), values.tolist(), strict=True):
            self._readings[env].append([*cell, value])

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scale_free, tables = self.network.scale_free, []
        length = min(max(1, *(len(self._readings[env]) for env in envs.tolist())), GRID**2)
        for env in envs.tolist():
            near_wall, rows = self.scenes[env].near_wall, np.reshape(self._readings[env], (-1, 3))
            samples = thinned(rows[:, :2].astype(int), rows[:, 2], near_wall.shape, GRID)
            tables.append(sample_table(near_wall, *samples, length, scale_free))
        buildings = torch.cat([self.scenes[env].buildings for env in envs.tolist()])
        mean, std = self.network(buildings, torch.from_numpy(np.array(tables)).to(self.device))
        return (mean if scale_free else mean.clamp_(0, 1)).cpu().numpy(), std.cpu().numpy()


def outside_probs(network: torch.nn.Module, blocked: np.ndarray, cells: np.ndarray) -> torch.Tensor:
    """The chance that each of these flat cells lies outside the walls."""
    parts = np.array_split(cells, len(cells) // CELLS_AT_ONCE + 1)
    seen = (torch.from_numpy(patches(blocked, part, MARGINS)) for part in parts)
    return torch.cat([network(one.to(device_of(network)).float())[:, 0] for one in seen]).sigmoid()
