"""`volume-net` as a belief. Each reading adds its likelihood once."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rme_models.networks.precision import float32_inference
from rme_models.volume_net.estimate import VolumeEstimate
from rme_models.volume_net.filtering import Filter
from uavradio_env import Site
from uavradio_env.beliefs.coarse import Walls

if TYPE_CHECKING:
    from rme_models.volume_net.estimator import VolumeEstimator

AT_ONCE_ON_CPU, AT_ONCE = 32, 512  # slabs: what fits its caches, and what fits the smallest store


class VolumeBelief:
    def __init__(self, estimator: "VolumeEstimator", num_envs: int) -> None:
        self._estimator, self._network = estimator, estimator.network
        self._at_once = AT_ONCE_ON_CPU if self._network.device.type == "cpu" else AT_ONCE
        self._filter = Filter(self._network.likelihood, num_envs)
        self._walls: dict[int, Walls] = {}

    def reset(self, envs: np.ndarray, sites: Sequence[Site]) -> None:
        for env, site in zip(envs.tolist(), sites, strict=True):
            scene, self._walls[env] = self._estimator.scene(site)
            self._filter.reset(env, scene)

    def update(self, envs: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
        self._filter.update(envs, cells, values)

    @float32_inference
    def predict(self, envs: np.ndarray) -> list[VolumeEstimate]:
        scenes = self._filter.readings.scenes
        found: dict[int, VolumeEstimate] = {}
        layers = [scenes[env].shape[0] for env in envs.tolist()]
        # Those with few readings go together, since a batch is padded to its most.
        order = zip(layers, self._filter.readings.counts[envs].tolist(), envs.tolist(), strict=True)
        for _, alike in itertools.groupby(sorted(order), lambda one: one[0]):
            group = np.array([env for *_, env in alike])
            parts = -(-len(group) * scenes[group[0]].skyline.slabs // self._at_once)
            for some in np.array_split(group, parts) if parts > 1 else [group]:
                found.update(zip(some.tolist(), self._estimates(some), strict=True))
        return [found[env] for env in envs.tolist()]

    def _estimates(self, envs: np.ndarray) -> Iterator[VolumeEstimate]:
        readings, states = (
            self._filter.readings,
            [self._filter.states[env] for env in envs.tolist()],
        )
        grids = self._network.forward(readings, envs, readings.counts[envs], states)
        means, stds = (grid.cpu().numpy() for grid in grids)
        for env, state, mean, std in zip(envs.tolist(), states, means, stds, strict=True):
            own = mean.copy(), std.copy()  # views would keep the batch
            yield VolumeEstimate(*own, state, readings.scenes[env], self._walls[env])
