"""`volume-net` as a belief. Each reading adds its likelihood once."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rme_models.networks.precision import float32_inference
from rme_models.volume_net.filtering import Filter
from rme_models.volume_net.posterior import VolumePosterior
from uavradio_env import Site
from uavradio_env.estimation.belief import BatchBelief

if TYPE_CHECKING:
    from rme_models.volume_net.estimator import VolumeEstimator

AT_ONCE_ON_CPU, AT_ONCE = 32, 512  # slabs: what fits its caches, and what fits the smallest store


class VolumeBelief(BatchBelief):
    def __init__(self, estimator: "VolumeEstimator", num_envs: int) -> None:
        super().__init__(num_envs)
        self._estimator, self._network = estimator, estimator.network
        self._at_once = AT_ONCE_ON_CPU if self._network.device.type == "cpu" else AT_ONCE
        self._filter = Filter(self._network.likelihood, num_envs)

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        super().reset(envs, sites)
        for env, site in zip(envs.tolist(), sites, strict=True):
            scene, self.estimates.walls[env] = self._estimator.scene(site)
            self.estimates.shapes[env] = scene.skyline.free_shares.shape
            self._filter.reset(env, scene)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        self._filter.update(envs, cells, values)

    @float32_inference
    def refresh(self, envs: np.ndarray) -> None:
        scenes = self._filter.readings.scenes
        layers = [scenes[env].shape[0] for env in envs.tolist()]
        # Those with few readings go together, since a batch is padded to its most.
        order = zip(layers, self._filter.readings.counts[envs].tolist(), envs.tolist(), strict=True)
        for _, alike in itertools.groupby(sorted(order), lambda one: one[0]):
            group = np.array([env for *_, env in alike])
            parts = -(-len(group) * scenes[group[0]].skyline.slabs // self._at_once)
            for some in np.array_split(group, parts) if parts > 1 else [group]:
                self._refresh(some)

    def posterior(self, env: int) -> VolumePosterior:
        state, scene = self._filter.states[env], self._filter.readings.scenes[env]
        return VolumePosterior(state, scene, self.estimates.sites[env])

    def _refresh(self, envs: np.ndarray) -> None:
        readings, states = self._filter.readings, self._filter.states
        own = [states[env] for env in envs.tolist()]
        mean, std = self._network.forward(readings, envs, readings.counts[envs], own)
        self.estimates.write(envs, mean.cpu().numpy(), std.cpu().numpy())
