"""`volume-net` as an estimator, and as a belief to which each reading adds its likelihood once."""

from typing import Any

import numpy as np

from rme_models.networks.estimator import NetworkBelief, NetworkEstimator
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.network import alike_chunks
from rme_models.volume_net.posterior import VolumePosterior
from rme_models.volume_net.scene import VolumeScene, check_volume, kept_scene
from uavradio_env import Site
from uavradio_env.estimation.estimator import SiteEstimator
from uavradio_env.estimation.fields import Walls


class VolumeEstimator(NetworkEstimator):
    def for_site(self, site: Site) -> SiteEstimator:
        check_volume(site, self.name)
        return self

    def scene_facts(self, site: Site) -> tuple[VolumeScene]:
        return (kept_scene(site),)

    @staticmethod
    def make_scene(
        network: Any, blocked: np.ndarray, scene: VolumeScene
    ) -> tuple[VolumeScene, Walls]:
        """Episodes share the walls, so that the objective finds what it has summed for them."""
        walls = Walls(blocked)
        walls.own_shares = scene.skyline.free_shares
        return scene, walls

    def belief(self, num_envs: int) -> "VolumeBelief":
        return VolumeBelief(self, num_envs)


class VolumeBelief(NetworkBelief):
    at_once_on_cpu, at_once_on_gpu = 32, 512  # these count slabs of layers

    def __init__(self, estimator: VolumeEstimator, num_envs: int) -> None:
        super().__init__(estimator, num_envs)
        self._filter = Filter(self.network.likelihood, num_envs)

    def begin(self, env: int, scene_and_walls: tuple[VolumeScene, Walls]) -> None:
        scene, self.estimates.walls[env] = scene_and_walls
        self.estimates.shapes[env] = scene.skyline.free_shares.shape
        self._filter.reset(env, scene)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        self._filter.update(envs, cells, values)

    def chunks(self, envs: np.ndarray) -> list[np.ndarray]:
        readings = self._filter.readings
        chunks = alike_chunks(readings, envs, readings.counts[envs], self.at_once)
        return [envs[chunk] for chunk in chunks]

    def fields(self, envs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        readings = self._filter.readings
        states = [self._filter.states[env] for env in envs.tolist()]
        mean, std = self.network.forward(readings, envs, readings.counts[envs], states)
        return mean.cpu().numpy(), std.cpu().numpy()

    def posterior(self, env: int) -> VolumePosterior:
        scene, _ = self.scenes[env]
        return VolumePosterior(self._filter.states[env], scene, self.estimates.sites[env])
